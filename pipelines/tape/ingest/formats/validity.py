"""Columns that say which points were measured."""

from __future__ import annotations

import re

import numpy as np

from pipelines.common.tables.table import Table
from pipelines.tape.ingest.formats.column_names import ColumnName
from pipelines.tape.ingest.measurement import ScanError
from pipelines.tape.ingest.positions import (
    is_monotonic,
)
from pipelines.tape.ingest.spill import gather

_YES = {"1", "true", "yes", "y", "ok", "valid", "good", "wahr", "ja", "pass"}
_NO = {"0", "false", "no", "n", "nok", "ng", "invalid", "bad", "falsch", "nein", "fail"}


def apply_validity(table: Table, names: list[ColumnName], values: np.ndarray) -> list[str]:
    """Makes gaps in `values`, which has all of the table's columns. Returns notes on that.

    One column of flags speaks for all heights. Of several, each speaks for those just before it.
    """
    flags = [column for column, name in enumerate(names) if name.role == "validity"]
    places = {"x", "position", "count", "line"}
    places |= {"y"} if any(name.role == "height" for name in names) else set()
    others = [column for column in table.numeric_columns if column not in flags]
    heights = [column for column in others if names[column].role not in places]
    if len(heights) == len(others) > 1 and is_monotonic(values[:, heights[0]]):
        heights = heights[1:]
    notes = []
    for before, flag in zip([-1, *flags], flags, strict=False):
        invalid = ~_valid(table, flag, names[flag].stem)
        for column in heights or others[-1:]:
            if len(flags) == 1 or before < column < flag:
                values[invalid, column] = np.nan
        notes.append(f"points that the column {names[flag].header} marks as invalid are gaps")
    return notes


def _valid(table: Table, column: int, stem: str) -> np.ndarray:
    if column in table.numeric_columns and re.search("valid|ok|good|bad", stem) is None:
        cells = np.nan_to_num(gather(table.number_blocks([column]), 1)[:, 0], nan=-1).astype(str)
    else:
        cells = np.array([cell.lower().removesuffix(".0") for cell in table.text(column)])
    words, counts = np.unique(cells, return_counts=True)
    if re.search(r"\b(?:invalid|bad)\b", stem) and set(words) <= _YES | _NO | {""}:
        return ~np.isin(cells, list(_YES))
    if re.search(r"\b(?:valid|validity|ok|good|gültig)\b", stem) and set(words) <= _YES | _NO | {
        ""
    }:
        return ~np.isin(cells, list(_NO | ({""} if set(words) & _YES else set())))
    # A flag or a status may be 0 or 1 for a good point. Most points are good.
    if counts.max() < 0.6 * len(cells):
        raise ScanError(
            f"the column {table.headers[column]} does not show which points are valid. "
            "Name it 'valid' and fill it with 1 and 0, or remove it."
        )
    return cells == words[counts.argmax()]
