"""One typical profile for each group of a report."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from catalog.preparation import Preparation
from lakehouse.cluster import map_tasks
from pipelines.tape.report.survey import Groups
from pipelines.tape.surface.preparation import prepare

if TYPE_CHECKING:
    from lakehouse import Lake
    from lakehouse.reading.references import BlockRef

CANDIDATES = 5
"""Scans of a group that each offer one line."""
LONGEST = 16_384


@dataclass(frozen=True)
class Example:
    """A prepared profile in µm, cut short if it is very long."""

    height: np.ndarray
    spacing: float
    scan: str
    line: int


def typical_profiles(lake: Lake, groups: Groups, preparation: Preparation) -> dict[str, Example]:
    """Of a few lines from across each drawn group, the one of middling RMS height.

    They are prepared here, so that a lake has something to show before its first run.
    """
    members = defaultdict(list)
    for scan, code in groups.of_scan.items():
        members[code].append(scan)
    chosen = [scan for code in groups.drawn for scan in _spread(members[code], CANDIDATES)]
    offered = defaultdict(list)
    for found in map_tasks(partial(_offer, preparation), lake.blocks("scans", scan=chosen)):
        for example in found:
            offered[groups.of_scan[example.scan]].append(example)
    return {
        groups.names[code]: sorted(examples, key=lambda e: e.height.std())[len(examples) // 2]
        for code, examples in sorted(offered.items())
    }


def _spread(items: list[str], count: int) -> list[str]:
    return items[:: -(-len(items) // count)]


def _offer(preparation: Preparation, block: BlockRef) -> list[Example]:
    """For each scan in the block, the first of three lines that preparation keeps."""
    rows = block.rows
    _, starts, counts = np.unique(rows.source, return_index=True, return_counts=True)
    tried = np.unique(starts[:, None] + counts[:, None] * np.array([1, 2, 3]) // 4)
    tried = tried[tried < len(rows)]
    heights, spacings, lengths = (block.read(n, tried) for n in ("height", "spacing", "length"))
    lines = prepare(heights, spacings, preparation, lengths=lengths)
    examples: dict[str, Example] = {}
    for index, row in enumerate(tried[lines.row]):
        if (scan := rows.source[row]) not in examples:
            height = lines.height[index, : min(lines.length[index], LONGEST)].copy()
            examples[scan] = Example(height, float(lines.spacing[index]), scan, int(rows.line[row]))
    return list(examples.values())
