import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import dblquad
from scipy.special import ndtr

from lakehouse.errors import InputError
from pipelines.tape.topology.diagrams import persistence_diagrams
from pipelines.tape.topology.grid import LAKE_GRID, ImageGrid
from pipelines.tape.topology.images import images_with_outside, persistence_images


def exact_image(profile, grid):
    birth, death = persistence_diagrams(profile)[0].T
    lifetime = death - birth
    weight = lifetime / lifetime.max()
    if grid.kind == "log":
        birth, lifetime, weight = (birth - profile.mean()) / profile.std(), np.log10(lifetime), 1
    across, along = (
        np.diff(ndtr((edges[:, None] - centres) / sigma), axis=0)
        for edges, centres, sigma in zip(
            grid.edges(), (birth, lifetime), np.broadcast_to(grid.sigma, 2), strict=True
        )
    )
    return (across * weight) @ along.T


def assert_exact(profile, grid):
    exact = exact_image(profile, grid)
    image = persistence_images(persistence_diagrams(profile), grid)[0]
    assert np.abs(image - exact).max() <= max(1e-5 * exact.max(), 1e-14)


def rough(seed, samples=800):
    return np.random.default_rng(seed).normal(size=samples).cumsum() / 4


def test_a_pixel_is_the_integral_of_the_weighted_density():
    def density(lifetime, birth):
        points = [(7, 2, 2 / 3), (9, 1, 1 / 3), (11, 3, 1)]
        gaussians = (
            w * np.exp(-2 * ((birth - x) ** 2 + (lifetime - y) ** 2)) for x, y, w in points
        )
        return sum(gaussians) * 2 / np.pi

    grid = ImageGrid(birth=(6, 12), lifetime=(0, 3), sigma=0.5, pixels=3)
    image = persistence_images(persistence_diagrams([11, 14, 9, 7, 9, 7, 8, 10, 9]), grid)[0]
    pixels = [[dblquad(density, b, b + 2, t, t + 1)[0] for t in (0, 1, 2)] for b in (6, 8, 10)]
    np.testing.assert_allclose(image, pixels, atol=1e-6)


@given(
    seed=st.integers(0, 99),
    low=st.floats(-30, 20),
    sigma=st.sampled_from([0.03, 0.4, 1.0, 40.0]),
    pixels=st.sampled_from([1, 7, 20, 24, 25, 50]),
)
def test_linear_images_are_within_1e_5_of_their_peak(seed, low, sigma, pixels):
    assert_exact(rough(seed), ImageGrid((low, low + 10), (0, 2), sigma, pixels))


@pytest.mark.parametrize("scale", [0.003, 1, 300])
@pytest.mark.parametrize("samples", [30, 800, 200_000])
def test_log_images_are_within_1e_5_of_their_peak(scale, samples):
    assert_exact(50 + scale * rough(1, samples), LAKE_GRID)


def test_images_of_measured_profiles_are_within_1e_5_of_their_peak(shared_data):
    files = [shared_data / "reference/levy-profile.csv", *shared_data.glob("toolmarks/*/*01.csv")]
    for file in files:
        profile = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1]
        assert_exact(profile, LAKE_GRID)
        assert_exact(profile, ImageGrid.fitted(persistence_diagrams(profile)))


def test_an_image_does_not_depend_on_its_batch():
    heights = [rough(0), np.zeros(5), rough(1, 300)]
    together = persistence_images(persistence_diagrams(heights))
    for image, profile in zip(together, heights, strict=True):
        np.testing.assert_array_equal(image, persistence_images(persistence_diagrams(profile))[0])
    assert not together[1].any()


def test_outside_is_the_share_of_lifetime_off_the_grid():
    pairs = [[(0, 1), (0, 5), (-3, -1)], []]
    _, outside = images_with_outside(pairs, ImageGrid((-1, 1), (0, 2), 0.1))
    assert outside.tolist() == [7 / 8, 0]


def test_the_fitted_grid_is_the_papers():
    grid = ImageGrid.fitted([[(7, 9), (9, 10)], [(11, 14)]])
    assert grid == ImageGrid(birth=(7, 11), lifetime=(0, 3), sigma=3 / 20)
    assert ImageGrid(**json.loads(json.dumps(asdict(grid)))) == grid


@pytest.mark.parametrize("pairs", [[], [(1, 2)], [(0, 1e-3), (1e3, 1e3 + 1e-3)]])
def test_a_grid_fits_any_diagram(pairs):
    image = persistence_images([pairs], ImageGrid.fitted([pairs]))
    assert image.any() == bool(pairs)


@pytest.mark.parametrize(
    "change",
    [{"birth": (1, 1)}, {"lifetime": (0, np.inf)}, {"sigma": 0}, {"sigma": np.nan}, {"pixels": 0}],
)
def test_impossible_grids_are_refused(change):
    with pytest.raises(InputError):
        ImageGrid(**{"birth": (0, 1), "lifetime": (0, 1), "sigma": 0.1} | change)


def test_bare_pairs_need_a_linear_grid_and_finite_deaths():
    with pytest.raises(InputError, match="RMS"):
        persistence_images([[(0, 1)]])
    with pytest.raises(InputError, match="finite"):
        persistence_images([[(0, np.inf)]], ImageGrid((0, 1), (0, 1), 0.1))
