"""Rows in memory: what goes into a lake, and what a stage takes and returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lakehouse.rows import Rows


@dataclass(frozen=True)
class Block:
    """Some rows of one dataset, as plain arrays named after its variables.

    Rows shorter than the block's longest are padded with NaN, also in ragged variables.
    """

    rows: Rows
    arrays: Mapping[str, np.ndarray]
    set_aside: Mapping[str, str] = field(default_factory=dict)
    """For each row that was left out of this block, its id and the reason."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]


@dataclass(frozen=True)
class Source:
    """One thing that is added to a lake, and retracted from it, as a whole: usually a file."""

    id: str
    """Hexadecimal digits of a hash of its content. A lake holds each id once."""
    name: str
    """What users call it, such as its path. Read back as the coordinate `file`."""
    pieces: Iterable[Mapping[str, np.ndarray]]
    """Its rows in order, as arrays by variable. A generator keeps a large source out of memory."""
    labels: Mapping[str, str] = field(default_factory=dict)
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """Small JSON facts for the ledger. They are read after `pieces` is exhausted."""
