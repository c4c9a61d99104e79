"""Control charts: each descriptor, scan by scan and lot by lot, against the qualified lots."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pipelines.tape.decisions.lots.descriptors import DESCRIPTORS, Descriptor
from pipelines.tape.decisions.lots.measuring import Measurements
from pipelines.tape.decisions.lots.scatter import Scatter
from pipelines.tape.decisions.lots.selection import Lot
from pipelines.tape.decisions.lots.stretch import log_stretches

FEWEST_SCANS = 3
# Lots are assumed to scatter by a third of the tolerance, but by no more than this share.
_MOST_ASSUMED_SCATTER = 0.04
# To accept a lot, its scans must rule out a shift this many tolerances past what is allowed.
_GROSS_SHIFT = 2.0


@dataclass(frozen=True)
class Shift:
    """One descriptor of one lot beside the qualified lots.

    `change`, `drift` and `tolerance` are shares, and plain differences for skewness.
    """

    key: str
    name: str
    unit: str
    reference: float
    lot: float
    change: float
    tolerance: float
    limits: tuple[float, float]
    """The lot's mean may lie between these, in the descriptor's unit."""
    drift: float
    """From the start of a spool to its end."""
    moved: bool
    drifting: bool
    """The drift is beyond chance and the tolerance, and takes an end of the spool past a limit."""
    uncertain: bool
    """The scans are too few or scatter too much to rule out a gross shift."""
    reference_text: str
    lot_text: str
    change_text: str
    limit_text: str
    text: str


@dataclass(frozen=True)
class ChartedLot:
    name: str
    qualified: bool
    files: list[str]
    values: list[float]
    """One for each scan, in order along the spool."""
    trend: list[float]
    """The fitted line at each scan."""
    shift: Shift


@dataclass(frozen=True)
class ControlChart:
    key: str
    name: str
    unit: str
    centre: float
    lots: list[ChartedLot]


def control_charts(measured: Measurements, tolerances: dict[str, float]) -> dict[str, ControlChart]:
    """By descriptor. Needs FEWEST_SCANS qualified scans."""
    lots = measured.lots
    qualified = np.array([lot.qualified for lot in lots for _ in lot.scans])
    values = {key: np.log(measured.values[key]) for key in ("Ra", "Rz", "Rdq")}
    values["Rsk"] = measured.values["Rsk"]
    # A stretch has no unit. The qualified lots' correlation length gives it one.
    values["lateral_scale"] = np.log(measured.values["Ral"][qualified]).mean() + log_stretches(
        measured.spectra, qualified, measured.view.bands
    )
    return {
        each.key: _chart(each, lots, by_lot(values[each.key], lots), tolerances[each.key])
        for each in DESCRIPTORS
    }


def by_lot(values: np.ndarray, lots: list[Lot]) -> list[np.ndarray]:
    return np.split(values, np.cumsum([len(lot.scans) for lot in lots])[:-1])


def _chart(
    descriptor: Descriptor, lots: list[Lot], values: list[np.ndarray], tolerance: float
) -> ControlChart:
    reference = [scans for lot, scans in zip(lots, values, strict=True) if lot.qualified]
    assumed = descriptor.scaled(min(tolerance / 3, _MOST_ASSUMED_SCATTER))
    charted = []
    for lot, scans in zip(lots, values, strict=True):
        # Each lot is judged with the qualified ones alone, so other lots never change its verdict.
        scatter = Scatter.of(reference, [] if lot.qualified else [scans], assumed)
        along = lot.along()
        slope, certain = scatter.trend(scans, along)
        trend = scans.mean() + slope * (along - along.mean())
        shift = _shift(descriptor, scatter, trend, slope, certain, descriptor.scaled(tolerance))
        points, line = (descriptor.natural(each).tolist() for each in (scans, trend))
        files = [scan.name for scan in lot.scans]
        charted.append(ChartedLot(lot.name, lot.qualified, files, points, line, shift))
    centre = float(descriptor.natural(Scatter.of(reference, [], assumed).centre))
    return ControlChart(descriptor.key, descriptor.name, descriptor.unit, centre, charted)


def _shift(
    descriptor: Descriptor,
    scatter: Scatter,
    trend: np.ndarray,
    slope: float,
    slope_is_certain: bool,
    tolerance: float,
) -> Shift:
    mean, centre, scans = float(trend.mean()), scatter.centre, len(trend)
    difference, limit = mean - centre, max(tolerance, scatter.reach(scans))
    moved = abs(difference) > limit
    drifting = slope_is_certain and abs(slope) > tolerance and abs(trend - centre).max() > limit
    gross = max(tolerance, scatter.reach()) + _GROSS_SHIFT * tolerance
    uncertain = descriptor.essential and abs(difference) + scatter.margin(scans, 0.9) > gross
    # A shift this large is no ground for accepting just because the scans cannot prove it.
    uncertain |= abs(difference) > max(_GROSS_SHIFT * tolerance, scatter.reach())

    change_text = descriptor.change_text(difference)
    limit_text = f"{descriptor.change_text(-limit)} to {descriptor.change_text(limit)}"
    text = (
        f"{descriptor.name} is {descriptor.value_text(mean)} against "
        f"{descriptor.value_text(centre)} ({change_text}; the limits are {limit_text})"
    )
    word = descriptor.more if difference > 0 else descriptor.less
    text = f"The surface is {word}: {text}." if moved else f"The {text}."
    if drifting:
        text += f" It drifts by {descriptor.change_text(slope)} along the spool."
    return Shift(
        key=descriptor.key,
        name=descriptor.name,
        unit=descriptor.unit,
        reference=float(descriptor.natural(centre)),
        lot=float(descriptor.natural(mean)),
        change=descriptor.change(difference),
        tolerance=descriptor.change(tolerance),
        limits=(
            float(descriptor.natural(centre - limit)),
            float(descriptor.natural(centre + limit)),
        ),
        drift=descriptor.change(slope),
        moved=bool(moved),
        drifting=bool(drifting),
        uncertain=bool(uncertain and not moved),
        reference_text=descriptor.value_text(centre),
        lot_text=descriptor.value_text(mean),
        change_text=change_text,
        limit_text=limit_text,
        text=text,
    )
