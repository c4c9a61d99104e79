"""Synthetic outbreaks that follow no epidemic model, so that the fit doesn't learn just one."""

import numpy as np

from pipelines.outbreak import Outbreak
from pipelines.outbreak.kernels.series import WEEK
from pipelines.outbreak.synthetic import START, random_borders


def summed_waves(seed):
    """Skewed Gaussian waves, one after another."""
    random = np.random.default_rng(1000 + seed)
    regions, weeks = random.integers(6, 22), random.integers(50, 120)
    time, shape = np.arange(weeks)[:, None], np.zeros((weeks, regions))
    peak, spread, width = random.uniform(5, 20), random.uniform(1, 7), random.uniform(3, 9)
    while peak < weeks + 10:
        widths = width * random.lognormal(0, 0.2, regions)
        phase = (time - peak - random.normal(0, spread, regions)) / widths
        height = random.lognormal(0, 0.5) * random.lognormal(0, 0.5, regions)
        phase = np.where(phase > 0, phase / random.uniform(1, 1.8), phase)
        shape += height * np.exp(-0.5 * phase**2)
        peak += width * random.uniform(3.5, 7)
    population = random.lognormal(13.3, 0.7, regions)
    rate = (shape + random.uniform(0.01, 0.1)) * random.lognormal(0, 0.5, regions)
    return _reported(random, rate * random.uniform(2, 20), population, random.uniform(10, 80))


def drifting_trends(seed):
    """Log growth that is autoregressive, and is drawn gently back to the usual level."""
    random = np.random.default_rng(2000 + seed)
    regions, weeks = random.integers(6, 22), random.integers(40, 120)
    memory, (shared, own) = random.uniform(0.5, 0.88), random.uniform(0.02, 0.08, 2)
    growth, levels = np.zeros(regions), [np.zeros(regions)]
    for _ in range(weeks + 20):
        shock = random.normal(0, shared) + random.normal(0, own, regions)
        growth = memory * growth + shock - 0.012 * levels[-1]
        levels.append(levels[-1] + growth)
    population = random.lognormal(13.3, 0.7, regions)
    rate = np.exp(levels[-weeks:]) * random.lognormal(0, 0.6, regions)
    return _reported(random, rate * random.uniform(0.5, 8), population, random.uniform(8, 60))


def slow_waves(seed):
    """Waves about a year apart, with long exponential tails."""
    random = np.random.default_rng(3000 + seed)
    regions, weeks = random.integers(8, 24), random.integers(45, 100)
    time, shape = np.arange(weeks)[:, None], np.zeros((weeks, regions))
    peak, spread, width = random.uniform(6, 20), random.uniform(1, 6), random.uniform(4, 10)
    height, skew = 1, random.uniform(1.3, 2.5)
    while peak < weeks + 10:
        phase = time - peak - random.normal(0, spread, regions)
        phase /= width * random.lognormal(0, 0.25, regions)
        phase = np.where(phase > 0, phase / skew, phase)
        shape += height * random.lognormal(0, 0.3, regions) * np.exp(2 - 2 * np.hypot(1, phase))
        peak += random.uniform(35, 70)
        height = random.lognormal(-0.5, 0.5)
    drift, size = np.zeros_like(shape), random.uniform(0.04, 0.15)
    for week in range(1, weeks):
        shock = random.normal(0, size, regions) + random.normal(0, size / 3)
        drift[week] = 0.88 * drift[week - 1] + shock
    population = random.lognormal(13.5, 0.7, regions)
    rate = (shape + 0.005) * np.exp(drift) * random.lognormal(0, 0.8, regions)
    return _reported(random, rate * random.uniform(2, 25), population, random.uniform(20, 150))


def _reported(random, rate, population, steadiness):
    """Weekly negative binomial counts around a rate per 10,000."""
    noise = random.gamma(steadiness, 1 / steadiness, rate.shape)
    cases = np.full(((len(rate) - 1) * WEEK + 1, len(population)), np.nan)
    cases[::WEEK] = random.poisson(rate * population / 1e4 * noise)
    return Outbreak(
        regions=tuple(map(str, range(len(population)))),
        start=START,
        cases=cases,
        cumulative=False,
        listed=np.isfinite(cases),
        population=population,
        neighbours=random_borders(random, len(population)),
        synthetic=True,
    )
