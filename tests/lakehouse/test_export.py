from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

from lakehouse import InputError
from tests.lakehouse.toy import TIMES

read_sheet = partial(pd.read_excel, engine="openpyxl")
FORMULA = '=HYPERLINK("x","µ")'


@pytest.mark.parametrize("name", ["out.zarr", "out.nc"])
def test_array_formats_hold_the_dataset(lake, tmp_path, name):
    options = {"engine": "zarr", "consolidated": False} if name.endswith("zarr") else {}
    lake.export(tmp_path / name, "fields")
    expected = lake.read("fields")
    with xr.open_dataset(tmp_path / name, **options) as found:
        np.testing.assert_array_equal(found.field, expected.field)
        assert found.tape.values.tolist() == expected.tape.values.tolist()

    lake.export(tmp_path / name, overwrite=True, batch="first")
    with xr.open_datatree(tmp_path / name, **options) as tree:
        assert set(tree.children) == set(lake.datasets)
        np.testing.assert_array_equal(
            tree["peaks"].height, lake.read("peaks", batch="first").height
        )


@pytest.mark.parametrize(
    ("name", "read"),
    [("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet), ("out.xlsx", read_sheet)],
)
def test_tables_hold_a_summary_or_one_whole_dataset(lake, tmp_path, name, read):
    lake.export(tmp_path / name)
    summary = read(tmp_path / name)
    assert summary["count"].tolist() == lake.read("peaks")["count"].values.tolist()
    np.testing.assert_allclose(summary["decay"], np.exp(-TIMES[-1]))
    assert set(summary["gain"]) == {"double"}

    lake.export(tmp_path / name, "scaled", overwrite=True)
    values = read(tmp_path / name).filter(like="value sample=")
    np.testing.assert_allclose(values, lake.read("scaled").value, rtol=1e-14)


def test_text_stays_text_in_spreadsheets(lake, tmp_path):
    lake.relabel({"tape": FORMULA, "lot": "007"}, batch=["first", "second"])
    lake.export(tmp_path / "out.xlsx")
    lake.export(tmp_path / "out.csv")
    headers, cells = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)[:2]
    found = {h.value: (cell.value, cell.data_type) for h, cell in zip(headers, cells, strict=True)}
    assert (found["tape"], found["lot"]) == ((FORMULA, "s"), ("007", "s"))
    assert pd.read_csv(tmp_path / "out.csv").tape[0] == "'" + FORMULA


def test_export_destroys_nothing(lake, tmp_path):
    (tmp_path / "out.csv").write_text("mine")
    (tmp_path / "mine.zarr").mkdir()
    with pytest.raises(InputError, match="--overwrite"):
        lake.export(tmp_path / "out.csv")
    with pytest.raises(InputError, match="left alone"):
        lake.export(tmp_path / "mine.zarr", overwrite=True)
    assert (tmp_path / "out.csv").read_text() == "mine"
