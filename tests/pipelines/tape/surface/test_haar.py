import numpy as np
import pytest
import pywt
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from lakehouse.errors import InputError
from pipelines.tape.surface.haar import area_averages, haar_coefficients, haar_heights


@pytest.mark.parametrize("finest", [1, 4, 10])
def test_levels_and_coefficients_agree_with_pywavelets(finest):
    profile = np.random.default_rng(finest).normal(size=2**finest)
    coefficients = haar_coefficients(profile)
    for level in range(finest):
        approximation, details, *_ = pywt.wavedec(profile, "haar", level=finest - level)
        norm = 2 ** ((finest - level) / 2)
        for ours in (haar_heights(coefficients, level), area_averages(profile, level)):
            np.testing.assert_allclose(ours[0], approximation / norm, atol=1e-13)
        terms = coefficients[0, 2**level : 2 ** (level + 1)]
        np.testing.assert_allclose(terms, details / norm, atol=1e-13)
    np.testing.assert_allclose(haar_heights(coefficients, finest)[0], profile, atol=1e-13)


@given(st.lists(st.floats(-100, 100), min_size=1, max_size=90), st.integers(0, 8))
def test_a_level_is_the_area_average_for_any_length(profile, level):
    exact = np.repeat(profile, 2**level).reshape(2**level, -1).mean(axis=1)
    np.testing.assert_allclose(area_averages(profile, level)[0], exact, atol=1e-10)
    if 2**level <= len(profile):
        rebuilt = haar_heights(haar_coefficients(profile), level)
        np.testing.assert_allclose(rebuilt[0], exact, atol=1e-10)


def test_a_level_of_a_dataset_is_lazy_and_nan_for_short_profiles():
    profiles = [np.arange(20.0), np.arange(5.0)]
    stored = xr.Dataset({"coefficient": (("profile", "term"), haar_coefficients(profiles))})
    heights = haar_heights(stored.chunk(profile=1), 3)
    assert heights.chunks is not None
    np.testing.assert_allclose(heights[0], area_averages(profiles[0], 3)[0])
    assert heights[1].isnull().all()
    with pytest.raises(InputError, match="from 0 to 4"):
        haar_heights(stored, 5)


@pytest.mark.parametrize("profile", [[1, np.nan, 2], [1, 2, 3, np.inf], [np.nan, np.nan]])
def test_gaps_are_refused(profile):
    with pytest.raises(InputError, match="gaps"):
        haar_coefficients(profile)
