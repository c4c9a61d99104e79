"""`xarray.open_dataset(lake, engine="tapelake", group=dataset)`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

if TYPE_CHECKING:
    from lakehouse.reading.views import StoredVariable


class LakeArray(BackendArray):
    def __init__(self, stored: StoredVariable) -> None:
        self.stored, self.shape, self.dtype = stored, stored.shape, stored.dtype

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._take)

    def _take(self, key: tuple[Any, ...]) -> np.ndarray:
        wanted = np.arange(self.shape[0])[key[0]]
        rows, step = np.atleast_1d(wanted), self.stored.rows_at_once
        pieces = np.split(rows, range(step, len(rows), step))
        values = np.concatenate([self._narrowed(piece, key) for piece in pieces])
        return values if np.ndim(wanted) else values[0, ...]

    def _narrowed(self, rows: np.ndarray, key: tuple[Any, ...]) -> np.ndarray:
        values = self.stored.take(rows)
        # One axis at a time, last first: numpy moves axes when it meets several indices at once.
        for axis in reversed(range(1, len(key))):
            values = values[(*(slice(None),) * axis, key[axis])]
        return np.ascontiguousarray(values)  # A view would keep the whole rows in memory.


class LakeBackend(BackendEntrypoint):
    description = "Open a dataset of a tapelake lake"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "group", "version")

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: Any = None,
        group: str | None = None,
        version: int | None = None,
        **selectors: Any,
    ) -> xr.Dataset:
        # xarray imports every backend when it opens any file, so this one loads the rest late.
        from lakehouse.errors import InputError
        from lakehouse.lake import Lake
        from lakehouse.reading.selection import select
        from lakehouse.reading.views import lazy_view

        lake = Lake.open(filename_or_obj, version=version)
        if group is None:
            raise InputError(f"Name a dataset with group=: one of {', '.join(lake.datasets)}.")
        if group == "labels":
            return lake.read(group, **selectors)
        arrays: dict[str, StoredVariable] = {}

        def wrap(stored: StoredVariable) -> Any:
            arrays[stored.name] = stored
            return indexing.LazilyIndexedArray(LakeArray(stored))

        state = lake.state
        view = lazy_view(state, select(lake.store, state, group, selectors), wrap)
        for name, stored in arrays.items():
            chunks = [rows.stop - rows.start for _, rows in stored.chunks()]
            view[name].encoding["preferred_chunks"] = {view[name].dims[0]: tuple(chunks) or 1}
        return view.drop_vars(drop_variables or [], errors="ignore")

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        is_path = isinstance(filename_or_obj, str | os.PathLike)
        return is_path and Path(filename_or_obj, "lake.json").is_file()
