"""The sheets of a workbook (xlsx, xls, ods) as rows of cells."""

from __future__ import annotations

from datetime import datetime, time
from pathlib import Path

from lakehouse.errors import InputError
from pipelines.common.archives import open_archive
from pipelines.common.tables.cells import Cell, Row

ZIP, COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
LARGEST_UNPACKED = 2**30
MOST_CELLS = 50_000_000


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """The visible sheets. Row i is the spreadsheet's row i + 1, and dates become ISO text."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with path.open("rb") as file:
        if file.read(len(ZIP)) == ZIP:
            open_archive(path, LARGEST_UNPACKED).close()
        file.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(file)
            sheets = {
                sheet.name: workbook.get_sheet_by_name(sheet.name)
                for sheet in workbook.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and sheet.visible == SheetVisibleEnum.Visible
            }
        except CalamineError as error:
            raise InputError(
                f"{path}: cannot be opened as a workbook ({error}). Save it again as xlsx or CSV."
            ) from error
    if sum((s.total_height + 1) * (s.total_width + 1) for s in sheets.values()) > MOST_CELLS:
        raise InputError(f"{path}: more cells than the limit of {MOST_CELLS:,}. Save it as CSV.")
    return {
        name: [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
        for name, sheet in sheets.items()
    }


def _cell(value: object) -> Cell:
    if type(value) in (float, int):
        return float(value)  # type: ignore[arg-type]
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return str(value).strip()
