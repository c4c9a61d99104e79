"""Minimises the fixed member's RMSE over that of persistence, spell by spell."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pipelines.outbreak.evidence import Evidence
from pipelines.outbreak.growth.forecaster import PRIOR, PRIOR_LIMIT, by_lead, saturate
from pipelines.outbreak.growth.signals import FEW_CASES, read_signals
from pipelines.outbreak.kernels import series
from pipelines.outbreak.kernels.series import WEEK

LEADS = 10
WARM_UP, SPELL = 4 * WEEK, 14 * WEEK


class Spell(NamedTuple):
    """Rows are pairs of report and region. Weekly rates include `FEW_CASES`."""

    signals: np.ndarray
    base: np.ndarray
    outcome: np.ndarray
    """(row, lead)."""

    @property
    def persistence_error(self):
        return ((self.outcome - self.base) ** 2).sum(axis=0)


def spells_of(outbreak):
    """Each with its share of the outbreak. A quiet spell counts less, but isn't drowned out."""
    evidence = Evidence(outbreak)
    days = np.flatnonzero(evidence.reported.any(axis=1))
    signals = read_signals(evidence, days)
    weekly = series.trailing(evidence.cases, WEEK).sum(axis=2)
    ahead = [series.shifted(weekly, (lead + 1) * WEEK)[days] for lead in range(LEADS)]
    outcome = (np.stack(ahead, axis=2) + FEW_CASES) * outbreak.to_rate[:, None]
    base = ((signals.base + FEW_CASES) * outbreak.to_rate)[:, :, None]
    inputs, age = signals.matrix(list(PRIOR)), (days - days[0])[:, None]
    usable = evidence.reported[days] & np.isfinite(outcome).all(axis=2) & (age >= WARM_UP)
    masks = (usable & (age // SPELL == number) for number in range(age.max() // SPELL + 1))
    spells = [Spell(inputs[rows], base[rows], outcome[rows]) for rows in masks if rows.any()]
    sizes = np.array([s.persistence_error.sum() ** 0.25 * len(s.base) ** 0.75 for s in spells])
    return list(zip(sizes / sizes.sum(), spells, strict=True))


def mean_ratio(coefficients, spells):
    """The weighted mean of the spells' RMSE ratios, and its gradient, for (signal, 2)."""
    ramp = by_lead(np.eye(2))[:, :LEADS]
    total, gradient = 0.0, np.zeros_like(coefficients)
    for weight, spell in spells:
        growth = saturate(spell.signals @ coefficients @ ramp, PRIOR_LIMIT)
        forecast = spell.base * np.exp(growth)
        miss = forecast - spell.outcome
        scaled = miss / spell.persistence_error / LEADS
        ratio = np.sqrt((miss * scaled).sum())
        slope = forecast * (1 - (growth.clip(0) / PRIOR_LIMIT) ** 2)
        total += weight * ratio
        gradient += weight / ratio * spell.signals.T @ (scaled * slope) @ ramp.T
    return total, gradient


def fit(spells, penalty):
    """(signal, 2): the coefficients for the first and the eighth week."""

    def penalised(flat):
        ratio, gradient = mean_ratio(flat.reshape(-1, 2), spells)
        return ratio + penalty * flat @ flat, gradient.ravel() + 2 * penalty * flat

    start = np.zeros(2 * len(PRIOR))
    return minimize(penalised, start, jac=True, method="L-BFGS-B").x.reshape(-1, 2)
