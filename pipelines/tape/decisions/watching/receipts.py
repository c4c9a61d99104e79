"""What has been dealt with, kept in the lake so that a restart goes on where the last run ended.

A receipt is an empty file whose name says it all. So it is there whole or not at all, and one
listing reads them all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipelines.tape.decisions.watching.arrivals import Stamp

if TYPE_CHECKING:
    from lakehouse.storage.stores import Store

FOLDER = "watch"
TAKEN, REPORTED = "taken", "reported"


class Receipt(NamedTuple):
    place: str
    """A hash of the path within the watched folder, so that the folder can be moved."""
    scan: str
    size: str
    stamp: str
    """A hash. While it matches, the file need not be read to know that it is the same."""
    outcome: str
    """TAKEN before the commit, REPORTED after the report, or a hash of the options that failed."""


class Receipts:
    def __init__(self, store: Store, folder: Path, options: object) -> None:
        self._store, self._folder = store, folder
        self.refused = _digest(options)
        self._by_place: dict[str, set[Receipt]] = defaultdict(set)
        names = (name.split("-") for name in store.names(FOLDER))
        self._remember(Receipt(*parts) for parts in names if len(parts) == len(Receipt._fields))

    def make(self, path: Path, stamp: Stamp, scan: str, outcome: str) -> Receipt:
        return Receipt(self._place(path), scan, str(stamp.size), self._stamp(stamp), outcome)

    def of(self, path: Path) -> set[Receipt]:
        return self._by_place.get(self._place(path), set())

    def closed(self, path: Path) -> list[Receipt]:
        """Those of its reports. A refusal counts only while the options are the same."""
        return [each for each in self.of(path) if each.outcome in (REPORTED, self.refused)]

    def is_done(self, path: Path, stamp: Stamp) -> bool:
        return self._stamp(stamp) in {each.stamp for each in self.closed(path)}

    def write(self, receipts: Iterable[Receipt]) -> None:
        receipts = list(receipts)
        self._store.put_all({f"{FOLDER}/{'-'.join(each)}": b"" for each in receipts})
        self._remember(receipts)

    def _remember(self, receipts: Iterable[Receipt]) -> None:
        for receipt in receipts:
            self._by_place[receipt.place].add(receipt)

    def _place(self, path: Path) -> str:
        return _digest(path.relative_to(self._folder).as_posix())

    def _stamp(self, stamp: Stamp) -> str:
        return _digest((str(self._folder), *stamp))


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]
