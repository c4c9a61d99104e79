"""Checks heights and spacings from users, and gives them the one layout that kernels take."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lakehouse.errors import InputError
from pipelines.tape.surface.kernels.padding import unpadded_lengths

# Temporaries of this many samples stay in the processor's cache.
_SAMPLES_AT_ONCE = 1 << 15


def as_rows(heights: Any) -> np.ndarray:
    """One profile, a matrix or a list of unequal profiles, as float64 rows padded with NaN."""
    try:
        if isinstance(heights, list | tuple) and len({np.size(row) for row in heights}) > 1:
            rows = np.full((len(heights), max(map(np.size, heights))), np.nan)
            for padded, row in zip(rows, heights, strict=True):
                padded[: np.size(row)] = as_rows(row)
        elif isinstance(heights, np.ma.MaskedArray):
            rows = np.ma.filled(heights.astype(np.float64), np.nan)
        else:
            rows = np.asarray(heights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The heights are not rows of numbers: {error}.") from error
    if rows.ndim not in (1, 2):
        raise InputError(f"The heights have shape {rows.shape}. Pass (profile, sample).")
    return np.require(np.atleast_2d(rows), requirements=["C", "W"])


def as_profiles(heights: Any) -> tuple[np.ndarray, np.ndarray]:
    """Rows without gaps, and the number of samples of each."""
    rows = as_rows(heights)
    lengths = unpadded_lengths(rows)
    refuse_gaps((np.isfinite(rows).sum(axis=1) == lengths) & (lengths > 0))
    return rows, lengths


def refuse_gaps(whole: np.ndarray) -> None:
    if not whole.all():
        raise InputError(
            f"Profile {whole.argmin()} is empty, or has gaps or infinite heights. "
            "Pass it through `prepare` first."
        )


def as_spacings(spacing: ArrayLike, count: int) -> np.ndarray:
    """One spacing for each of `count` rows."""
    spacings = np.asarray(spacing, dtype=np.float64)
    if spacings.shape not in ((), (1,), (count,)):
        raise InputError(f"There are {spacings.size} spacings for {count} profiles.")
    if not (np.isfinite(spacings) & (spacings > 0)).all():
        raise InputError("The spacing must be a positive number of µm.")
    return np.full(count, spacings)


def alike_rows(lengths: np.ndarray, *keys: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Indices of rows that share their length and every key, some at a time, with that length."""
    if not len(lengths):
        return
    columns = np.stack([lengths, *keys])
    order = np.lexsort(columns)
    changes = np.flatnonzero(np.diff(columns[:, order]).any(axis=0)) + 1
    for group in np.split(order, changes):
        length = int(lengths[group[0]])
        step = max(1, _SAMPLES_AT_ONCE // length)
        for start in range(0, len(group), step):
            yield group[start : start + step], length
