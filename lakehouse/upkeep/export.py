"""Writes datasets to one plain file or store, in the format that its ending names."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import dask
import xarray as xr

from lakehouse import contents
from lakehouse.errors import InputError
from lakehouse.reading.selection import Selector, chosen_variant, root_of
from lakehouse.storage.groups import CHUNK_BYTES
from lakehouse.upkeep import spreadsheets

if TYPE_CHECKING:
    from collections.abc import Sequence

    from lakehouse.lake import Lake

ARRAY_ENDINGS = (".zarr", ".nc")


def export(
    lake: Lake,
    path: Path,
    datasets: Sequence[str],
    variables: Sequence[str],
    selectors: Mapping[str, Selector],
    *,
    overwrite: bool,
) -> list[str]:
    """Returns the names of the datasets that were written."""
    ending = path.suffix.lower()
    if ending not in (*ARRAY_ENDINGS, *spreadsheets.WRITERS):
        endings = ", ".join([*ARRAY_ENDINGS, *spreadsheets.WRITERS])
        raise InputError(f"{path}: the name must end in one of {endings}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: exists. Pass --overwrite to replace it.")
    if path.is_dir() and not (path / "zarr.json").is_file():
        raise InputError(f"{path}: a folder that is not a Zarr store, so it is left alone.")
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder.")

    names = datasets or _all_datasets(lake, selectors, derived_only=ending not in ARRAY_ENDINGS)
    views = {name: lake.read(name, **selectors) for name in names}
    if variables:
        views = _narrowed(views, variables)
    elif len(views) > 1 or ending not in ARRAY_ENDINGS:
        views = {name: view.drop_vars(_products(lake, name)) for name, view in views.items()}
    if len(names) > 1 and ending not in ARRAY_ENDINGS:
        views = _summaries(views, variables)

    # The file is on this machine, which a cluster's workers may not see.
    with (
        tempfile.TemporaryDirectory(dir=path.parent) as folder,
        dask.config.set(scheduler="threads"),
    ):
        draft = Path(folder, path.name)
        if ending in ARRAY_ENDINGS:
            _write_arrays(views, draft)
        else:
            spreadsheets.write_table(views, draft)
        if path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)
    return list(views)


def _all_datasets(
    lake: Lake, selectors: Mapping[str, Selector], *, derived_only: bool
) -> list[str]:
    state = lake.state
    root = root_of(state, None)
    names = [
        name
        for name, dataset in state["datasets"].items()
        if dataset["root"] == root and chosen_variant(state, name, selectors)[0]
    ]
    derived = [name for name in names if name not in contents.roots(state)]
    return derived if derived_only and derived else names


def _products(lake: Lake, dataset: str) -> set[str]:
    """Variables that are far larger than their factors, and so are written only on request."""
    specs = (v["spec"] for v in lake.state["variants"].values() if v["dataset"] == dataset)
    return {name for spec in specs for name, v in spec["variables"].items() if v["product"]}


def _narrowed(views: dict[str, xr.Dataset], variables: Sequence[str]) -> dict[str, xr.Dataset]:
    known = [str(name) for view in views.values() for name in view.data_vars]
    if unknown := set(variables) - set(known):
        raise InputError(f"No variable {', '.join(sorted(unknown))}, only {', '.join(known)}.")
    kept = {name: [v for v in variables if v in view.data_vars] for name, view in views.items()}
    return {name: views[name][wanted] for name, wanted in kept.items() if wanted}


def _summaries(views: dict[str, xr.Dataset], variables: Sequence[str]) -> dict[str, xr.Dataset]:
    """Each dataset's scalars, and the last value of its histories."""
    summaries = {}
    for name, view in views.items():
        last = view.isel(time=-1, drop=True) if view.sizes.get("time") else view
        wide = [key for key, array in last.data_vars.items() if array.ndim > 1]
        if variables and wide:
            raise InputError(
                f"{wide[0]} doesn't fit in a summary. Export it with --dataset {name}."
            )
        rows = {array.dims[0] for array in last.data_vars.values()}
        summaries[name] = last.drop_dims(set(last.dims) - rows)
    return summaries


def _write_arrays(views: dict[str, xr.Dataset], path: Path) -> None:
    """One dataset is written at the top; several become a group each."""
    even = {name: view.map(_evenly_chunked, keep_attrs=True) for name, view in views.items()}
    whole = xr.DataTree.from_dict(even) if len(even) > 1 else next(iter(even.values()))
    if path.suffix.lower() == ".zarr":
        whole.to_zarr(path, consolidated=False)
    else:
        whole.to_netcdf(path, engine="h5netcdf")


def _evenly_chunked(array: xr.DataArray) -> xr.DataArray:
    # xarray must see text to know how to store it, and Zarr refuses a chunk of no length.
    if array.dtype == object or not array.size:
        return array.compute()
    rows = max(1, CHUNK_BYTES * len(array) // max(1, array.nbytes))
    return array.copy(data=array.variable.chunk({array.dims[0]: rows}).data)
