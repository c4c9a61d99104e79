import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.preparation import Preparation, load_preparation
from lakehouse.errors import InputError
from pipelines.tape.surface.preparation import prepare
from pipelines.tape.synthetic import generate_tapes

X = np.arange(800)


@pytest.fixture(scope="module")
def tapes():
    return np.concatenate([scan.heights for scan in generate_tapes(seed=3)])


def recipe(**keys):
    return Preparation(**{"name": "test", "level": "none"} | keys)


def without_polynomial(profile, degree):
    x = np.arange(len(profile))
    return profile - np.polynomial.Legendre.fit(x, profile, degree)(x)


def test_the_shipped_recipes_on_a_clean_profile(tapes):
    profile = tapes[0] + 40 + 0.1 * X
    np.testing.assert_array_equal(prepare(profile, 3.5, "none").height[0], profile)
    mean_only = prepare(profile, 3.5, "paper").height[0]
    np.testing.assert_allclose(mean_only, profile - profile.mean(), atol=1e-11)
    levelled = prepare(profile, 3.5).height[0]
    np.testing.assert_allclose(levelled, without_polynomial(profile, 1), atol=1e-11)


@pytest.mark.parametrize("degree", [2, 5, 12])
def test_form_is_the_least_squares_polynomial(tapes, degree):
    profile = tapes[0] + 1e-3 * (X - 300) ** 2
    prepared = prepare(profile, 3.5, recipe(form_degree=degree))
    np.testing.assert_allclose(prepared.height[0], without_polynomial(profile, degree), atol=1e-9)


def test_a_level_profile_stays_exactly_level():
    steps = recipe(level="line", spacing_um=2.2, lowpass_um=25, highpass_um=250)
    assert not prepare(np.full(333, 0.1), 1.7, steps).height.any()


def test_the_callers_heights_are_not_changed(tapes):
    heights = tapes[:2].copy()
    heights[0, 5], heights[1, 9] = np.nan, 900
    before = heights.copy()
    prepare(heights, 3.5)
    np.testing.assert_array_equal(heights, before)


def test_spike_free_profiles_are_only_levelled(tapes):
    random = np.random.default_rng(0)
    others = [
        random.normal(size=800),
        random.laplace(size=800),
        np.where(X % 100 < 2, 5.0, 0.0),
        np.where(X < 400, 0.0, 50.0),
        np.where(random.random(800) < 0.02, 0.01, 0.0),
        0.05 * random.normal(size=800) - 30 * np.exp(-(((X - 400) / 1.5) ** 2)),
    ]
    assert not prepare(np.vstack([tapes, others]), 3.5).spikes.any()


def test_measured_profiles_have_no_spikes(shared_data):
    files = [*shared_data.glob("toolmarks/*/*.csv"), shared_data / "reference/levy-profile.csv"]
    profiles = [np.loadtxt(file, delimiter=",", skiprows=1)[:, 1] for file in files]
    profiles += [row for file in shared_data.glob("synthetic-tapes/*/*") for row in np.load(file)]
    prepared = prepare(profiles, 3.5, lengths=list(map(len, profiles)))
    assert len(prepared) == len(profiles)
    assert not prepared.spikes.any()


@pytest.mark.parametrize("height", [60, -60, 1e9])
@pytest.mark.parametrize("where", [[0], [1], [400], [400, 401, 402], [798, 799], [4], [799]])
def test_a_spike_is_removed_and_nothing_else_is_touched(tapes, height, where):
    clean = tapes[::40] + 0.5 * X
    spiked = clean.copy()
    spiked[:, where] += height
    prepared = prepare(spiked, 3.5, recipe())
    assert (prepared.spikes == 1).all()
    assert np.abs(prepared.height - clean).max() < 10
    np.testing.assert_array_equal(np.delete(prepared.height, where, 1), np.delete(clean, where, 1))


def test_spikes_beside_gaps_and_behind_huge_ones_are_removed(tapes):
    profile = tapes[0].copy()
    profile[[100, 110, 305, 500, 502]] += [1e12, 80, 80, -80, 80]
    profile[300:305] = np.nan
    prepared = prepare(profile, 3.5, recipe())
    assert prepared.spikes[0] >= 4
    assert np.abs(prepared.height[0] - tapes[0]).max() < 10


def test_a_spike_on_a_flat_profile_is_removed():
    assert not prepare(np.where(X == 77, 5.0, 0.0), 3.5).height.any()


