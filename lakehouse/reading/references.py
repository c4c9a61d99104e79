"""A light handle on the rows of one partition, which any worker can load."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lakehouse.blocks import Block
from lakehouse.contents import Partition, Runs, Shard, reasons
from lakehouse.fingerprints import fingerprint
from lakehouse.padding import blank, filled, fit
from lakehouse.rows import Rows
from lakehouse.schema import DatasetSpec
from lakehouse.storage.groups import Layout, read_array
from lakehouse.storage.stores import Store


@dataclass(frozen=True)
class Origin:
    """What the partitions of one variant have in common."""

    store: Store
    variant: str
    spec: DatasetSpec
    shared: Mapping[str, Any]

    def dtype(self, name: str) -> np.dtype[Any]:
        declared = self.spec.variables[name].dtype
        return np.dtype(object if declared == "str" else declared)

    def shared_array(self, name: str) -> np.ndarray:
        return np.array(self.shared[name], self.dtype(name))


@dataclass(frozen=True)
class BlockRef:
    origin: Origin
    shard: Shard
    partition: Partition
    unselected: frozenset[str] = frozenset()

    @cached_property
    def left_out(self) -> frozenset[str]:
        """Sources that are retracted or were not selected."""
        return self.unselected.union(self.shard["hidden"])

    @property
    def batch(self) -> str:
        return self.shard["batch"]

    @property
    def path(self) -> str:
        """Where in the lake its Zarr group is."""
        assert self.partition["group"] is not None
        return self.partition["group"]["path"]

    @property
    def fingerprint(self) -> str:
        left_out = [sorted(self.left_out)] if self.left_out else []
        return fingerprint(self.origin.variant, self.shard["fingerprint"], *left_out)

    @property
    def runs(self) -> Runs:
        return [run for run in self._stored_runs if run[0] not in self.left_out]

    @property
    def rows(self) -> Rows:
        return Rows.from_runs(self.runs)

    @property
    def set_aside(self) -> dict[str, str]:
        return reasons(self.partition, self.left_out)

    def __len__(self) -> int:
        return sum(run[2] for run in self.runs)

    def holds(self, name: str) -> bool:
        return all(factor in self._layouts for factor in self._factors(name))

    def load(self, variables: Iterable[str] | None = None) -> Block:
        """The rows in memory: every stored variable, or those that are named."""
        spec = self.origin.spec
        names = [name for name in self._layouts if name != spec.row]
        arrays = {name: self.read(name) for name in (names if variables is None else variables)}
        return Block(self.rows, arrays)

    def sizes(self) -> dict[str, int]:
        """The size of each dimension but the rows'."""
        spec = self.origin.spec
        sizes: dict[str, int] = {}
        for name, layout in self._layouts.items():
            if name != spec.row and len(layout["shape"]) > 1:
                sizes.update(zip(spec.variables[name].dims[1:], layout["shape"][1:], strict=True))
        for dim, longest in self.partition.get("extents", {}).items():
            pairs = zip(self._stored_runs, longest, strict=True)
            sizes[dim] = max(
                (size for run, size in pairs if run[0] not in self.left_out), default=0
            )
        return sizes

    def read(self, name: str, rows: np.ndarray | slice | None = None) -> np.ndarray:
        """One variable, for all selected rows or some of them."""
        origin = self.origin
        variable = origin.spec.variables[name]
        if origin.spec.is_shared(name):
            return origin.shared_array(name)
        if variable.product:
            return self._multiply(name, rows)
        stored = self._positions
        if rows is not None:
            stored = (np.arange(len(self)) if stored is None else stored)[rows]
        if variable.ragged:
            values = self._unflatten(name)
            values = values if stored is None else values[stored]
        else:
            values = self._read_stored(name, stored)
        if not self.left_out:
            return values
        sizes = self.sizes()
        return fit(values, [sizes[dim] for dim in variable.dims[1:]])

    def chunks(self, name: str) -> list[slice]:
        """Stretches of the selected rows that are cheap to read, each on its own."""
        count = len(self)
        if self.origin.spec.variables[name].ragged:
            return [slice(0, count)]
        size = min(self._layouts[factor]["chunk"] for factor in self._factors(name))
        starts = list(range(0, count, size))
        if self._positions is not None:
            starts = np.unique(self._positions // size, return_index=True)[1].tolist()
        return list(map(slice, starts, [*starts[1:], count]))

    @property
    def _stored_runs(self) -> Runs:
        return self.partition.get("rows", self.shard["rows"])

    @property
    def _layouts(self) -> dict[str, Layout]:
        return self.partition["group"]["arrays"] if self.partition["group"] else {}

    @cached_property
    def _positions(self) -> np.ndarray | None:
        """Where the selected rows are stored, or None if all are selected."""
        if not self.left_out:
            return None
        selected = [run[0] not in self.left_out for run in self._stored_runs]
        return np.flatnonzero(np.repeat(selected, [run[2] for run in self._stored_runs]))

    def _factors(self, name: str) -> tuple[str, ...]:
        return self.origin.spec.variables[name].product or (name,)

    def _read_stored(self, name: str, positions: np.ndarray | None = None) -> np.ndarray:
        return read_array(self.origin.store, self.path, name, self._layouts[name], positions)

    def _unflatten(self, name: str) -> np.ndarray:
        spec = self.origin.spec
        counts = self._read_stored(spec.extents[spec.variables[name].dims[1]])
        flat = self._read_stored(name)
        padded = np.full((len(counts), counts.max()), blank(flat.dtype), flat.dtype)
        padded[filled(counts, padded.shape[1])] = flat
        return padded

    def _multiply(self, name: str, rows: np.ndarray | slice | None) -> np.ndarray:
        variables = self.origin.spec.variables
        axes: dict[str, int] = {}
        operands: list[Any] = []
        for factor in variables[name].product:
            numbers = [axes.setdefault(dim, len(axes)) for dim in variables[factor].dims]
            operands += [self.read(factor, rows), numbers]
        result = np.einsum(*operands, [axes[dim] for dim in variables[name].dims], optimize=True)
        return result.astype(self.origin.dtype(name), copy=False)
