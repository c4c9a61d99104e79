"""Blocks of regular text into numbers, at the speed of Arrow's parser."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pipelines.common.tables.cells import MISSING_MARKS
from pipelines.common.tables.splitting import SPACES, UNSPLIT

_MISSING = sorted(
    {
        space + spelling
        for mark in (*MISSING_MARKS, "-", "--", "---", "*", "***", "?")
        for spelling in (mark, mark.upper(), mark.title(), mark.replace("nan", "NaN"))
        for space in ("", " ")
    }
)
_BLOCK_BYTES = 2**27


def parse_block(
    text: str, separator: str, decimal: str, width: int, columns: Sequence[int]
) -> np.ndarray | None:
    """Some of `width` columns as (rows, columns). None if the text needs a closer look."""
    data = text.encode()
    try:
        values = _as_one_column(data, separator, decimal, width)
        if values is not None:
            return values if len(columns) == width else values[:, columns]
    except pa.ArrowInvalid:
        pass
    try:
        return None if separator == SPACES else _as_columns(data, separator, decimal, columns)
    except (pa.ArrowInvalid, pa.ArrowKeyError):
        return None


def _as_one_column(data: bytes, separator: str, decimal: str, width: int) -> np.ndarray | None:
    """Puts each cell on a line of its own: Arrow pays for each column, and matrices are wide."""
    if separator == SPACES:
        if not _has_spaced_width(data, width):
            return None
        cells = width
    else:
        cells = _cells_per_line(data, separator)
        if cells is None:
            data = _without_empty_rows(data, separator)
            cells = _cells_per_line(data, separator)
        if cells is None or cells < width:
            return None
    lines = data.translate(_line_breaks(separator))
    table = csv.read_csv(
        pa.py_buffer(lines), *_one_column_options(decimal, separator in (SPACES, UNSPLIT))
    )
    values = _to_numpy(table.column(0))
    if len(values) % cells:
        return None
    values = values.reshape(-1, cells)
    if cells > width and not np.isnan(values[:, width:]).all():
        return None
    if separator != SPACES and table.column(0).null_count and np.isnan(values).all(axis=1).any():
        # A row of bare separators is no row, though a row of marks is a row of gaps.
        filled = _without_empty_rows(data, separator)
        if len(filled) < len(data):
            return _as_one_column(filled, separator, decimal, width)
    return values[:, :width]


def _as_columns(
    data: bytes, separator: str, decimal: str, columns: Sequence[int]
) -> np.ndarray | None:
    """For rows with text in other columns, or with a separator inside quotes."""
    if re.search(rb"(?m)^\W?[#%/]", data):
        return None
    names = [f"f{column}" for column in columns]
    table = csv.read_csv(
        pa.py_buffer(_without_empty_rows(data, separator)),
        csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, autogenerate_column_names=True),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.float64()),
            null_values=_MISSING,
            decimal_point=decimal,
        ),
    )
    # Cells past the last column that is wanted or named would be dropped unseen.
    if any(pa.types.is_floating(kind) or pa.types.is_integer(kind)
           for kind in table.schema.types[max(columns) + 1 :]):  # fmt: skip
        return None
    if max(columns) >= table.num_columns:
        return None
    return np.column_stack([_to_numpy(table.column(name)) for name in names])


def _to_numpy(column: Any) -> np.ndarray:
    """Straight from the buffers, since Arrow's own conversion imports pandas."""
    parts = [np.empty(0)]
    for chunk in column.chunks:
        validity, data = chunk.buffers()
        values = np.frombuffer(data, np.float64, len(chunk)) if len(chunk) else parts[0]
        if chunk.null_count:
            valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
            values = np.where(valid[: len(chunk)], values, np.nan)
        parts.append(values)
    return np.concatenate(parts)


def _cells_per_line(data: bytes, separator: str) -> int | None:
    skeleton = data.translate(None, _all_but(separator))
    cells = skeleton.find(b"\n") + 1
    return cells if cells and skeleton == skeleton[:cells] * (len(skeleton) // cells) else None


def _has_spaced_width(data: bytes, width: int) -> bool:
    characters = np.frombuffer(data, np.uint8)
    ink = characters > ord(" ")
    cell_ends = np.flatnonzero(ink[:-1] > ink[1:])
    line_ends = np.flatnonzero(characters == ord("\n"))
    cells = np.diff(np.searchsorted(cell_ends, line_ends), prepend=0)
    return bool(((cells == width) | (cells == 0)).all())


def _without_empty_rows(data: bytes, separator: str) -> bytes:
    filler = " " if separator == UNSPLIT else re.escape(separator) + ' "'
    return re.sub(rf"\n[{filler}\t]*(?=\n)".encode(), b"", b"\n" + data)[1:]


@cache
def _all_but(separator: str) -> bytes:
    return bytes(set(range(256)) - {ord(separator), ord("\n")})


@cache
def _line_breaks(separator: str) -> bytes:
    breaks = b" \t" if separator == SPACES else separator.encode()
    return bytes.maketrans(breaks, b"\n" * len(breaks))


@cache
def _one_column_options(decimal: str, skip_empty: bool) -> tuple[Any, Any, Any]:
    return (
        csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=["cell"]),
        csv.ParseOptions(delimiter=UNSPLIT, ignore_empty_lines=skip_empty),
        csv.ConvertOptions(
            column_types={"cell": pa.float64()}, null_values=_MISSING, decimal_point=decimal
        ),
    )
