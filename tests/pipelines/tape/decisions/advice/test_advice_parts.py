import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from lakehouse.errors import InputError
from pipelines.tape.decisions.advice.estimates import spare_profiles
from pipelines.tape.decisions.advice.settings import Knob, Target


@given(st.integers(1, 3000), st.integers(1, 100))
def test_no_more_profiles_may_miss_than_the_share_allows(count, percent):
    spare = spare_profiles(count, percent / 100, is_whole=True)
    assert 100 * (count - spare) >= percent * count > 100 * (count - spare - 1)


@given(st.integers(1, 3000), st.floats(0.5, 0.999))
def test_a_population_just_short_of_the_share_passes_one_sample_in_twenty(count, share):
    spare = spare_profiles(count, share, is_whole=False)
    assert binom.cdf(spare, count, 1 - share) <= 0.05 < binom.cdf(spare + 1, count, 1 - share)


@given(st.floats(1e-3, 1e4), st.floats(1, 1e3))
def test_stops_span_the_limits_in_steps_that_can_be_typed(low, factor):
    stops = Knob("speed_mm_s", "speed", "mm/s", low, low * factor, False).stops()
    assert (stops[0], stops[-1]) == (low, low * factor)
    steps = np.diff(np.log(stops))
    assert (steps >= 0).all() and (steps < 0.01).all()
    assert all(stop == float(f"{stop:.3g}") for stop in stops[1:-1])


@pytest.mark.parametrize("wrong", [{"value": 90}, {"share": 0}, {"max_degradation": np.nan}])
def test_a_target_is_made_of_fractions(wrong):
    with pytest.raises(InputError, match="at most 1"):
        Target(**wrong)
