"""What is too large to be read, and what is too large or small to be a scan."""

from __future__ import annotations

import numpy as np

from pipelines.tape.ingest.measurement import ScanError
from pipelines.tape.ingest.units import describe_length

LARGEST_FILE = 64 * 2**30
"""Bytes of a file that is streamed: a table, .npy, NetCDF."""
LARGEST_LOADED = 4 * 2**30
"""Bytes, after unpacking, of a file that is loaded whole: an instrument's, .npz, .gz."""
MOST_POINTS = 10**10
MOST_MAP_POINTS = 5 * 10**8
MOST_SAMPLES = 5 * 10**7
FEWEST_SAMPLES = 3

# In µm. A profile may be metres long, as from a sensor in line, but only if it is finely sampled.
_FINEST_SPACING, _COARSEST_SPACING = 1e-6, 2e3
_LONG, _COARSEST_IF_LONG = 1e6, 50.0
_FLATTEST, _TALL, _TALLEST = 1e-4, 1e3, 1e5
_STEEPEST = 20.0

_UNIT_ADVICE = "Pass the right {}, with --override if the file states a wrong one."


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise ScanError(
            f"{size / 2**30:.1f} GiB is above the limit of {limit >> 30} GiB. Export it in parts."
        )


def check_points(points: int, limit: int, what: str = "file") -> None:
    if points > limit:
        raise ScanError(
            f"{points:,} points are above the limit of {limit:,} for a {what}. Export it in parts."
        )


def check_samples(samples: int) -> None:
    check_points(samples, MOST_SAMPLES, "profile")
    if samples < FEWEST_SAMPLES:
        raise ScanError(
            f"a profile of {samples} point{'s' * (samples != 1)} is too short: it needs at least "
            f"{FEWEST_SAMPLES}. Check that the export is complete."
        )


def check_width(spacing: float, samples: int) -> None:
    coarsest = _COARSEST_IF_LONG if spacing * samples > _LONG else _COARSEST_SPACING
    if not _FINEST_SPACING <= spacing <= coarsest:
        cause = "mm or µm stored as m" if spacing > coarsest else "m taken for a smaller unit"
        raise ScanError(
            f"no scan is {describe_length(spacing * samples)} wide with a point every "
            f"{describe_length(spacing)}. The likely cause is a wrong unit, such as {cause}. "
            + _UNIT_ADVICE.format("--unit, --lateral-unit or --spacing")
        )


def check_height(span: float, sample: np.ndarray, spacing: float) -> None:
    """`span` is from the lowest height to the highest, and `sample` some of the profiles."""
    if span > _TALLEST or (span > _TALL and typical_slope(sample, spacing) > _STEEPEST):
        raise ScanError(
            f"heights that span {describe_length(span)} are implausible for a scan. The likely "
            "cause is a wrong unit, or a number that marks gaps (name it with --missing). "
            + _UNIT_ADVICE.format("--unit")
        )
    if 0 < span < _FLATTEST:
        raise ScanError(
            f"heights that span {describe_length(span)} are implausible for a scan. The likely "
            "cause is m taken for a smaller unit. " + _UNIT_ADVICE.format("--unit")
        )


def typical_slope(heights: np.ndarray, spacing: float) -> float:
    rises = np.abs(np.diff(heights[:64, :20_000]))
    rises = rises[rises > 0]
    return float(np.median(rises)) / spacing if rises.size else 0.0
