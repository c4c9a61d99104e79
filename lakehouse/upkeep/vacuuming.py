"""Deletes the groups that no kept version names."""

from __future__ import annotations

import time
from dataclasses import dataclass
from datetime import timedelta

import orjson

from lakehouse import contents
from lakehouse.errors import InputError
from lakehouse.storage.groups import creation_time, is_group_path
from lakehouse.storage.ledger import Commit, Ledger
from lakehouse.storage.records import State


@dataclass(frozen=True)
class Vacuum:
    files: int
    bytes: int
    oldest_version: int
    """The oldest version that can still be read."""


def vacuum(ledger: Ledger, *, keep_versions: int | None, grace: timedelta, dry_run: bool) -> Vacuum:
    if grace < timedelta(0) or (keep_versions is not None and keep_versions < 1):
        raise InputError("The grace period cannot be negative, and one version at least is kept.")
    horizon = time.time() - grace.total_seconds()
    state = ledger.latest()
    oldest = state["settings"].get("oldest_version", 0)
    if keep_versions is not None:
        oldest = max(oldest, state.version + 1 - keep_versions)

    def propose(state: State) -> Commit:
        wanted = {"vacuumed_before": horizon, "oldest_version": oldest}
        settings = {key: max(val, state["settings"].get(key, 0)) for key, val in wanted.items()}
        return Commit(
            "vacuum", f"keeps versions from {oldest} on", {"settings": settings}, settings
        )

    # The horizon is recorded first. From then on no commit can name a group older than it, so
    # an old group that is unnamed now stays unnamed.
    if not dry_run:
        state = ledger.commit(propose)
    named = _named_groups(ledger, oldest, state.version)
    doomed = {
        key: size
        for key, size in ledger.store.sizes("data").items()
        if (group := "/".join(key.split("/")[:3])) not in named and _older(group, horizon)
    }
    if doomed and not dry_run:
        ledger.store.delete(doomed)
    return Vacuum(len(doomed), sum(doomed.values()), oldest)


def _named_groups(ledger: Ledger, oldest: int, latest: int) -> set[str]:
    first = ledger.at(oldest)
    tables = [(table, first[table]) for table in contents.group_tables(first)]
    named = {g["path"] for table in tables for g in contents.groups_in(*table).values()}
    for record in ledger.records(range(oldest + 1, latest + 1)):
        for table, changes in record.tables.items():
            named.update(
                g["path"] for g in contents.groups_in(table, orjson.loads(changes)).values()
            )
    return named


def _older(group: str, horizon: float) -> bool:
    return is_group_path(group) and creation_time(group) < horizon
