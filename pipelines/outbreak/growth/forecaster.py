"""Forecasts each coming week as a multiple of the last known fortnight.

The logarithm of that multiple is linear in the signals. Three members are averaged: fixed
coefficients, which work from the first reports on, and two corrections to them that are refitted
to this outbreak at every report.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pipelines.outbreak.evidence import Evidence
from pipelines.outbreak.growth.signals import FEW_CASES, Signals, read_signals
from pipelines.outbreak.kernels import series
from pipelines.outbreak.kernels.ridge import moments_by_step, running_ridge
from pipelines.outbreak.kernels.series import FORTNIGHT, HORIZONS, WEEK

LEADS = 12
"""Weeks past the last report: eight, and four more for an origin whose last report is old."""

PRIOR = {
    "constant": (0.0, -0.08),
    "own 1": (0.15, 0.2),
    "own 2": (-0.02, 0.2),
    "own 4": (0.18, 0.22),
    "national 1": (0.43, 0.69),
    "national 2": (0.32, 0.7),
    "national 8": (-0.01, -0.21),
    "national decline": (0.15, 1.02),
    "neighbours": (0.0, 0.19),
    "above usual": (-0.01, -0.14),
    "against all": (-0.03, -0.16),
    "below peak": (-0.02, -0.12),
}
"""Coefficients for the first and the eighth week. `benchmarks.outbreak_prior` fits them."""
PRIOR_LIMIT = 1.5
"""The highest log growth that they may forecast."""


@dataclass(frozen=True)
class Correction:
    half_life: float
    """Days after which a label counts half."""
    penalty: float
    signals: tuple[str, ...] = ()
    """Empty: all of them."""


CORRECTIONS = (
    # What this wave is doing now.
    Correction(
        30, 1.0, ("constant", "own 1", "own 2", "own 4", "national 1", "national 2", "against all")
    ),
    # How this disease behaves in these places: its seasons, covariates and earlier waves.
    Correction(365, 2.0),
)


def forecast_growth(evidence: Evidence) -> np.ndarray:
    """(origin, region, horizon): cases, for every day of the grid as an origin."""
    days = np.flatnonzero(evidence.reported.any(axis=1))
    signals = read_signals(evidence, days)
    base = signals.base + FEW_CASES
    record = np.log((signals.record + FEW_CASES) / base)
    priors = signals.matrix(list(PRIOR)) @ by_lead(np.array(list(PRIOR.values())))
    weekly = np.empty_like(priors)
    for lead in range(LEADS):
        prior = priors[:, :, lead]
        cautious = saturate(prior, PRIOR_LIMIT)
        # A fit to a rise knows no end to it, so a new record needs growth that is steady. The
        # middle of this week lies `lead` + 1.5 weeks after the middle of the base fortnight.
        ceiling = np.max([record, cautious, saturate(signals.sustained * (lead + 1.5), 1.5)], 0)
        corrected = [
            np.minimum(saturate(prior + correction, 3.0), ceiling)
            for correction in _corrections(evidence, signals, days, lead, prior)
        ]
        weekly[:, :, lead] = base * np.exp(np.mean([cautious, *corrected], axis=0)) - FEW_CASES
    last_report = np.searchsorted(days, np.arange(len(evidence.anchor)), side="right") - 1
    fortnights = _fortnights(weekly.clip(0)[last_report], evidence.staleness)
    return np.where(evidence.anchor[:, :, None] >= 0, fortnights, np.nan)


def by_lead(coefficients: np.ndarray) -> np.ndarray:
    """(signal, lead): from the first week's coefficient to the eighth's, levelling off."""
    first, eighth = coefficients.T
    progress = -np.expm1(-np.arange(LEADS) / 6)
    return first[:, None] + np.outer(eighth - first, progress / progress[7])


def saturate(growth: np.ndarray, limit: float) -> np.ndarray:
    """Bends a rise towards `limit`: an error in the exponent costs far more upwards."""
    return np.where(growth > 0, limit * np.tanh(growth / limit), growth)


def _corrections(
    evidence: Evidence, signals: Signals, days: np.ndarray, lead: int, prior: np.ndarray
) -> list[np.ndarray]:
    """What each refitted member adds to the prior's log growth for that week, (day, region)."""
    ahead, base = (lead + 1) * WEEK, signals.base + FEW_CASES
    week = series.trailing(evidence.cases, WEEK).sum(axis=2)
    outcome = series.shifted(week, ahead)[days]
    miss = (np.log((outcome + FEW_CASES) / base) - prior).clip(-3, 3)
    step = np.searchsorted(days, evidence.usable_from(days, ahead))
    rows = evidence.reported[days] & np.isfinite(miss) & (step < len(days))

    # Seven daily reports weigh as much as one weekly report, and high rates more than low ones.
    covered = (days[:, None] - series.shifted(evidence.anchor, -1, -1)[days]).clip(max=WEEK) / WEEK
    expected = base * np.exp(saturate(prior, PRIOR_LIMIT))
    weight = covered * np.sqrt(expected * evidence.outbreak.to_rate)
    reporting = (evidence.anchor[days] >= 0).sum(axis=1)
    weeks = np.bincount(step[rows], covered[rows], len(days)) / reporting
    last_fit = np.searchsorted(days, evidence.fitted_on(days))

    added = []
    for member in CORRECTIONS:
        inputs = signals.matrix(list(member.signals or signals.values))
        moments = moments_by_step(inputs[rows], miss[rows], weight[rows], step[rows], len(days))
        coefficients = running_ridge(moments, weeks, days, member.half_life, member.penalty)
        added.append(np.einsum("drs,ds->dr", inputs, coefficients[last_fit]))
    return added


def _fortnights(weekly: np.ndarray, staleness: np.ndarray) -> np.ndarray:
    """Sums over the horizons, which begin `staleness` days into the weeks. The last week lasts."""
    edges = (staleness[:, :, None] + FORTNIGHT * np.arange(HORIZONS + 1)) / WEEK
    week = edges.astype(int).clip(max=LEADS - 1)
    before = np.take_along_axis(weekly.cumsum(axis=2) - weekly, week, axis=2)
    within = np.take_along_axis(weekly, week, axis=2) * (edges - week)
    return np.diff(before + within, axis=2).clip(0)
