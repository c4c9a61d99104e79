"""Pairs the valleys of a profile with its summits.

The turning points stand between two infinite walls, with the valleys negated, so that a larger
value is always a more extreme one. Two neighbours are a pair when each is enclosed by the next
turning point of its own kind, and removing them leaves all other pairs as they were.

Which way a rough profile turns next cannot be predicted, so the loops avoid branches: they always
write, and only advance by a condition. Unsigned indices spare numba's test for negative ones.
"""

import numpy as np
from numpy import uint64 as unsigned

from pipelines.common.compiled import REASSOCIATE, kernel


@kernel
def pair_rows(
    rows: np.ndarray, lengths: np.ndarray, births: np.ndarray, deaths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Writes all rows' pairs end to end. Returns each row's count of pairs, mean and RMS.

    A row with a gap has no pairs, and its RMS is not finite.
    """
    counts = np.zeros(len(rows), np.int64)
    means, spreads = np.full(len(rows), np.nan), np.full(len(rows), np.nan)
    turns, marks = np.empty(rows.shape[1] + 3), np.empty(rows.shape[1] + 3, np.uint8)
    written = 0
    for index in range(len(rows)):
        profile = rows[index, : lengths[index]]
        if len(profile):
            means[index], spreads[index] = _mean_and_rms(profile)
        if np.isfinite(spreads[index]):
            count = _turning_points(profile, marks, turns)
            counts[index] = _pair_all(turns[:count], marks, births[written:], deaths[written:])
            written += counts[index]
    return counts, means, spreads


@kernel(fastmath=REASSOCIATE)
def _mean_and_rms(profile: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for sample in range(len(profile)):
        total += profile[sample]
    mean = total / len(profile)
    for sample in range(len(profile)):
        squares += (profile[sample] - mean) ** 2
    return mean, np.sqrt(squares / len(profile))


@kernel
def _turning_points(profile: np.ndarray, marks: np.ndarray, turns: np.ndarray) -> int:
    """Wall, valley, summit, ..., valley, wall.

    A tie counts as a rise. That makes a ledge on a slope a pair without lifetime, which is dropped.
    """
    last = len(profile) - 1
    here, following, inner = profile[1:], profile[2:], marks[1:]
    for sample in range(last - 1):
        inner[sample] = (here[sample] < profile[sample]) != (following[sample] < here[sample])
    marks[last] = last and profile[last] < profile[last - 1]
    marks[0] = not (last and profile[1] < profile[0])
    turns[0], count = np.inf, 1
    for sample in range(len(profile)):
        turns[unsigned(count)] = profile[sample]
        count += np.int64(marks[sample])
    turns[count] = np.inf
    for valley in range((count + 1) // 2):
        turns[2 * valley + 1] = -turns[2 * valley + 1]
    return count + 1


@kernel
def _pair_all(turns: np.ndarray, marks: np.ndarray, births: np.ndarray, deaths: np.ndarray) -> int:
    count, found = len(turns), 0
    while count > 3:
        left, found = _sweep(turns[:count], marks, births, deaths, found)
        # A sweep takes two thirds of a rough profile, but only one pair of a spiral.
        if 8 * left > 7 * count:
            return _pair_by_stack(turns[:left], births, deaths, found)
        count = left
    return found


@kernel
def _sweep(
    turns: np.ndarray, marks: np.ndarray, births: np.ndarray, deaths: np.ndarray, found: int
) -> tuple[int, int]:
    """Removes every enclosed pair at once. Returns the turning points left and the pairs found."""
    count = len(turns)
    first, second, after, opens = turns[1:], turns[2:], turns[3:], marks[1:]
    for at in range(count - 3):
        opens[at] = _encloses(turns[at], first[at], second[at], after[at])
    marks[0] = marks[count - 2] = marks[count - 1] = False
    # A summit is in at most one pair, with the valley before or after it.
    for summit in range(1, count // 2):
        at = unsigned(2 * summit)
        before = at - unsigned(1)
        birth, death = -turns[before + unsigned(2) * marks[at]], turns[at]
        births[unsigned(found)], deaths[unsigned(found)] = birth, death
        found += np.int64(marks[before] | marks[at]) & np.int64(birth < death)
    for at in range(count - 1):
        marks[at] = 1 - (marks[at] | marks[at + 1])
    left = 1
    for at in range(count - 1):
        turns[unsigned(left)] = first[at]
        left += np.int64(marks[at])
    return left, found


@kernel
def _pair_by_stack(turns: np.ndarray, births: np.ndarray, deaths: np.ndarray, found: int) -> int:
    """Linear in time for any profile. The stack grows over the turning points already read."""
    top = 0
    for at in range(1, len(turns)):
        turn = turns[at]
        while top >= 2 and _encloses(turns[top - 2], turns[top - 1], turns[top], turn):
            valley, summit = (top, top - 1) if top % 2 else (top - 1, top)
            births[found], deaths[found] = -turns[valley], turns[summit]
            found, top = found + (births[found] < deaths[found]), top - 2
        top += 1
        turns[top] = turn
    return found


@kernel(inline="always")
def _encloses(before: float, first: float, second: float, after: float) -> bool:
    # Strict on one side only, so that two pairs never claim the same turning point.
    return (before >= second) & (after > first)
