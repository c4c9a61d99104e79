"""Scans in text tables and workbooks."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from pipelines.common.tables.cells import CellError, Row, as_text, is_number, to_numbers
from pipelines.common.tables.headers import name_and_unit
from pipelines.common.tables.reading import sheet_tables
from pipelines.common.tables.table import Table
from pipelines.common.tables.workbook import read_sheets
from pipelines.tape.ingest.formats.bare import read_bare, read_matrix, with_edges, without_columns
from pipelines.tape.ingest.formats.column_names import ColumnName, column_name
from pipelines.tape.ingest.formats.columns import Columns, read_named
from pipelines.tape.ingest.formats.settings import read_settings
from pipelines.tape.ingest.measurement import Axis, Measurement, ScanError
from pipelines.tape.ingest.options import ReadingOptions
from pipelines.tape.ingest.positions import is_count, is_monotonic
from pipelines.tape.ingest.spill import gather, load
from pipelines.tape.ingest.units import length_unit

_YES = {"1", "true", "yes", "y", "ok", "valid", "good", "wahr", "ja", "pass"}
_NO = {"0", "false", "no", "n", "nok", "ng", "invalid", "bad", "falsch", "nein", "fail"}
_SUMMARY_SHEET = 32
"""Beside a larger one, a sheet with fewer rows and columns than this is a summary."""


def read_scan_table(table: Table, options: ReadingOptions) -> list[Measurement]:
    numeric = table.numeric_columns
    if not numeric:
        raise ScanError("it holds no numbers. Check that this is a scan, and that it is complete.")
    names = [column_name(*named) for named in zip(table.headers, table.units, strict=True)]
    _check_words(table, names)
    settings = read_settings((*table.preamble, "\t".join(table.layout.headers)[:400]))
    numeric = [column for column in numeric if names[column].role != "validity"] or numeric
    values = gather(table.number_blocks(numeric), len(numeric))
    if not len(values):
        raise ScanError("it holds no heights. Check that the export is complete.")
    columns = _without_blank_columns(Columns(values, [names[at] for at in numeric], settings))
    _apply_validity(table, names, columns)
    found = _read_columns(columns, table, options)
    if table.uneven_line and len(numeric) > 3 and found[0].kind != "matrix":
        raise ScanError(
            f"line {table.uneven_line} has too few values, and spaces do not show which is missing. "
            "Write NaN for a gap, or separate the columns by commas or tabs."
        )
    return found


def read_workbook(path: Path, options: ReadingOptions) -> list[Measurement]:
    sheets = read_sheets(path)
    if "Certificate" in sheets and "DATA" in sheets and not options.sheet:
        return [_surftest(sheets["Certificate"], sheets["DATA"])]
    tables = sheet_tables(path, sheets, (), options.decimal)
    names = ", ".join(str(table.sheet) for table in tables)
    if options.sheet is not None:
        tables = [t for t in tables if str(t.sheet).casefold() == options.sheet.casefold()]
        if not tables:
            raise ScanError(f"it has no sheet {options.sheet!r}. Pass --sheet one of: {names}.")
    numeric = [table for table in tables if table.numeric_columns] or tables[:1]
    scans = [t for t in numeric if max(len(sheets[str(t.sheet)]), t.width) >= _SUMMARY_SHEET]
    scans = scans or [max(numeric, key=lambda t: len(sheets[str(t.sheet)]) * t.width)]
    derived = [
        table
        for table in scans
        if column_name(str(table.sheet), "").role in ("derived", "roughness", "other")
    ]
    if len(scans) > 1 and (derived or len({tuple(table.headers) for table in scans}) > 1):
        raise ScanError(f"several sheets could hold the heights ({names}). Name one with --sheet.")
    found = [found for table in scans for found in read_scan_table(table, options)]
    if len(tables) > 1:
        found[0].notes.append(f"sheets read: {', '.join(str(table.sheet) for table in scans)}")
    return found


def _read_columns(columns: Columns, table: Table, options: ReadingOptions) -> list[Measurement]:
    has_names = any(name.header for name in columns.names)
    if not has_names and table.layout.shape.words == {0} and len(columns.values) < table.width:
        # A table on its side, with a row of positions.
        names = [column_name(text, name_and_unit(text)[1]) for text in table.text(0)]
        if names[0].role in ("x", "position"):
            columns, has_names = Columns(columns.values.T, names, columns.settings), True
    if options.layout or not has_names:
        return read_bare(columns, options)
    headers = [name.header for name in columns.names]
    has_corner = not is_number(headers[0])
    if len(headers) > 4 and all(map(is_number, headers[1:])):
        top = to_numbers(
            headers[has_corner:],
            "," if table.separator != "," and "," in "".join(headers[1:]) else ".",
        )
        corner = columns.names[0]
        is_x = has_corner and corner.role in ("x", "position") and corner.stem != "y x"
        if is_monotonic(top) and not (is_x and (is_count(top) or "y" not in corner.stem.split())):
            if has_corner:
                return [with_edges(columns, top)]
            along = None if is_count(top) else Axis(positions=top, unit=columns.settings.x_unit)
            return [read_matrix(columns, along)]
    if found := read_named(columns, options.channel):
        return found
    while (
        columns.names[0].role in ("count", "line", "y")
        and columns.names[0].stem != columns.names[1].stem
    ):
        columns = without_columns(columns, 1)
    return [read_matrix(columns)]


def _check_words(table: Table, names: list[ColumnName]) -> None:
    """A column of heights that was taken for text would be passed over without a word."""
    for column in sorted(table.layout.shape.words):
        if column >= len(names) or names[column].role in ("validity", "other", "count", "line"):
            continue
        cells = [as_text(row[column]) for row in table.layout.shape.probes if column < len(row)]
        with_unit = all(re.fullmatch(r"[-+]?[\d.,]+\s*[^\W\d]{1,3}", cell) for cell in cells)
        if names[column].role in ("x", "height") or names[column].unit or (column and with_unit):
            table.numbers(column)


def _without_blank_columns(columns: Columns) -> Columns:
    """Without the empty, unnamed columns that frame or space out a table."""
    if len(columns.names) > 256 or isinstance(columns.values, np.memmap):
        return columns
    maybe = np.flatnonzero(np.isnan(columns.values[-1]))
    blank = [
        at for at in maybe if not columns.names[at].header and np.isnan(columns.values[:, at]).all()
    ]
    # Within a bare matrix, an empty column is a gap in every profile.
    is_matrix = not any(name.header for name in columns.names) and len(columns.names) > 8
    kept = [at for at in range(len(columns.names)) if at not in blank]
    if not blank or is_matrix or not kept:
        return columns
    return Columns(columns.values[:, kept], [columns.names[at] for at in kept], columns.settings)


def _apply_validity(table: Table, names: list[ColumnName], columns: Columns) -> None:
    """A column of flags speaks for the heights since the last such column, or else for all."""
    flags = [column for column, name in enumerate(names) if name.role == "validity"]
    if not flags or len(flags) == len(names):
        return
    columns.values = load(columns.values)
    kept = iter(enumerate(columns.names))
    place, name = next(kept)
    pending: list[int] = []
    spoken_for: dict[int, list[int]] = {}
    heights = []
    for column, other in enumerate(names):
        if column in flags:
            spoken_for[column], pending = pending, []
        elif other is name:
            is_place = name.role in ("x", "position", "count", "line") or (
                name.role == "y" and any(each.role == "height" for each in names)
            )
            if not is_place and (place or len(columns.names) == 1 or name.role == "height"):
                pending.append(place)
                heights.append(place)
            place, name = next(kept, (place, name))
    for column in flags:
        invalid = ~_valid(table, column, names[column].stem)
        for place in heights if len(flags) == 1 else spoken_for[column]:
            columns.values[invalid, place] = np.nan
        columns.notes.append(f"{names[column].header} marks {invalid.sum():,} points as gaps")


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


def _surftest(certificate: list[Row], data: list[Row]) -> Measurement:
    """Mitutoyo's workbook: the profile is in columns E and F, between other curves.

    Heights are in the unit of the results in column A, and positions in that of the cut-off.
    """
    points = [row[4:6] for row in data if len(row) > 5 and row[4] != ""]
    try:
        positions = to_numbers([point[0] for point in points], None)
        heights = to_numbers([point[1] for point in points], None)
    except CellError as error:
        raise ScanError(f"sheet DATA, row {error.row + 1}: {error}") from None
    results = " ".join(as_text(row[0]) for row in data[:100])
    conditions = " ".join(as_text(cell) for row in [*certificate, *data[:20]] for cell in row)
    units = (length_unit(word) for word in re.findall(r"\d\s+(\S+)", results))
    cutoff = re.search(r"(?:Cut-?Off|CUT|λc)\s+[\d.,]+\s*([a-zµμ]+)", conditions, re.IGNORECASE)
    along = Axis(positions=positions, unit=length_unit(cutoff[1]) if cutoff else None)
    notes = []
    if re.search(r"\b(?:CUV|Profile) R\b", conditions):
        notes.append("this is the instrument's filtered roughness profile")
    return Measurement(
        heights[None], "profiles", next(filter(None, units), None), along, notes=notes
    )
