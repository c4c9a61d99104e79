import csv

import numpy as np
import pytest
from python_calamine import CalamineWorkbook
from scipy.signal import lfilter
from scipy.stats import norm

from catalog.preparation import Preparation
from pipelines.tape.surface.roughness import roughness_parameters
from pipelines.tape.surface.sampling import evaluated_stretch, instrument_cutoff


def parameters(heights, spacing, preparation="default", **keys):
    recipe = Preparation(name="test", **keys) if keys else preparation
    return {name: v.item() for name, v in roughness_parameters(heights, spacing, recipe).items()}


def sine(wavelength, length=5600, spacing=0.5):
    return np.cos(2 * np.pi * (np.arange(round(length / spacing)) + 0.5) * spacing / wavelength)


@pytest.mark.parametrize("standard", ["ISO 4287", "ISO 21920"])
def test_a_sine_has_its_closed_forms(standard):
    found = parameters(3 * sine(100), 0.5, roughness={"standard": standard})
    expected = {"a": 6 / np.pi, "q": 3 / 2**0.5, "ku": 1.5, "p": 3, "v": 3, "z": 6, "t": 6}
    expected |= {"dq": 3 * 2 * np.pi / 100 / 2**0.5, "Sm": 100, "c": 6}
    for prefix in "PR":
        assert found[prefix + "sk"] == pytest.approx(0, abs=1e-3)
        assert {key: found[prefix + key] for key in expected} == pytest.approx(expected, rel=3e-3)
    assert found["Ral"] == pytest.approx(100 * np.arccos(0.2) / (2 * np.pi), rel=0.01)
    assert (found["standard"], found["sampling_lengths"], found["note"]) == (standard, 5, "")


def test_rq_differs_from_pq_when_there_is_waviness():
    found = parameters(sine(50) + 4 * sine(5600), 0.5)
    assert found["Pq"] == pytest.approx(np.sqrt(17 / 2), rel=1e-3)
    assert found["Rq"] == pytest.approx(np.sqrt(1 / 2), rel=5e-3)


def test_a_sine_at_the_cutoff_keeps_half_and_is_not_filtered_twice():
    for keys in ({}, {"highpass_um": 800}):
        assert parameters(sine(800), 0.5, **keys)["Rz"] == pytest.approx(1, rel=0.05)


def test_the_standards_differ_in_how_they_average():
    profile = sine(100, 4000) * np.repeat([1, 1, 1, 1, 6], 1600)
    old, new = (
        parameters(profile, 0.5, level="none", roughness={"standard": name, "filter": False})
        for name in ("ISO 4287", "ISO 21920")
    )
    assert old["Rq"] == pytest.approx(2 / 2**0.5)
    assert new["Rq"] == pytest.approx(8**0.5 / 2**0.5)
    assert (old["Rz"], old["Rt"]) == pytest.approx((4, 12), rel=1e-3)


def test_a_short_profile_says_how_many_sampling_lengths_it_holds():
    found = parameters(sine(100, 2800, 3.5), 3.5)
    assert (found["cutoff"], found["sampling_lengths"]) == (800, 3)
    assert "Only 3 sampling lengths of 0.8 mm" in found["note"]
    shorter = parameters(sine(20, 300), 0.5)
    assert shorter["sampling_lengths"] == 0
    assert shorter["Rq"] == pytest.approx(2**-0.5, rel=0.01)


@pytest.mark.parametrize(("length", "count"), [(4000, 5), (4800, 5), (5600, 5), (8000, 8)])
def test_the_filters_ends_are_left_out_where_length_is_to_spare(length, count):
    start, stop, lengths = evaluated_stretch(length, 1.0, 800, filtered=True)
    assert (lengths, stop - start, start) == (count, 800 * count, length - stop)


@pytest.mark.parametrize(
    ("ra", "length", "cutoff"),
    [(3, 12500, 2500), (3, 4000, 800), (0.2, 480, 80), (0.5, 2400, 800), (0.5, 3333, 800)],
)
def test_a_filtered_profiles_cutoff_is_told_from_its_length_and_ra(ra, length, cutoff):
    assert instrument_cutoff(ra, length) == cutoff


def test_an_automatic_cutoff_follows_ra():
    heights = np.outer([0.05, 1, 5], sine(40, 12500))
    found = roughness_parameters(
        heights, 0.5, Preparation(name="a", roughness={"cutoff_um": "auto"})
    )
    assert found.cutoff.values.tolist() == [250, 800, 2500]


def test_an_offset_under_the_recipe_none_is_not_roughness():
    found = parameters(100 + sine(100), 0.5, "none")
    assert found["Ra"] == pytest.approx(2 / np.pi, rel=1e-3)
    assert "measured from its mean" in found["note"]


