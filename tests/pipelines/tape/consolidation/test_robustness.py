import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.process import load_process
from lakehouse.errors import InputError
from pipelines.tape.consolidation.curves import contact_curves, final_dic
from pipelines.tape.consolidation.simulation import consolidate
from tests.pipelines.tape.consolidation.cases import COSINE, REFERENCE, generated

SPIKE = np.eye(1, 101, 40)[0]
PROFILES = {
    "flat": np.full(50, 7.3),
    "one point": np.array([2.0]),
    "two points": np.array([0.0, 3.0]),
    "three points": np.array([0.0, 3.0, 1.0]),
    "spike": 5 * SPIKE,
    "spike taller than the tape": 1e4 * SPIKE,
    "pit": -50 * SPIKE,
    "step": np.repeat([0.0, 9.0], 30),
    "atomic": 1e-6 * COSINE[:100],
    "comb": np.tile([0.0, 4.0], 40),
}
FRACTIONS = ("dic", "healing", "bonding", "degradation")


def assert_sound(result):
    for name, values in result.items():
        assert np.isfinite(values).all(), name
    for name in FRACTIONS:
        values = result[name].values
        assert ((values >= 0) & (values <= 1 + 1e-12)).all(), name
        assert (np.diff(values) >= (0 if name == "dic" else -1e-12)).all(), name
    assert (np.diff(result.void_volume) <= 0).all()
    assert (result.bonding <= result.dic * result.healing + 1e-12).all()
    assert (result.final_bonding >= result.bonding[:, -1] - 1e-12).all()


@pytest.mark.parametrize("heights", PROFILES.values(), ids=PROFILES)
@pytest.mark.parametrize("method", ["thin-gap", "pgd"])
def test_odd_profiles_give_sound_results(heights, method):
    process = REFERENCE.changed(solver={"method": method})
    assert_sound(consolidate(heights, 3.5, process, snapshots=True))


@pytest.mark.parametrize("heights", PROFILES.values(), ids=PROFILES)
@pytest.mark.parametrize("depth", [0, 20])
def test_odd_profiles_give_rising_curves(heights, depth):
    process = REFERENCE.changed(material={"mobile_depth_um": depth})
    curve = contact_curves(heights, 3.5, process)[0]
    assert curve[0] > 0
    assert (np.diff(curve) >= 0).all()
    assert curve[0] <= final_dic(heights, 3.5, process, refine=False) <= 1


@pytest.mark.parametrize("heights", [np.full(9, 1e4), [0.0, 3.0], 0.1 * np.arange(800)])
def test_a_flat_profile_is_in_full_contact_from_the_start(heights):
    assert (consolidate(heights, 3.5).dic == 1).all()


def test_a_hundred_thousand_points_give_the_contact_of_their_period():
    result = consolidate(np.tile(COSINE, 125), 3.5, "apc2-rigid", snapshots=True)
    assert_sound(result)
    assert result.dic[0, -1] == pytest.approx(0.8372, abs=0.003)


@pytest.mark.parametrize("material", ["apc2", "apc2-lee-springer"])
@pytest.mark.parametrize("celsius", [-273, 20, 344, 5000])
def test_any_temperature_gives_sound_results(material, celsius):
    ply = {"face_temperature_c": celsius, "bulk_temperature_c": min(celsius, 20)}
    process = load_process(material=material).changed(tape=ply, substrate=ply)
    assert_sound(consolidate(COSINE[:100], 3.5, process))


def test_without_pressure_nothing_closes():
    unloaded = REFERENCE.with_settings(pressure_mpa=0)
    result = consolidate(COSINE, 3.5, unloaded)
    assert_sound(result)
    assert np.ptp(result.dic.values) == 0
    assert final_dic(COSINE, 3.5, unloaded) == result.dic.values[0, 0]


@pytest.mark.parametrize("name", ["apc2-reference", "apc2-laser"])
def test_every_speed_gives_sound_results_and_slower_is_never_worse(name):
    process = load_process(name).with_settings(pressure_mpa=0.1)
    heights, dic = generated(5, samples=200), []
    for speed in np.geomspace(1, 1000, 40):
        result = consolidate(heights, 3.5, process.with_settings(speed_mm_s=speed))
        assert_sound(result)
        dic.append(result.dic[0, -1].item())
    # Once the tape freezes under the roller, only the error of the time step is left to vary.
    assert np.diff(dic).max() < 2e-4
    assert dic[0] > dic[-1] + 0.1


@given(st.integers(0, 2**32), st.floats(0.01, 30), st.floats(1.01, 3), st.sampled_from([0, 20]))
def test_contact_never_falls_with_more_pressure(seed, pressure, factor, depth):
    random = np.random.default_rng(seed)
    heights = np.round(random.normal(size=random.integers(3, 300)).cumsum() / 3, random.integers(3))
    process = REFERENCE.changed(material={"mobile_depth_um": depth})
    low, high = (process.with_settings(pressure_mpa=p) for p in (pressure, pressure * factor))
    assert (consolidate(heights, 3.5, high).dic >= consolidate(heights, 3.5, low).dic).all()
    assert final_dic(heights, 3.5, high) >= final_dic(heights, 3.5, low)


def test_a_profile_gives_the_same_alone_as_among_others():
    rows = [generated(tape, samples=samples)[0] for tape, samples in enumerate([800, 667] * 5)]
    spacings = np.tile([3.5, 7.0, 3.5, 3.5, 3.5], 2)
    together = consolidate(rows, spacings).dic.values
    for row, spacing, expected in zip(rows, spacings, together, strict=True):
        assert (consolidate(row, spacing).dic.values[0] == expected).all()


def test_the_heights_are_left_as_they_were():
    heights = COSINE.copy()
    consolidate(heights, 3.5), final_dic(heights, 3.5)
    assert (heights == COSINE).all()


def test_editing_a_result_leaves_the_next_one_alone():
    first = consolidate(COSINE, 3.5, ids=["a"])
    expected = first.copy(deep=True)
    first.dic.values[:] = -1
    first.attrs["process"] = first.dic.attrs["units"] = first.time.attrs["units"] = "edited"
    assert consolidate(COSINE, 3.5, ids=["a"]).identical(expected)
    assert expected.profile.values.tolist() == ["a"]


def test_no_profiles_give_an_empty_result():
    assert consolidate(np.empty((0, 800)), 3.5, snapshots=True).dic.shape == (0, 201)
    assert final_dic(np.empty((0, 800)), 3.5).shape == (0,)


@pytest.mark.parametrize(
    ("heights", "spacing", "cause"),
    [
        ([1.0, np.nan, 2.0], 3.5, "gaps"),
        ([1.0, np.inf, 2.0], 3.5, "infinite"),
        ([1.0, 1e308, 2.0, -1e308], 3.5, "beyond"),
        ([1.0, -3.4e38, 2.0], 3.5, "beyond"),
        ([1.0, 3.0, 2.0], 0, "spacing"),
        ([1.0, 3.0, 2.0], 1e-200, "spacing"),
        ([1.0, 3.0, 2.0], [1, 2], "spacings"),
        (np.zeros((2, 2, 2)), 3.5, "shape"),
    ],
)
def test_impossible_profiles_are_refused(heights, spacing, cause):
    with pytest.raises(InputError, match=cause):
        consolidate(heights, spacing)
