"""Streams sources into partitions, and commits them all at once."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from math import ceil, log, prod
from typing import Any

import numpy as np

from lakehouse import contents
from lakehouse.blocks import Block, Source
from lakehouse.contents import Partition, Runs, Shard, SourceRecord
from lakehouse.errors import InputError, LakeError
from lakehouse.fingerprints import fingerprint
from lakehouse.padding import stack
from lakehouse.rows import Rows
from lakehouse.schema import DatasetSpec
from lakehouse.storage.groups import creation_time
from lakehouse.storage.ledger import Commit, Ledger
from lakehouse.storage.records import State
from lakehouse.storage.stores import Store
from lakehouse.wording import counted
from lakehouse.writing.partitions import conform, shared_values, write_partition

# A batch's first shards are small, so that even a small batch keeps several workers busy. Later
# ones grow, so that a large batch doesn't make many files.
FIRST_SHARD_CELLS = 2**18
MOST_SHARD_CELLS = 2**21
# What is derived from a row has a least size, however short the row.
LEAST_ROW_CELLS = 128
# Rows share a partition when their lengths are within this ratio.
LENGTH_RATIO = 1.25
WRITERS = 2

Piece = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Added:
    batch: str | None
    """None if nothing was added."""
    added: list[str]
    skipped: list[str]
    """The ids of the sources that the lake held already."""
    rows: int
    version: int


@dataclass(frozen=True)
class NewShard:
    rows: Runs
    cells: int
    kind: str
    partition: Partition
    shared: dict[str, Any]

    @property
    def path(self) -> str:
        assert self.partition["group"] is not None
        return self.partition["group"]["path"]

    @property
    def key(self) -> str:
        return self.path.rpartition("/")[2]

    def entry(self, batch: str, order: list[int], hidden: Iterable[str] = ()) -> Shard:
        assert self.partition["group"] is not None
        return {
            "batch": batch,
            "order": order,
            "rows": self.rows,
            "hidden": sorted(hidden),
            "cells": self.cells,
            "kind": self.kind,
            "fingerprint": fingerprint(self.rows, self.partition["group"]["arrays"]),
        }


def write_shard(store: Store, spec: DatasetSpec, block: Block, kind: str) -> NewShard:
    block = conform(spec, block)
    runs = block.rows.to_runs()
    cells = len(block) * _row_cells(spec, block.arrays)
    partition = write_partition(store, spec, block, runs)
    return NewShard(runs, cells, kind, partition, shared_values(spec, block))


def _row_cells(spec: DatasetSpec, piece: Piece) -> int:
    widths = (prod(np.shape(piece[name])[1:]) for name in piece if name in spec.variables)
    return max([LEAST_ROW_CELLS, *widths])


@dataclass
class _Buffer:
    runs: Runs = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    cells: int = 0


class _ShardWriter:
    """Gathers rows of one kind until they fill a shard, and writes it while more are read."""

    def __init__(self, ledger: Ledger, spec: DatasetSpec, pool: ThreadPoolExecutor) -> None:
        self.ledger, self.spec, self.pool = ledger, spec, pool
        self.buffers: dict[str, _Buffer] = {}
        self.writes: list[Future[NewShard]] = []
        self.written_cells = 0

    def take(self, source: str, line: int, piece: Piece, alike: Hashable) -> int:
        """Returns the number of rows in the piece."""
        if undeclared := set(piece) - set(self.spec.variables):
            raise LakeError(f"{self.spec.name}: {sorted(undeclared)} are not declared.")
        by_row = [name for name in piece if not self.spec.is_shared(name)]
        rows, width = len(piece[by_row[0]]), _row_cells(self.spec, piece)
        length = max(prod(np.shape(piece[name])[1:]) for name in by_row)
        kind = f"{ceil(log(max(length, 1), LENGTH_RATIO))}/{alike}"
        start = 0
        while start < rows:
            buffer = self.buffers.setdefault(kind, _Buffer())
            room = min(MOST_SHARD_CELLS, max(FIRST_SHARD_CELLS, self.written_cells // 4))
            stop = min(rows, start + max(1, (room - buffer.cells) // width))
            buffer.runs.append([source, line + start, stop - start])
            # Copies, since a reader may fill its array again for the next piece.
            buffer.pieces.append({**piece} | {n: np.array(piece[n][start:stop]) for n in by_row})
            buffer.cells += (stop - start) * width
            if buffer.cells + width > room:
                self._write(kind)
            start = stop
        if sum(buffer.cells for buffer in self.buffers.values()) > 8 * MOST_SHARD_CELLS:
            self._write(max(self.buffers, key=lambda kind: self.buffers[kind].cells))
        return rows

    def finish(self) -> list[NewShard]:
        for kind in list(self.buffers):
            self._write(kind)
        return [write.result() for write in self.writes]

    def _write(self, kind: str) -> None:
        self.ledger.prepare_to_write()
        if len(self.writes) > WRITERS:
            self.writes[-WRITERS - 1].result()
        buffer = self.buffers.pop(kind)
        self.written_cells += buffer.cells
        self.writes.append(self.pool.submit(self._store, buffer, kind))

    def _store(self, buffer: _Buffer, kind: str) -> NewShard:
        arrays = {
            name: first if self.spec.is_shared(name) else stack([p[name] for p in buffer.pieces])
            for name, first in buffer.pieces[0].items()
        }
        block = Block(Rows.from_runs(buffer.runs), arrays)
        return write_shard(self.ledger.store, self.spec, block, kind)


def add_sources(
    ledger: Ledger,
    spec: DatasetSpec,
    sources: Iterable[Source],
    *,
    batch: str | None,
    replace: bool,
    retract: Collection[str],
    alike: Callable[[Piece], Hashable] | None,
    check: Callable[[Mapping[str, SourceRecord]], None] | None,
) -> Added:
    if batch is not None and not batch.strip():
        raise InputError("A batch's name cannot be empty.")
    root, state = spec.name, ledger.latest()
    _check_structure(state, spec)
    entries: dict[str, dict[str, Any]] = {}
    skipped = []
    with ThreadPoolExecutor(WRITERS) as pool:
        writer = _ShardWriter(ledger, spec, pool)
        try:
            for source in sources:
                if source.id in entries or (source.id in state[f"sources/{root}"] and not replace):
                    skipped.append(source.id)
                else:
                    entries[source.id] = _stream(source, writer, alike)
            written = writer.finish()
        except BaseException:
            pool.shutdown()
            done = [write.result() for write in writer.writes if not write.exception()]
            ledger.store.delete(key for shard in done for key in ledger.store.sizes(shard.path))
            raise

    outcome = Added(None, [], skipped, 0, state.version)

    def propose(state: State) -> Commit | None:
        nonlocal outcome
        held = state[f"sources/{root}"]
        if check is not None:
            check(contents.source_records(state, root))
        # Another writer may have brought some of the same sources meanwhile.
        late = set() if replace else {key for key in entries if key in held}
        new = [key for key in entries if key not in late]
        gone = {key for key in (*new, *retract) if key in held}
        if not new and not gone:
            outcome = Added(None, [], [*skipped, *sorted(late)], 0, state.version)
            return None
        name = batch or _batch_name(state, root, new)
        rows = sum(entries[key]["rows"] for key in new)
        outcome = Added(name, new, [*skipped, *sorted(late)], rows, state.version + 1)

        changes = contents.retracting(state, root, gone)
        changes[f"sources/{root}"] |= {key: entries[key] | {"batch": name} for key in new}
        for index, shard in enumerate(written):
            its_sources = {run[0] for run in shard.rows}
            if not its_sources <= late:
                entry = shard.entry(name, [outcome.version, index], its_sources & late)
                changes[f"shards/{root}"][shard.key] = entry
                changes.setdefault(f"partitions/{root}", {})[shard.key] = shard.partition
        if root not in state["datasets"]:
            shared = written[0].shared if written else {}
            variant = {"dataset": root, "root": root, "spec": spec.to_json(), "shared": shared}
            changes["variants"] = {root: variant}
            changes["datasets"] = {root: {"root": root, "choices": []}}
            changes["views"] = {root: root}
        summary = f"{counted(rows, spec.row)} of {counted(len(new), spec.source)} to batch {name}"
        inputs = {"files": [entries[key]["name"] for key in new], "replaced": sorted(gone)}
        oldest = min((creation_time(shard.path) for shard in written), default=float("inf"))
        return Commit("ingest", summary, changes, inputs, oldest)

    ledger.commit(propose)
    return outcome


def _stream(
    source: Source, writer: _ShardWriter, alike: Callable[[Piece], Hashable] | None
) -> dict[str, Any]:
    check_label_names(writer.spec, source.labels)
    rows = 0
    for piece in source.pieces:
        rows += writer.take(source.id, rows, piece, alike(piece) if alike else "")
    labels = {name: str(value) for name, value in source.labels.items() if value != ""}
    return {"name": source.name, "labels": labels, "attrs": dict(source.attrs), "rows": rows}


def check_label_names(spec: DatasetSpec, names: Iterable[str]) -> None:
    for name in names:
        if name in {"", "batch", "file", "line", spec.row, spec.source}:
            raise InputError(f"A label cannot be called {name!r}: the lake uses that name itself.")


def _check_structure(state: State, spec: DatasetSpec) -> None:
    stored = state["variants"].get(spec.name)
    if stored and DatasetSpec.from_json(stored["spec"]).structure() != spec.structure():
        raise LakeError(f"{spec.name}: the lake declares this dataset with other variables.")


def _batch_name(state: State, root: str, new: list[str]) -> str:
    """Corrected sources stay in their batch. New ones get the next free number."""
    held = state[f"sources/{root}"]
    former = {held[key]["batch"] if key in held else None for key in new}
    if len(former) == 1 and (name := former.pop()):
        return name
    taken = {entry["batch"] for entry in held.values()}
    return next(name for n in count(len(taken) + 1) if (name := f"batch-{n}") not in taken)
