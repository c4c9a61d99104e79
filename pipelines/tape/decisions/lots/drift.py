"""Drift along spools and across all the lots of a tape."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from catalog.preparation import Preparation
from lakehouse import Lake
from lakehouse.cluster import Progress
from lakehouse.errors import InputError
from lakehouse.wording import counted
from pipelines.tape.decisions.lots.charts import FEWEST_SCANS, ControlChart, control_charts
from pipelines.tape.decisions.lots.descriptors import DEFAULT_TOLERANCE, Tolerance, tolerances
from pipelines.tape.decisions.lots.measuring import measure_lots
from pipelines.tape.decisions.lots.selection import select_lots
from pipelines.tape.decisions.lots.verdicts import Verdict, judge
from pipelines.tape.wiring import NameOrFile, resolve_preparation


@dataclass(frozen=True)
class LotStanding:
    name: str
    qualified: bool
    scans: int
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Drift:
    tape: str
    lots: list[LotStanding]
    """In the order of ingest, as in each chart."""
    charts: dict[str, ControlChart]
    notes: list[str]
    version: int


def drift(
    lake: Lake,
    against: str | Iterable[str],
    *,
    tape: str | None = None,
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    preparation: NameOrFile | Preparation = None,
    progress: Progress | None = None,
) -> Drift:
    """Control charts of every lot of the tape that the batches in `against` hold."""
    lake, shares = lake.at(), tolerances(tolerance)
    selection = select_lots(lake, against, None, tape)
    recipe = resolve_preparation(lake, preparation)
    measured = measure_lots(lake, selection.lots, recipe, None, progress)
    reference_scans = sum(len(lot.scans) for lot in measured.lots if lot.qualified)
    if reference_scans < FEWEST_SCANS:
        raise InputError(
            f"The qualified lots have {counted(reference_scans, 'usable scan')}, and a control "
            f"chart needs {FEWEST_SCANS}. Name more batches with --against."
        )
    charts = control_charts(measured, shares)
    lots = []
    for index, lot in enumerate(measured.lots):
        shifts = [chart.lots[index].shift for chart in charts.values()]
        verdict, reason = judge(shifts, len(lot.scans), reference_scans)
        lots.append(LotStanding(lot.name, lot.qualified, len(lot.scans), verdict, reason))
    return Drift(selection.tape, lots, charts, [*selection.notes, *measured.notes], lake.version)
