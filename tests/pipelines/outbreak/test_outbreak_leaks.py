"""Changing anything reported after an origin must not change that origin's forecast."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pipelines.outbreak import backtest, forecast, generate_outbreak


def untidy_outbreak(seed, weeks, cumulative):
    """Reports on uneven days, with gaps, blanks, corrections, a long silence and a latecomer."""
    random = np.random.default_rng(seed)
    outbreak = generate_outbreak(seed, regions=4, weeks=weeks, report_every=1)
    shape = outbreak.cases.shape
    listed = (random.random((shape[0], 1)) < 0.3) & (random.random(shape) < 0.85)
    listed[[0, 3, -1], :3] = True
    listed[: shape[0] // 2, 3] = False
    listed[20 : shape[0] - 30, 2] = False
    given = listed & (random.random(shape) < 0.95)
    given[[0, 3, -1], 0] = True

    def as_reported(counts):
        counts = counts * np.where(random.random(shape) < 0.02, -3, 1)
        return np.where(given, counts.cumsum(axis=0) if cumulative else counts, np.nan)

    cases, deaths = as_reported(outbreak.cases), as_reported(outbreak.deaths)
    cases[3, 0] = cases[0, 0] + 50 if cumulative else 50
    return replace(outbreak, cases=cases, deaths=deaths, listed=listed, cumulative=cumulative)


def with_another_future(outbreak, origin, seed):
    """Other counts and covariates after the origin, on other days, and for longer."""
    random = np.random.default_rng(seed)
    longer = outbreak.until(len(outbreak.cases) + 9)
    listed = longer.listed.copy()
    listed[origin + 1 :] = random.random(listed[origin + 1 :].shape) < 0.4
    listed[-1] = True

    def changed(values):
        future = np.where(listed, random.integers(0, 10**5, listed.shape), np.nan)
        return np.concatenate([values[: origin + 1], future[origin + 1 :]])

    covariates = {name: changed(values) for name, values in longer.covariates.items()}
    counts = {"cases": changed(longer.cases), "deaths": changed(longer.deaths)}
    return replace(longer, listed=listed, covariates=covariates, **counts)


def assert_same_until(one, other, origins):
    assert np.isfinite(one.cases[origins - 1]).any()
    for name in ("cases", "lower", "upper", "persistence"):
        expected, found = getattr(one, name)[:origins], getattr(other, name)[:origins]
        assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([20, 75]), st.booleans(), st.floats(0, 1))
def test_the_default_forecast_ignores_later_reports(seed, weeks, cumulative, when):
    outbreak = untidy_outbreak(seed, weeks, cumulative)
    origin, start = 3 + int(when * (7 * weeks - 4)), outbreak.start + 3
    result = backtest(outbreak, start)
    other = backtest(with_another_future(outbreak, origin, seed), start)
    assert_same_until(result, other, origin - 2)
    alone = forecast(outbreak, outbreak.start + origin)
    assert_allclose(alone.upper[0], other.upper[origin - 3], rtol=1e-9)


@pytest.mark.parametrize(("cumulative", "days_on"), [(True, 0), (False, 16)])
def test_calm_ignores_later_reports(cumulative, days_on):
    pytest.importorskip("tsfx")
    from pipelines.outbreak import Calm

    small = {"min_features": 3, "max_features": 3, "candidates": 2}
    recipe = Calm(window_weeks=(1,), selector=small, trials=1)
    outbreak = replace(untidy_outbreak(5, 24, cumulative), neighbours=None)
    result, other = (
        backtest(version, outbreak.start + 135, recipe=recipe)
        for version in (outbreak, with_another_future(outbreak, 135 + days_on, 0))
    )
    assert result.details == other.details
    assert_same_until(result, other, days_on + 1)


def test_the_same_check_catches_the_original_protocol():
    outbreak = untidy_outbreak(0, 20, cumulative=True)
    result, other = (
        backtest(version, outbreak.start + 80, protocol="original")
        for version in (outbreak, with_another_future(outbreak, 80, 0))
    )
    with pytest.raises(AssertionError, match="Not equal"):
        assert_same_until(result, other, 1)