def test_the_rk_family_of_a_bearing_curve_of_three_straight_pieces():
    ratio = (np.arange(8000) + 0.5) / 8000
    # The core falls by 2 from 0 to 100 %. Peaks of 3 stand on it, and valleys of 5 hang from it.
    curve = np.interp(ratio, [0, 0.1, 0.8, 1], [4, 0.8, -0.6, -6])
    found = parameters(np.random.default_rng(0).permutation(curve), 0.5, "none")
    expected = {"Rk": 2, "Rpk": 3, "Rvk": 5, "Mr1": 10 * 3 / 3.2, "Mr2": 100 - 20 * 5 / 5.4}
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=2e-3)


def test_gaussian_noise_has_the_core_of_a_normal_distribution():
    noise = np.random.default_rng(0).normal(size=100_000)
    assert parameters(noise, 0.1)["Rk"] == pytest.approx(2 * norm.ppf(0.7) / 0.4, rel=0.02)


def test_deep_valleys_do_not_drag_the_core_with_them():
    plateau = 0.1 * np.random.default_rng(0).normal(size=5600)
    grooved = plateau - np.where(np.arange(5600) % 700 < 12, 5.0, 0.0)
    assert parameters(grooved, 1.0)["Rk"] == pytest.approx(parameters(plateau, 1.0)["Rk"], rel=0.05)


def test_the_correlation_length_of_an_exponential_process():
    profile = lfilter([1], [1, -np.exp(-1 / 20)], np.random.default_rng(0).normal(size=400_000))
    assert parameters(profile, 2.0)["correlation_length"] == pytest.approx(40, rel=0.04)


@pytest.mark.parametrize("hurst", [0.3, 0.5, 0.8])
def test_the_hurst_exponent_of_fractional_brownian_motion(hurst):
    t = np.arange(1, 801.0)
    covariance = t ** (2 * hurst) + t[:, None] ** (2 * hurst) - abs(t - t[:, None]) ** (2 * hurst)
    paths = np.random.default_rng(0).normal(size=(60, 800)) @ np.linalg.cholesky(covariance).T
    assert roughness_parameters(paths, 1.0).hurst.mean() == pytest.approx(hurst, abs=0.03)


def test_a_flat_profile_has_zero_heights_and_no_shape():
    found = parameters(np.full(800, 3.3), 3.5)
    assert [found[key] for key in ("Pa", "Rq", "Rz", "Rk", "Rdq")] == [0] * 5
    assert np.isnan([found[key] for key in ("Rsk", "RSm", "hurst", "correlation_length")]).all()


def test_a_batch_gives_what_each_profile_gives_alone():
    heights = np.random.default_rng(0).normal(size=(5, 900)).cumsum(axis=1)
    heights[1, 700:], heights[3, 100:300] = np.nan, np.nan
    spacings = [3.5, 3.5, 1.0, 3.5, 3.5]
    together = roughness_parameters(heights, spacings)
    assert together.profile.values.tolist() == [0, 1, 2, 4]
    assert "row 3" in together.set_aside[0]
    for row in together.profile.values:
        found = {name: value.item() for name, value in together.sel(profile=row).items()}
        np.testing.assert_equal(found, parameters(heights[row], spacings[row]))


@pytest.mark.parametrize("file", ["nist-edm.csv", "nist-sine.csv"])
def test_nists_primary_parameters_to_four_decimals(shared_data, file):
    x, z = np.loadtxt(shared_data / "reference" / file, delimiter=",", skiprows=1).T
    found = {name.lower(): value for name, value in parameters(z, x[1], "none").items()}
    with (shared_data / "reference/nist-published.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["file"] == file]
    assert len(rows) == 11
    for row in rows:
        name = row["parameter"].lower()
        # The standard leaves open which small peaks are elements.
        tolerance = {"rel": 0.015} if name in ("psm", "pc") else {"abs": 5e-5}
        assert found[name] == pytest.approx(float(row["published"]), **tolerance)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_mitutoyo_files_own_values(shared_data):
    workbook = CalamineWorkbook.from_path(shared_data / "instruments/mitutoyo_2_mock.xlsx")
    found = parameters(
        [row[5] for row in workbook.get_sheet_by_name("DATA").to_python()], 1.5, "none"
    )
    stated = {"Ra": 3.308, "Rq": 3.959, "Rz": 18.485, "Rp": 8.244}
    assert {key: found[key] for key in stated} == pytest.approx(stated, rel=0.005)
    assert found["Rk"] == pytest.approx(11.44, rel=0.02)
    assert (found["cutoff"], found["sampling_lengths"]) == (2500, 4)
