"""What the reports up to a day say about each region's growth. Most signals are log ratios."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pipelines.outbreak.evidence import Evidence
from pipelines.outbreak.kernels import series
from pipelines.outbreak.kernels.series import FORTNIGHT, WEEK

FEW_CASES = 2.0
"""Added to a weekly count before its logarithm is taken."""
FEW_CASES_FOR_GROWTH = 10.0
"""Added to both counts of a growth ratio, so that 1 case after 3 isn't read as a collapse."""
SPANS = (1, 2, 4, 8)
"""Growth compares the last so many weeks with as many before them."""
SILENT_AFTER = 5 * WEEK
"""A region that has not reported for this long says nothing about the others."""
YEAR = 52 * WEEK


@dataclass(frozen=True)
class Signals:
    """Arrays (day, region), for the chosen days."""

    base: np.ndarray
    """Weekly cases over the last known fortnight."""
    record: np.ndarray
    """The highest `base` so far, or the regions' mean record rate if that is higher."""
    sustained: np.ndarray
    """The lowest weekly log growth over 2, 4 and 8 weeks, less their spread."""
    values: dict[str, np.ndarray]

    def matrix(self, names: list[str]) -> np.ndarray:
        return np.stack([self.values[name] for name in names], axis=2)


def read_signals(evidence: Evidence, days: np.ndarray) -> Signals:
    outbreak, anchor = evidence.outbreak, evidence.anchor[days]
    everyone = np.ones((len(outbreak.regions),) * 2, dtype=bool)
    neighbours = everyone if outbreak.neighbours is None else outbreak.neighbours
    current = evidence.staleness[days] <= SILENT_AFTER

    def at_rate_of(group: np.ndarray, cases: np.ndarray) -> np.ndarray:
        rates = np.where(current, cases * outbreak.to_rate, np.nan)
        return series.group_mean(rates, group) / outbreak.to_rate

    def national(cases: np.ndarray) -> np.ndarray:
        return np.nansum(np.where(current, cases, np.nan), axis=-1, keepdims=True)

    weeks = _recent_weeks(evidence.cases, anchor)
    base = weeks[:2].mean(axis=0)
    peak = np.fmax.accumulate(base)
    usual = series.on_days(series.running_mean(evidence.cases), anchor) * WEEK
    level, national_level = _against(base, usual), _against(national(base), national(usual))
    values = {"constant": np.ones(1)}
    for span in SPANS:
        values[f"national {span}"] = _typical_growth(np.where(current, weeks, np.nan), span)
        values[f"own {span}"] = _growth(weeks, span) - values[f"national {span}"]
    nearby = series.group_mean(np.where(current, weeks[:4], np.nan), neighbours)
    # A region counts from its first reports on: until then, that it will report is not known.
    nearby *= (anchor >= 0) @ neighbours.T.astype(float)
    values |= {
        "neighbours": _growth(nearby, 2) - values["national 2"],
        # A decline that has lasted tends to go on, whereas a rise exhausts itself.
        "national decline": np.minimum(values["national 4"], 0),
        "above usual": np.maximum(level, 0),
        "below peak": _against(base, peak).clip(-2, 0),
        "own level": level - national_level,
        "national level": national_level,
        "against all": _against(base, at_rate_of(everyone, base)),
        "against neighbours": _against(base, at_rate_of(neighbours, base)),
        "few cases": 1 / np.sqrt(1 + base),
    }
    paces = [(values[f"national {span}"] + values[f"own {span}"] / 2) / span for span in SPANS[1:]]
    daily = _seasons(evidence)
    for name, covariate in outbreak.covariates.items():
        daily[f"level of {name}"], daily[f"change of {name}"] = _anomalies(covariate)
    values |= {name: signal[days] for name, signal in daily.items()}
    return Signals(
        base,
        np.fmax(peak, at_rate_of(everyone, peak)),
        np.min(paces, axis=0) - np.ptp(paces, axis=0),
        {name: np.broadcast_to(np.nan_to_num(value), base.shape) for name, value in values.items()},
    )


def _recent_weeks(daily: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """(weeks ago, day, region). An unknown week is taken to be like the one after it."""
    weekly = series.trailing_mean(daily, WEEK) * WEEK
    weeks = [series.on_days(weekly, anchor)]
    for ago in range(1, 2 * max(SPANS)):
        week = series.on_days(weekly, anchor - ago * WEEK)
        weeks.append(np.where(np.isnan(week), weeks[-1], week))
    return np.array(weeks)


def _growth(weeks: np.ndarray, span: int) -> np.ndarray:
    recent, earlier = weeks[:span].sum(axis=0), weeks[span : 2 * span].sum(axis=0)
    return _against(recent, earlier, FEW_CASES_FOR_GROWTH).clip(-1.5, 1.5)


def _typical_growth(weeks: np.ndarray, span: int) -> np.ndarray:
    """The mean growth of the regions with cases enough to tell.

    The growth of the total would follow a flare-up in one large region.
    """
    cases = np.sqrt(weeks[:span].sum(axis=0) * weeks[span : 2 * span].sum(axis=0))
    weight = cases / (cases + 3 * FEW_CASES_FOR_GROWTH) + 1e-3
    total = np.nansum(weight * _growth(weeks, span), axis=1, keepdims=True)
    return series.ratio(total, np.nansum(weight, axis=1, keepdims=True))


def _against(cases: np.ndarray, other: np.ndarray, few: float = FEW_CASES) -> np.ndarray:
    return np.log((cases + few) / (other + few)).clip(-3, 3)


def _seasons(evidence: Evidence) -> dict[str, np.ndarray]:
    """How all regions together grew from this date on, in up to five earlier years."""
    # Days whose report came half a year late may have been unknown a year on: leave them out.
    wait = series.upcoming(evidence.reported) - np.arange(len(evidence.cases))[:, None]
    daily = np.where(wait < YEAR // 2, evidence.cases, np.nan)
    month = series.trailing_mean(daily, 4 * WEEK) * 4 * WEEK
    total = np.nansum(month, axis=1, keepdims=True)
    total[np.isnan(month).all(axis=1)] = np.nan
    signals = {}
    for weeks in (4, 9):
        later, now = series.shifted(total, weeks * WEEK), series.shifted(total, WEEK)
        change = _against(later, now, 2 * FEW_CASES_FOR_GROWTH).clip(-2, 2)
        years = np.array([series.shifted(change, -ago * YEAR) for ago in range(1, 6)])
        # The extra year of no change keeps one past year from passing for a season.
        signals[f"season {weeks}"] = np.nansum(years, axis=0) / (np.isfinite(years).sum(axis=0) + 1)
    return signals


def _anomalies(covariate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last fortnight against the region's past, and against four weeks earlier.

    Both are scaled by the spread so far, to about the size of a growth signal.
    """
    recent = series.carried_forward(series.trailing_mean(covariate, FORTNIGHT))
    anomaly = recent - series.running_mean(recent)
    variance = series.running_mean(anomaly**2)
    spread = np.sqrt(series.known_mean(variance, axis=1))[:, None]
    change = recent - series.shifted(recent, -4 * WEEK)
    level, change = (0.3 * series.ratio(value, spread).clip(-3, 3) for value in (anomaly, change))
    return level, change
