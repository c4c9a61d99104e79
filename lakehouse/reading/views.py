"""Lazy xarray views over the partitions of a selection, built from the ledger alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from lakehouse.contents import choice_name
from lakehouse.fingerprints import fingerprint
from lakehouse.padding import fit
from lakehouse.reading.references import BlockRef
from lakehouse.reading.selection import Selection, source_fields
from lakehouse.rows import Rows
from lakehouse.storage.records import State

# Padding and products make rows far larger in memory than they are in the store.
MOST_CHUNK_BYTES = 32 * 2**20


@dataclass(frozen=True)
class StoredVariable:
    """One variable over all selected partitions, padded to one shape."""

    name: str
    refs: Sequence[BlockRef]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    token: str

    @property
    def rows_at_once(self) -> int:
        return max(1, MOST_CHUNK_BYTES // max(1, prod(self.shape[1:]) * self.dtype.itemsize))

    def chunks(self) -> list[tuple[BlockRef, slice]]:
        step = self.rows_at_once
        return [
            (ref, slice(start, min(start + step, rows.stop)))
            for ref in self.refs
            for rows in ref.chunks(self.name)
            for start in range(rows.start, rows.stop, step)
        ]

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Reads only the chunks that hold these rows."""
        starts = np.cumsum([0, *map(len, self.refs)])
        owners = np.searchsorted(starts, rows, side="right") - 1
        values = np.empty((len(rows), *self.shape[1:]), self.dtype)
        for owner in np.unique(owners):
            places = np.flatnonzero(owners == owner)
            within = rows[places] - starts[owner]
            values[places] = _read(self.refs[owner], self.name, within, self.shape[1:])
        return values

    def to_dask(self) -> Any:
        import dask.array as da

        if not self.refs:
            return da.empty(self.shape, dtype=self.dtype, chunks=-1)
        name, others = f"{self.name}-{self.token}", self.shape[1:]
        pieces = self.chunks()
        graph = {
            (name, index, *(0,) * len(others)): (partial(_read, ref, self.name, rows, others),)
            for index, (ref, rows) in enumerate(pieces)
        }
        chunks = (tuple(rows.stop - rows.start for _, rows in pieces), *((n,) for n in others))
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(self.shape), self.dtype))


def _read(ref: BlockRef, name: str, rows: np.ndarray | slice, shape: Sequence[int]) -> np.ndarray:
    return fit(ref.read(name, rows), shape)


def lazy_view(
    state: State,
    selection: Selection,
    wrap: Callable[[StoredVariable], Any] = StoredVariable.to_dask,
) -> xr.Dataset:
    origin, spec = selection.origin, selection.origin.spec
    refs = [ref for ref in selection.refs.values() if len(ref)]
    runs = [run for ref in refs for run in ref.runs]
    rows = Rows.from_runs(runs)

    coords = {
        name: xr.Variable(variable.dims, origin.shared_array(name), variable.attrs)
        for name, variable in spec.variables.items()
        if name in origin.shared
    }
    sizes = {dim: size for values in coords.values() for dim, size in values.sizes.items()}
    for ref in refs:
        for dim, size in ref.sizes().items():
            sizes[dim] = max(size, sizes.get(dim, 0))

    token = fingerprint(origin.store.location, [(ref.path, sorted(ref.left_out)) for ref in refs])
    data = {}
    for name, variable in spec.variables.items():
        if not spec.is_shared(name) and all(ref.holds(name) for ref in refs):
            shape = (len(rows), *(sizes.get(dim, 0) for dim in variable.dims[1:]))
            stored = StoredVariable(name, refs, shape, origin.dtype(name), token)
            data[name] = xr.Variable(variable.dims, wrap(stored), variable.attrs)

    taken = {*spec.variables, *map(str, sizes)}
    counts = np.array([run[2] for run in runs], dtype=np.int64)
    coords[spec.row] = xr.Variable(spec.row, np.array(rows.ids(), dtype=object))
    fields = source_fields(state, selection.root, [run[0] for run in runs])
    for name, column in fields.items():
        values = np.array(column, dtype=object).repeat(counts)
        coords[f"{name}_label" if name in taken else name] = _text(spec.row, values)
    if "line" not in taken:
        coords["line"] = xr.Variable(spec.row, rows.line)

    attrs = {"description": spec.description, "lake_version": state.version}
    for kind, key in selection.choices.items():
        attrs |= {kind: choice_name(state, kind, key)} | state["choices"][f"{kind}/{key}"][
            "remarks"
        ]
    return xr.Dataset(data, coords, attrs)


def labels_view(state: State, root: str, sources: set[str] | None) -> xr.Dataset:
    """One row for each source, with its file, batch and labels."""
    chosen = [key for key in state[f"sources/{root}"] if sources is None or key in sources]
    dim = state["variants"][root]["spec"]["source"]
    fields = source_fields(state, root, chosen)
    return xr.Dataset(
        {name: _text(dim, np.array(column, object)) for name, column in fields.items()}
    )


def _text(dim: str, values: np.ndarray) -> xr.Variable:
    # The fast path spares pandas a look at each string, to see whether it is a date.
    return xr.Variable((dim,), values, fastpath=True)
