"""Arrow's parsers, called without the conversions that would import pandas."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from pipelines.common.tables.cells import MISSING_MARKS

_MISSING = sorted(
    {
        spelling
        for mark in (*MISSING_MARKS, "-", "--", "---", "*", "***", "?")
        for spelling in (mark, mark.upper(), mark.title(), mark.replace("nan", "NaN"))
    }
)


def parse_list(data: bytes, is_spaced: bool) -> np.ndarray | None:
    """Cells between commas, or between spaces. None if one is neither a number nor a mark."""
    cells = _split(data, is_spaced)
    if is_spaced or b" " not in data:
        with suppress(pa.ArrowInvalid):
            return _to_numpy(cells.cast(pa.float64()))
    cells = compute.ascii_trim_whitespace(cells)
    is_mark = compute.is_in(cells, value_set=_split(",".join(_MISSING).encode(), False))
    try:
        return _to_numpy(
            compute.if_else(is_mark, pa.nulls(len(cells), pa.string()), cells).cast(pa.float64())
        )
    except pa.ArrowInvalid:
        return None


def parse_columns(
    data: bytes, separator: str, decimal: str, columns: Sequence[int]
) -> np.ndarray | None:
    """For rows with text in other columns, or with a separator inside quotes."""
    if re.search(rb'\n[ "]?[#%/`]', b"\n" + data):
        return None
    names = [f"f{column}" for column in columns]
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=False, block_size=2**27, autogenerate_column_names=True),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.float64()),
                null_values=_MISSING,
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    # Numbers past the last column that is wanted would be dropped unseen.
    beyond = table.schema.types[columns[-1] + 1 :]
    if columns[-1] >= table.num_columns or any(
        kind in (pa.float64(), pa.int64()) for kind in beyond
    ):
        return None
    return np.column_stack([_to_numpy(table.column(name).combine_chunks()) for name in names])


def _split(data: bytes, is_spaced: bool) -> Any:
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
    text = pa.Array.from_buffers(pa.string(), 1, buffers)
    cells = compute.ascii_split_whitespace(text) if is_spaced else compute.split_pattern(text, ",")
    return cells.values


def _to_numpy(numbers: Any) -> np.ndarray:
    validity, data = numbers.buffers()
    values = np.frombuffer(data, np.float64, len(numbers))
    if not numbers.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=len(values), bitorder="little")
    return np.where(valid, values, np.nan)
