"""A straight line, for which everything has a closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pipelines.tape.decisions.calibration.constants import DEPTH
from pipelines.tape.decisions.calibration.fitting import Problem


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(4, 12))
def test_a_line_has_students_intervals_and_the_hat_matrixs_left_out_errors(seed, count):
    random = np.random.default_rng(seed)
    x = np.linspace(0, 2, count)
    y = 1 + 2 * x + random.normal(0, 0.1, count)
    design = np.column_stack([np.ones(count), x])
    problem = Problem(lambda at: design @ at, y, np.ones(count), np.array([[-9.0, 9.0]] * 2))
    best = problem.fit_from_afar([np.zeros(2)], [0, 1])

    line, t = stats.linregress(x, y), stats.t.ppf(0.975, count - 2)
    allowance = problem.allowance(best, weights_are_errors=False)
    for index, (value, error) in enumerate(
        [(line.intercept, line.intercept_stderr), (line.slope, line.stderr)]
    ):
        interval = problem.interval(best, index, [0, 1], allowance)
        assert interval == pytest.approx((value - t * error, value + t * error), abs=1e-3)
    leverage = np.diag(design @ np.linalg.pinv(design))
    expected = y - (y - line.intercept - line.slope * x) / (1 - leverage)
    assert problem.left_out(best, [0, 1]) == pytest.approx(expected, abs=1e-4)
    assert problem.correlations(best)[0, 1] == pytest.approx(-x.mean() / np.sqrt(np.mean(x**2)))


def test_the_lowest_depth_is_zero_without_a_sign():
    assert str(DEPTH.value(DEPTH.bounds[0])) == "0.0"
