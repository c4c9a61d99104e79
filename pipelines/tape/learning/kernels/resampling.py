"""Reading a profile at another spacing."""

import numpy as np

from pipelines.common.compiled import kernel
from pipelines.tape.surface.kernels.cells import mean_between

LOBES = 8


@kernel
def sample_at(heights: np.ndarray, start: float, step: float, out: np.ndarray) -> None:
    """The surface at `start + i * step`, counted in samples, by Lanczos interpolation.

    Nothing is averaged away: an instrument set to a longer step sees the same surface, at fewer
    points. Linear interpolation would dull the finest band, which tells tapes apart best.
    """
    last = len(heights) - 1
    for i in range(len(out)):
        position = start + i * step
        nearest = round(position)
        if abs(position - nearest) < 1e-6:
            out[i] = heights[min(nearest, last)]
            continue
        total, weights = 0.0, 0.0
        first = int(position) - LOBES + 1
        for source in range(first, first + 2 * LOBES):
            offset = np.pi * (position - source)
            # The sine of the offset itself only changes sign from one source to the next.
            weight = (-1) ** (source - first) * np.sin(offset / LOBES) / offset**2
            mirrored = max(0, last - abs(last - abs(source)))
            total += weight * heights[mirrored]
            weights += weight
        out[i] = total / weights


@kernel
def cut_windows(
    heights: np.ndarray,
    lengths: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills each row of `out` from its row of `heights`. Starts count samples of the output."""
    for window, row in enumerate(rows):
        profile = heights[row, : lengths[row]]
        sample_at(profile, starts[window] * steps[row], steps[row], out[window])


@kernel
def blur_rows(heights: np.ndarray, lengths: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The running mean over `widths` samples: what a pixel that much larger would see."""
    blurred = heights.copy()
    for row in range(len(heights)):
        profile, half = heights[row, : lengths[row]], max(widths[row], 1.0) / 2
        # Whole widths then begin and end on the borders of samples.
        shift = round(2 * half) / 2
        for i in range(len(profile)):
            left, right = max(i + shift - half, 0.0), min(i + shift + half, len(profile))
            blurred[row, i] = mean_between(profile, left, right)
    return blurred
