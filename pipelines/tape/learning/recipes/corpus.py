"""What a lake offers to learn from: an index of all its windows, and a sample of them in memory.

Everything is ordered by profile id, so nothing depends on batches, blocks or order of ingest.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lakehouse.cluster import map_tasks
from lakehouse.errors import InputError
from lakehouse.rows import WHOLE, Rows
from lakehouse.wording import counted, listed
from pipelines.tape.learning.methods.sampling import Sampling
from pipelines.tape.learning.methods.splits import evenly

if TYPE_CHECKING:
    from lakehouse import Lake
    from lakehouse.reading.references import BlockRef

UNLABELLED = -1
MOST_STRETCHES = 6
LINES_WORTH_KEEPING = 7
"""In a sample, more scans say more than further lines of the same scans."""
SAMPLED_HEIGHTS = 8_000_000

DescribeProfiles = Callable[[np.ndarray, np.ndarray], Any]
"""Takes padded heights and their spacings."""


@dataclass(frozen=True)
class Piece:
    """Some windows of one block. It travels to a worker, and loads them there."""

    block: BlockRef
    sampling: Sampling
    rows: np.ndarray
    starts: np.ndarray

    def windows(self, describe: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
        wanted, rows = np.unique(self.rows, return_inverse=True)
        return describe(self.sampling.cut(*load_profiles(self.block, wanted), rows, self.starts))

    def profiles(self, describe: DescribeProfiles) -> Any:
        heights, _, spacings = load_profiles(self.block, self.rows)
        return describe(heights, spacings)


def load_profiles(
    block: BlockRef, rows: np.ndarray | slice | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    heights, lengths, spacings = (block.read(n, rows) for n in ("height", "length", "spacing"))
    return np.ascontiguousarray(heights), lengths.astype(np.int64), spacings


@dataclass(frozen=True)
class Corpus:
    """The arrays have one entry for each window."""

    blocks: list[BlockRef]
    sampling: Sampling
    tapes: list[str]
    block: np.ndarray
    row: np.ndarray
    start: np.ndarray
    profile: np.ndarray
    scan: np.ndarray
    group: np.ndarray
    """What is held out as a whole: a scan, or a stretch of a tape's only scan."""
    label: np.ndarray
    dic: np.ndarray
    """The simulated final DIC of the window's profile, or NaN."""
    lone: list[int]
    """The tapes of which there is only one stretch of one scan. Without labels, the lake is 0."""
    notes: list[str]

    def __len__(self) -> int:
        return len(self.row)

    def sample(self, most: int) -> np.ndarray:
        """At most that many windows: an equal share for each tape, spread over its scans."""
        most = min(most, SAMPLED_HEIGHTS // self.sampling.samples)
        if len(self) <= most:
            return np.arange(len(self))
        chosen = []
        tapes = _members(self.label)
        for windows, quota in zip(tapes, _shares(tapes, most), strict=True):
            groups = [windows[each] for each in _members(self.group[windows])]
            usual = min(LINES_WORTH_KEEPING, len(windows) / len(groups))
            groups = [groups[i] for i in evenly(len(groups), max(3, round(quota / usual)))]
            for lines, count in zip(groups, _shares(groups, quota), strict=True):
                chosen.append(lines[evenly(len(lines), count)])
        return np.sort(np.concatenate(chosen))

    def once_per_profile(self, windows: np.ndarray) -> np.ndarray:
        """Positions within `windows` of the first window of each profile with a simulated DIC."""
        first = np.unique(self.profile[windows], return_index=True)[1]
        return first[np.isfinite(self.dic[windows[first]])]

    def pieces(self, windows: np.ndarray) -> tuple[list[Piece], np.ndarray]:
        """The work of loading these windows, and their positions in the order it gives them."""
        runs = sorted(_members(self.block[windows]), key=lambda run: run[0])
        pieces = [
            Piece(self.blocks[self.block[at[0]]], self.sampling, self.row[at], self.start[at])
            for at in (windows[run] for run in runs)
        ]
        return pieces, np.concatenate(runs)

    def gather(self, windows: np.ndarray, load: Callable[[Piece], np.ndarray]) -> np.ndarray:
        """In memory, what `load` makes of these windows on the workers."""
        pieces, order = self.pieces(windows)
        return np.concatenate(map_tasks(load, pieces))[np.argsort(order)]


def index_lake(lake: Lake, preparation: str, process: str) -> Corpus:
    """Reads lengths, spacings and final DIC, but no heights."""
    blocks = lake.blocks("profiles", preparation=preparation)
    if not blocks:
        raise InputError(f"{lake.location}: no profiles to learn from. Run `tapelake ingest`.")
    rows = Rows.concatenate([block.rows for block in blocks])
    scan_ids, scan = np.unique(rows.source.astype(str), return_inverse=True)
    order = np.lexsort((rows.part, rows.line, scan))
    rows, scan = rows[order], scan[order]
    block = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))[order]
    row = np.concatenate([np.arange(len(each)) for each in blocks])[order]
    lengths, spacings = np.concatenate(map_tasks(_extents, blocks), axis=1)[:, order]

    sources = lake.sources()
    names = np.array([sources[key].labels.get("tape", "") for key in scan_ids], dtype=object)
    sampling = _choose_sampling(lengths, spacings, scan, names, (rows.part == WHOLE).all())
    available = sampling.available(lengths, spacings)
    counts = np.where(sampling.too_coarse(spacings), 0, available // sampling.samples)
    profile, start = sampling.place(available, counts)

    tapes = sorted(set(names[scan[profile]]) - {""})
    numbers = {name: number for number, name in enumerate(tapes)}
    label = np.array([numbers.get(name, UNLABELLED) for name in names])[scan[profile]]
    notes = []
    if left_out := int((counts == 0).sum()):
        files = listed(sorted(sources[key].name for key in set(rows.source[counts == 0])), 3)
        notes.append(
            f"Left out {counted(left_out, 'profile')}, shorter than "
            f"{sampling.samples * sampling.spacing:.0f} µm or coarser than "
            f"{sampling.spacing:.4g} µm, of {files}."
        )
    along = np.c_[rows.part[profile], np.arange(len(profile)) - np.searchsorted(profile, profile)]
    group, lone = _groups(scan[profile], rows.line[profile], along, label, tapes, notes)

    simulated: dict[str, float] = {}
    contact = lake.blocks("contact", preparation=preparation, process=process)
    for each, values in zip(contact, map_tasks(_final_dic, contact), strict=True):
        simulated.update(zip(each.rows.ids(), values.tolist(), strict=True))
    dic = np.array([simulated.get(key, np.nan) for key in rows.ids()])[profile]
    where = block[profile], row[profile], start, profile, scan[profile]
    return Corpus(blocks, sampling, tapes, *where, group, label, dic, lone, notes)


def _extents(block: BlockRef) -> np.ndarray:
    return np.stack([block.read("length"), block.read("spacing")])


def _final_dic(block: BlockRef) -> np.ndarray:
    return block.read("dic")[:, -1].astype(np.float64)


def _choose_sampling(
    lengths: np.ndarray, spacings: np.ndarray, scan: np.ndarray, names: np.ndarray, may_cut: bool
) -> Sampling:
    # A scan is represented by its line of median length. Labelled scans decide, if there are any.
    typical = np.array([at[np.argsort(lengths[at])[len(at) // 2]] for at in _members(scan)])
    deciding = names != "" if (names != "").any() else np.ones(len(names), dtype=bool)
    chosen = typical[deciding]
    return Sampling.choose(lengths[chosen], spacings[chosen], names[deciding], may_cut)


def _groups(
    scan: np.ndarray,
    line: np.ndarray,
    along: np.ndarray,
    label: np.ndarray,
    tapes: list[str],
    notes: list[str],
) -> tuple[np.ndarray, list[int]]:
    """Scans; but a tape's only scan is split, along its profiles if it can be, else across.

    Also returns the tapes whose only scan could not be split along.
    """
    group, lone = scan * MOST_STRETCHES, []
    ways: dict[str, list[str]] = {"along": [], "across": [], "not": []}
    for windows in _members(label):
        number = label[windows[0]]
        if np.ptp(scan[windows]) or (tapes and number == UNLABELLED):
            continue
        way, place = "along", np.unique(along[windows], axis=0, return_inverse=True)[1].ravel()
        if not place.any():
            way, place = "across", np.unique(line[windows], return_inverse=True)[1]
            lone.append(max(int(number), 0))
        places = place.max() + 1
        group[windows] += place * min(places, MOST_STRETCHES if way == "along" else 3) // places
        ways[way if places > 1 else "not"].append(tapes[number] if tapes else "(no label)")
    remarks = {
        "along": "it was split into separate stretches, which may differ less than two scans do",
        "across": "it was split into runs of neighbouring lines, which flatters the scores",
        "not": "its one profile is learnt, but cannot be tested",
    }
    notes += [f"A single scan of {listed(ways[way])}: {remarks[way]}." for way in ways if ways[way]]
    return group, lone


def _members(values: np.ndarray) -> list[np.ndarray]:
    """For each distinct value in order, where it occurs."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(values[order])) + 1)


def _shares(members: list[np.ndarray], total: int) -> list[int]:
    """Equal shares of a total, but no more than each holds, and at least one."""
    shares = [0] * len(members)
    for served, index in enumerate(np.argsort(list(map(len, members)), kind="stable")):
        shares[index] = min(len(members[index]), max(1, total // (len(members) - served)))
        total -= shares[index]
    return shares
