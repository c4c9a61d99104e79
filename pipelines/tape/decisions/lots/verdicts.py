"""From a lot's shifts to a verdict, in one sentence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from lakehouse.wording import counted
from pipelines.tape.decisions.lots.charts import FEWEST_SCANS, Shift

Verdict = Literal["accept", "reject", "too little data"]


def judge(shifts: Sequence[Shift], scans: int, reference_scans: int) -> tuple[Verdict, str]:
    """The verdict, and the reason for it."""
    for whose, count in (("the lot has", scans), ("the qualified lots have", reference_scans)):
        if count < FEWEST_SCANS:
            return "too little data", (
                f"{whose} {counted(count, 'usable scan')}, and at least {FEWEST_SCANS} are needed "
                "(lines of one scan count as one)"
            )
    moved = [f"{shift.name} {shift.change_text}" for shift in shifts if shift.moved]
    if drifting := [shift.name for shift in shifts if shift.drifting]:
        moved.append(f"drift along the spool in {', '.join(drifting)}")
    if moved:
        return "reject", "; ".join(moved)
    if uncertain := [shift.name for shift in shifts if shift.uncertain]:
        return "too little data", (
            f"the scans scatter too much to rule out a large shift in {' and '.join(uncertain)}; "
            "scan more places"
        )
    return "accept", "no descriptor moved beyond the tolerance and the qualified lots' scatter"
