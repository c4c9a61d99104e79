"""Diagrams and images beside GUDHI, on one thread, through the public functions."""

import numpy as np
from gudhi.representations import PersistenceImage
from gudhi.sklearn.cubical_persistence import CubicalPersistence

from benchmarks.timing import SHARED_DATA, best_seconds
from pipelines.tape import ImageGrid, persistence_diagrams, persistence_images
from pipelines.tape.surface.preparation import prepare
from pipelines.tape.synthetic import generate_tapes

# GUDHI's images are slow, and take the same time for each profile.
SAMPLES_FOR_GUDHIS_IMAGES = 200_000


def profile_sets():
    tapes = np.concatenate([scan.heights for scan in generate_tapes()])
    yield "generated tapes", tapes
    yield "ten times as long", tapes[:1350].reshape(-1, 8000)
    yield "white noise", np.random.default_rng(0).normal(size=(1000, 800))
    if SHARED_DATA.is_dir():
        files = sorted(SHARED_DATA.glob("synthetic-tapes/*/*.npy"))
        yield "synthetic-tapes", np.concatenate([np.load(file) for file in files])
        files = sorted(SHARED_DATA.glob("toolmarks/*/*.csv"))
        yield "toolmarks", [np.loadtxt(file, delimiter=",", skiprows=1)[:666, 1] for file in files]


def compare(name, heights):
    grid = ImageGrid.fitted(persistence_diagrams(heights))
    some = heights[:: max(1, heights.size // SAMPLES_FOR_GUDHIS_IMAGES)]
    cubical = CubicalPersistence(homology_dimensions=0, n_jobs=1)
    painter = PersistenceImage(
        grid.sigma, lambda point: point[1], [20, 20], [*grid.birth, *grid.lifetime]
    )

    def gudhi_images():
        diagrams = cubical.fit_transform(some)
        return painter.fit_transform([pairs[np.isfinite(pairs[:, 1])] for pairs in diagrams])

    seconds = best_seconds(
        lambda: persistence_diagrams(heights),
        lambda: cubical.fit_transform(heights),
        lambda: persistence_images(persistence_diagrams(heights), grid),
        lambda: persistence_images(persistence_diagrams(heights)),
        gudhi_images,
        repeats=9,
    )
    ours, theirs, paper, lake = (1e6 * each / len(heights) for each in seconds[:4])
    both = 1e6 * seconds[4] / len(some)
    print(f"{name}, {heights.shape[0]:,} × {heights.shape[1]:,}; µs a profile")
    print(
        f"  diagram            {ours:7.2f}  GUDHI {theirs:7.1f}  {theirs / ours:5.1f}× (target 5×)"
    )
    print(
        f"  and paper's image  {paper:7.2f}  GUDHI {both:7.1f}  {both / paper:5.1f}× (target 50×)"
    )
    print(f"  and lake's image   {lake:7.2f}  GUDHI {both:7.1f}  {both / lake:5.1f}× (target 50×)")


if __name__ == "__main__":
    for name, heights in profile_sets():
        compare(name, prepare(heights, 3.5).height)
