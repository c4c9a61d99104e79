"""Datasets as one table, with a line for each row of the lake."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from lakehouse.errors import InputError

CELLS_AT_ONCE = 2**22
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
FORMULA_START = r"^(?=[=+\-@\t\r])"

Frames = Iterator[pd.DataFrame]


def write_table(views: Mapping[str, xr.Dataset], path: Path) -> None:
    """A variable with more dimensions takes a column for each place in them."""
    row = str(next(iter(next(iter(views.values())).data_vars.values())).dims[0])
    table = _joined(views, row)
    columns = sum(variable.size for variable in table.isel({row: slice(1)}).variables.values())
    if path.suffix.lower() == ".xlsx" and (
        table.sizes[row] >= SHEET_ROWS or columns > SHEET_COLUMNS
    ):
        raise InputError(
            f"{path.name}: {table.sizes[row]:,} rows of {columns:,} columns don't fit on a sheet. "
            "Select fewer, or export to .parquet."
        )
    step = max(1, CELLS_AT_ONCE // max(1, columns))
    starts = range(0, max(1, table.sizes[row]), step)
    frames = (_frame(table.isel({row: slice(at, at + step)}).compute(), row) for at in starts)
    WRITERS[path.suffix.lower()](frames, path)


def _joined(views: Mapping[str, xr.Dataset], row: str) -> xr.Dataset:
    """Every row that any dataset has: each can have set others aside."""
    for name, view in views.items():
        if row not in view.dims:
            raise InputError(f"{name} has no {row}s: export it to a file of its own.")
    attrs = {k: v for view in views.values() for k, v in view.attrs.items() if k != "description"}
    taken = {*attrs, *(key for view in views.values() for key in view.data_vars)}
    labels = _labels(list(views.values()), row, taken)

    data, coords = {}, {str(name): (row, column.to_numpy()) for name, column in labels.items()}
    axes: dict[Hashable, xr.Variable] = {}
    for name, view in views.items():
        axes |= {dim: view[dim].variable for dim in view.indexes if dim != row}
        for key, array in view.reset_coords(drop=True).data_vars.items():
            if array.dtype == bool and len(array) < len(labels):
                array = array.astype("float32")  # A flag has no value that means "missing".
            missing = {"fill_value": ""} if array.dtype == object else {}
            full = array.reindex({row: labels.index.to_numpy()}, **missing)  # type: ignore[arg-type]
            data[f"{name}_{key}" if key in data else key] = full.variable
    return xr.Dataset(data, {row: labels.index.to_numpy(), **coords, **axes}, attrs)


def _labels(views: list[xr.Dataset], row: str, taken: set[Hashable]) -> pd.DataFrame:
    """The coordinates of each row, under names that no other column has."""
    frames = [
        pd.DataFrame(
            {
                f"{name}_label" if name in taken else name: coord.values
                for name, coord in view.coords.items()
                if coord.dims == (row,) and name != row
            },
            view.indexes[row],
        )
        for view in sorted(views, key=lambda view: -view.sizes[row])
    ]
    labels = frames[0]
    for frame in frames[1:]:
        if len(others := frame[~frame.index.isin(labels.index)]):
            labels = pd.concat([labels, others])
    return labels


def _frame(table: xr.Dataset, row: str) -> pd.DataFrame:
    coords = {name: coord.values for name, coord in table.coords.items() if coord.dims == (row,)}
    pieces = [pd.DataFrame({row: table[row].values} | coords)]
    for name, array in table.data_vars.items():
        unit = f" ({array.attrs['units']})" if array.attrs.get("units", "1") != "1" else ""
        axes = [[f"{dim}={_place(at)}" for at in array[dim].values] for dim in array.dims[1:]]
        names = [" ".join([f"{name}{unit}", *place]) for place in product(*axes)]
        pieces.append(pd.DataFrame(array.values.reshape(len(array), len(names)), columns=names))
    return pd.concat(pieces, axis=1).assign(**table.attrs)


def _place(value: object) -> str:
    return f"{value:.9g}" if isinstance(value, np.floating) else str(value)


def _write_parquet(frames: Frames, path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    first = pa.Table.from_pandas(next(frames), preserve_index=False)
    with ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, first.schema, preserve_index=False))


def _write_csv(frames: Frames, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import csv

    with path.open("wb") as file:
        file.write("\ufeff".encode())  # Without this mark, Excel misreads µ.
        for index, frame in enumerate(frames):
            # A spreadsheet would run text that starts like a formula; an apostrophe stops it.
            for name in frame.select_dtypes(exclude=["number", "bool", "datetime"]):
                frame[name] = frame[name].astype(object).str.replace(FORMULA_START, "'", regex=True)
            frame.columns = frame.columns.astype(object).str.replace(FORMULA_START, "'", regex=True)
            table = pa.Table.from_pandas(frame, preserve_index=False)
            csv.write_csv(table, file, csv.WriteOptions(include_header=index == 0))


def _write_xlsx(frames: Frames, path: Path) -> None:
    from xlsxwriter import Workbook

    options = {
        "constant_memory": True,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd",
    }
    with Workbook(path, options) as book:
        sheet, line = book.add_worksheet(), 0
        # Left to itself, XlsxWriter makes formulas and links of text that looks like them.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 1)
        for frame in frames:
            if line == 0:
                for index, name in enumerate(frame.columns):
                    sheet.set_column(index, index, max(len(name), 20 if index < 3 else 10) + 2)
                sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
            for cells in frame.astype(object).where(frame.notna(), None).to_numpy().tolist():
                sheet.write_row(line := line + 1, 0, cells)


WRITERS: dict[str, Callable[[Frames, Path], None]] = {
    ".parquet": _write_parquet,
    ".csv": _write_csv,
    ".xlsx": _write_xlsx,
}
