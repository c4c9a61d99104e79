"""Control charts: each descriptor, scan by scan and lot by lot, against the qualified lots."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np

from pipelines.tape.decisions.lots.descriptors import (
    DESCRIPTORS,
    LATERAL_SCALE,
    ROUGHNESS,
    SLOPE,
    Descriptor,
)
from pipelines.tape.decisions.lots.lateral import LIFT, SHAPE_ALONE, stretch_signs, weigh_signs
from pipelines.tape.decisions.lots.measuring import Measurements
from pipelines.tape.decisions.lots.scatter import Scatter
from pipelines.tape.decisions.lots.selection import Lot

FEWEST_SCANS = 3
# Lots are assumed to scatter by a third of the tolerance, but by no more than this share.
_MOST_ASSUMED_SCATTER = 0.04
# In tolerances: 21 % and 30 % by default. A lot is not accepted if it seems to have moved by the
# first, or if its scans cannot rule out the second.
_LARGE_SHIFT, _GROSS_SHIFT = 2.0, 2.75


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
    charts = {}
    for each in DESCRIPTORS:
        tolerance = tolerances[each.key]
        if each is LATERAL_SCALE:
            lots = _chart_lateral_scale(measured, tolerance)
        else:
            lots = _chart_parameter(each, measured, tolerance)
        centre = next(lot.shift.reference for lot in lots if lot.qualified)
        charts[each.key] = ControlChart(each.key, each.name, each.unit, centre, lots)
    return charts


def by_lot(values: np.ndarray, lots: list[Lot]) -> list[np.ndarray]:
    return np.split(values, np.cumsum([len(lot.scans) for lot in lots])[:-1])


def _comparisons(
    values: np.ndarray, lots: list[Lot]
) -> Iterator[tuple[Lot, np.ndarray, list[np.ndarray]]]:
    """Each lot, its scans and the qualified lots' scans. Other lots have no say in its limits."""
    grouped = list(zip(lots, by_lot(values, lots), strict=True))
    reference = [scans for lot, scans in grouped if lot.qualified]
    return ((lot, scans, reference) for lot, scans in grouped)


def _assumed_scatter(descriptor: Descriptor, tolerance: float) -> float:
    return descriptor.scaled(min(tolerance / 3, _MOST_ASSUMED_SCATTER))


def _chart_parameter(
    descriptor: Descriptor, measured: Measurements, tolerance: float
) -> list[ChartedLot]:
    values, assumed = measured.values[descriptor.key], _assumed_scatter(descriptor, tolerance)
    scaled, charted = np.log(values) if descriptor.relative else values, []
    for lot, scans, reference in _comparisons(scaled, measured.lots):
        scatter = Scatter.of(reference, [] if lot.qualified else [scans], assumed)
        charted.append(_chart_lot(descriptor, lot, scans, scatter, tolerance))
    return charted


def _chart_lateral_scale(measured: Measurements, tolerance: float) -> list[ChartedLot]:
    qualified = np.array([lot.qualified for lot in measured.lots for _ in lot.scans])
    signs, response = stretch_signs(measured, qualified)
    # A stretch has no unit. The qualified lots' correlation length gives it one.
    length = np.log(measured.values["Ral"][qualified]).mean()
    assumed = _assumed_scatter(LATERAL_SCALE, tolerance)
    # A rougher lot is steeper without being finer, also if its own tolerances let that pass.
    heights = [_chart_parameter(each, measured, tolerance) for each in (ROUGHNESS, SLOPE)]
    charted = []
    for index, (lot, scans, reference) in enumerate(_comparisons(signs, measured.lots)):
        others = [] if lot.qualified else [scans]
        weights, lift, fitted = SHAPE_ALONE, 0.0, 0
        if not any(each[index].shift.moved or each[index].shift.drifting for each in heights):
            lift = sqrt(Scatter.of([each[:, 1] for each in reference], [], assumed).between)
            weights, fitted = weigh_signs(reference, others, response, lift), len(response) - 1
        own, *theirs = (length + each @ weights for each in (scans, *reference))
        between = hypot(assumed, lift * (weights @ LIFT))
        scatter = Scatter.of(theirs, [own] if others else [], between, fitted)
        charted.append(_chart_lot(LATERAL_SCALE, lot, own, scatter, tolerance))
    return charted


def _chart_lot(
    descriptor: Descriptor, lot: Lot, scans: np.ndarray, scatter: Scatter, tolerance: float
) -> ChartedLot:
    along = lot.along()
    slope, certain = scatter.trend(scans, along)
    trend = scans.mean() + slope * (along - along.mean())
    shift = _shift(descriptor, scatter, trend, slope, certain, descriptor.scaled(tolerance))
    points, line = (descriptor.natural(each).tolist() for each in (scans, trend))
    files = [scan.name for scan in lot.scans]
    return ChartedLot(lot.name, lot.qualified, files, points, line, shift)


def _shift(
    descriptor: Descriptor,
    scatter: Scatter,
    trend: np.ndarray,
    slope: float,
    slope_is_certain: bool,
    tolerance: float,
) -> Shift:
    mean, centre, scans = float(trend.mean()), scatter.centre, len(trend)
    difference, limit = mean - centre, max(tolerance, scatter.reach(descriptor.risk, scans))
    moved = abs(difference) > limit
    drifting = slope_is_certain and abs(slope) > tolerance and abs(trend - centre).max() > limit
    gross = max(_GROSS_SHIFT * tolerance, scatter.reach(descriptor.risk) + tolerance)
    uncertain = descriptor.essential and abs(difference) + scatter.margin(scans, 0.8) > gross
    # A shift this large is no ground for accepting just because the scans cannot prove it.
    uncertain |= abs(difference) > max(_LARGE_SHIFT * tolerance, scatter.reach(descriptor.risk))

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
