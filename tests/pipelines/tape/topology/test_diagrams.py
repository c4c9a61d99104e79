import numpy as np
import pytest
from gudhi import CubicalComplex
from hypothesis import given
from hypothesis import strategies as st

from lakehouse.errors import InputError
from pipelines.tape.topology.diagrams import Diagrams, persistence_diagrams

with_ties = st.lists(st.integers(-3, 3), min_size=1, max_size=200)
with_plateaus = st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 5)), min_size=1).map(
    lambda runs: [height for height, width in runs for _ in range(width)]
)
any_heights = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=200)


def gudhi_diagram(profile):
    cubes = CubicalComplex(top_dimensional_cells=np.asarray(profile, dtype=float))
    cubes.compute_persistence()
    pairs = cubes.persistence_intervals_in_dimension(0)
    return sorted(pair for pair in pairs.tolist() if np.isfinite(pair[1]))


def test_the_papers_example():
    diagrams = persistence_diagrams([11, 14, 9, 7, 9, 7, 8, 10, 9])
    assert diagrams[0].tolist() == [[7, 9], [9, 10], [11, 14]]


@pytest.mark.parametrize("profile", [[1], [2, 2, 2], [1, 2, 2, 3], [3, 2, 2, 1], [3, 1, 1, 3]])
def test_a_profile_with_one_valley_has_no_pairs(profile):
    assert persistence_diagrams(profile)[0].shape == (0, 2)


@given(st.lists(with_ties | with_plateaus | any_heights, min_size=1, max_size=4))
def test_diagrams_equal_gudhis(profiles):
    diagrams = persistence_diagrams(profiles)
    assert [pairs.tolist() for pairs in diagrams] == [gudhi_diagram(each) for each in profiles]


@pytest.mark.parametrize("growth", [np.arange(500), np.arange(500)[::-1], np.ones(500)])
def test_spirals_and_combs_which_defeat_the_sweeps_equal_gudhis(growth):
    profile = growth * (-1.0) ** np.arange(500)
    assert persistence_diagrams(profile)[0].tolist() == gudhi_diagram(profile)


def test_measured_profiles_equal_gudhis(shared_data):
    files = [shared_data / "reference/levy-profile.csv", *shared_data.glob("toolmarks/*/*.csv")]
    profiles = [np.loadtxt(file, delimiter=",", skiprows=1)[:, 1] for file in files]
    for pairs, profile in zip(persistence_diagrams(profiles), profiles, strict=True):
        assert pairs.tolist() == gudhi_diagram(profile)


def test_selecting_padding_and_joining_keep_each_diagram():
    heights = np.random.default_rng(0).normal(size=(6, 40))
    heights[2] = 0
    diagrams = persistence_diagrams(heights)
    expected = [pairs.tolist() for pairs in diagrams]
    joined = Diagrams.concatenate([diagrams[:2], diagrams[np.arange(6) >= 2]])
    for same in (joined, Diagrams.from_padded(*diagrams.padded()), Diagrams.from_pairs(diagrams)):
        assert [pairs.tolist() for pairs in same] == expected
    assert [pairs.tolist() for pairs in diagrams[[5, 2, 5]]] == [expected[at] for at in (5, 2, 5)]
    assert diagrams[-1].tolist() == expected[5]
    np.testing.assert_allclose(joined.rms, heights.std(axis=1))


@pytest.mark.parametrize(
    "heights",
    [
        [1, np.nan, 2],
        [1, np.inf, 2],
        [[np.nan, np.nan]],
        np.ma.masked_equal([1, 9, 2], 9),
        np.zeros((2, 2, 2)),
        ["a", "b"],
    ],
)
def test_gaps_and_other_shapes_are_refused(heights):
    with pytest.raises(InputError):
        persistence_diagrams(heights)