def test_short_gaps_are_bridged_and_missing_ends_are_cut_off():
    profile = np.sin(X / 9)
    profile[[0, 1, 50, 200, 201, 202, 799]] = np.nan
    profile[600] = np.inf
    prepared = prepare(profile, 3.5, recipe())
    held = np.isfinite(profile)
    np.testing.assert_allclose(prepared.height[0], np.interp(X[2:-1], X[held], profile[held]))
    assert prepared.filled[0] == 5 / 797


@pytest.mark.parametrize(
    ("missing", "name", "reason"),
    [
        (slice(300, 320), "default", "a gap of 70 µm"),
        (slice(1, 700, 5), "default", "140 of its 800 samples"),
        (slice(0, 500), "default", "62% of it is missing at its ends"),
        (slice(None), "default", "no heights"),
        (slice(9, 10), "none", "1 of its 800 samples"),
    ],
)
def test_a_profile_with_too_many_gaps_is_set_aside_with_its_reason(tapes, missing, name, reason):
    heights = tapes[:3].copy()
    heights[1, missing] = np.nan
    prepared = prepare(heights, 3.5, name)
    assert prepared.row.tolist() == [0, 2]
    assert np.isfinite(prepared.height).all()
    assert reason in prepared.set_aside[1, -1]


def test_windows_are_prepared_as_if_measured_alone(tapes):
    line = np.concatenate([*tapes[:3], tapes[3, :100]])
    line[900:1000] = np.nan
    windows = recipe(window_um=2800, level="line")
    prepared = prepare([line, tapes[0, :500]], 3.5, windows, lengths=[2500, 500])
    assert prepared.part.tolist() == [0, 2]
    np.testing.assert_array_equal(prepared.height, prepare(tapes[[0, 2]], 3.5).height)
    assert "missing" in prepared.set_aside[0, 1]
    assert "shorter than a window" in prepared.set_aside[1, -1]


@pytest.mark.parametrize("spacing", [0.5, 1.3, 3.5, 5.0])
def test_resampled_windows_have_one_length_and_the_same_surface(spacing):
    def surface(step, count):
        return np.sin((np.arange(count) + 0.5) * step / 60)

    steps = recipe(window_um=1400, spacing_um=3.5)
    prepared = prepare(surface(spacing, int(1500 / spacing)), spacing, steps)
    assert prepared.spacing.tolist() == [3.5]
    np.testing.assert_allclose(prepared.height[0, 1:-1], surface(3.5, 400)[1:-1], atol=2e-3)


def test_resampling_averages_what_it_cannot_resolve():
    assert not prepare((-1.0) ** X, 1.0, recipe(spacing_um=4)).height.any()


def test_filters_keep_the_band_between_their_cutoffs():
    fine, middle, coarse = (np.sin(2 * np.pi * np.arange(4000) / size) for size in (3, 80, 8000))
    prepared = prepare(fine + middle + coarse, 1.0, recipe(lowpass_um=8, highpass_um=250))
    np.testing.assert_allclose(prepared.height[0, 250:-250], middle[250:-250], atol=0.1)


lines = st.lists(st.floats(-50, 50) | st.sampled_from([np.nan, np.inf, 1e4]), max_size=70)
recipes = st.builds(
    recipe,
    window_um=st.sampled_from([None, 30]),
    spacing_um=st.sampled_from([None, 0.7, 5]),
    form_degree=st.sampled_from([None, 3]),
    highpass_um=st.sampled_from([None, 20]),
    gaps=st.sampled_from([{}, {"most_filled": 0.5}]),
)


@given(st.lists(lines, min_size=1, max_size=4), recipes)
def test_any_line_is_whole_or_set_aside_and_the_same_in_a_batch_as_alone(batch, steps):
    together = prepare(batch, 2.0, steps, lengths=list(map(len, batch)))
    assert {*together.row, *(row for row, _ in together.set_aside)} == set(range(len(batch)))
    assert (np.isfinite(together.height).sum(axis=1) == together.length).all()
    for row, line in enumerate(batch):
        alone = prepare(line, 2.0, steps).height
        here = together.height[together.row == row, : alone.shape[1]]
        np.testing.assert_array_equal(here, alone)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("windw_um = 5", "unknown key windw_um"),
        ("lowpass_um = 800\nhighpass_um = 80", "nothing is left"),
        ("[roughness]\ncutoff_um = -1", "positive"),
    ],
)
def test_faults_in_a_recipe_are_named(tmp_path, text, fault):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=fault):
        load_preparation(tmp_path / "mine.toml")
