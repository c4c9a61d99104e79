"""Area averages of a profile, taken as a row of columns one sample wide."""

import numpy as np

from pipelines.common.compiled import kernel


@kernel
def average_cells(profile: np.ndarray, pitch: float, out: np.ndarray) -> None:
    """Means over cells that follow each other every `pitch` samples.

    A cell is never narrower than a sample, so a finer pitch interpolates linearly.
    """
    count, half = len(profile), max(pitch, 1.0) / 2
    for cell in range(len(out)):
        centre = min((cell + 0.5) * pitch, count)
        out[cell] = mean_between(profile, max(centre - half, 0.0), min(centre + half, count))


@kernel(inline="always")
def mean_between(profile: np.ndarray, left: float, right: float) -> float:
    first, last = int(left), min(int(right), len(profile) - 1)
    # Heights count from the first column's, so that a plateau stays exactly level.
    base = profile[first]
    area = (profile[last] - base) * (right - last)
    for sample in range(first + 1, last):
        area += profile[sample] - base
    return base + area / (right - left)


@kernel
def resample_rows(
    rows: np.ndarray, lengths: np.ndarray, pitches: np.ndarray, counts: np.ndarray, out: np.ndarray
) -> None:
    for index in range(len(rows)):
        average_cells(rows[index, : lengths[index]], pitches[index], out[index, : counts[index]])
        out[index, counts[index] :] = np.nan


@kernel
def level_rows(rows: np.ndarray, lengths: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    """Exact area averages of each row on `counts` equal cells, however narrow."""
    for index in range(len(rows)):
        profile, cells = rows[index, : lengths[index]], out[index]
        pitch = len(profile) / counts[index]
        for cell in range(counts[index]):
            cells[cell] = mean_between(profile, cell * pitch, (cell + 1) * pitch)
        cells[counts[index] :] = np.nan


@kernel
def haar_transform(cells: np.ndarray, counts: np.ndarray) -> None:
    """Replaces each row's finest level by its mean and half-differences, coarsest first."""
    means = np.empty(cells.shape[1])
    for index in range(len(cells)):
        row, half = cells[index], counts[index] // 2
        while half:
            for cell in range(2 * half):
                means[cell] = row[cell]
            coarser, details = row[:half], row[half:]
            for cell in range(half):
                coarser[cell] = (means[2 * cell] + means[2 * cell + 1]) / 2
                details[cell] = (means[2 * cell] - means[2 * cell + 1]) / 2
            half //= 2
