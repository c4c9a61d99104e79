import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from pipelines.tape.consolidation.simulation import consolidate
from pipelines.tape.report.plots import contact, models, surfaces
from pipelines.tape.report.plots.labels import name_ends
from pipelines.tape.topology.grid import ImageGrid


@pytest.fixture
def ax():
    return Figure().subplots()


def test_the_bearing_curve_of_a_sine_is_a_cosine(ax):
    padded = np.append(3 * np.sin(np.linspace(0, 2 * np.pi, 5000)), np.nan)
    surfaces.plot_bearing_curves(ax, {"sine": padded})
    ratio, height = ax.lines[0].get_data()
    np.testing.assert_allclose(height, 3 * np.cos(np.pi * ratio / 100), atol=0.01)


def test_profiles_are_drawn_in_mm_at_their_own_spacing(ax):
    surfaces.plot_profiles(ax, {"a": np.arange(1000), "b": np.arange(500)}, {"a": 1.0, "b": 8.0})
    assert [line.get_xdata()[-1] for line in ax.lines[:2]] == pytest.approx([1, 4], abs=0.01)


def test_lifetimes_are_deaths_less_births(ax):
    surfaces.plot_lifetimes(ax, [(7, 9), (9, 10), (11, 14)])
    assert ax.lines[0].get_xydata().tolist() == [[7, 2], [9, 1], [11, 3]]


def test_an_image_has_birth_across_and_lifetime_up(ax):
    image = np.zeros((20, 20))
    image[19, 0] = 1
    surfaces.plot_image(ax, image, ImageGrid((-10, 10), (0, 5), 1.0))
    (shown,) = ax.images
    assert (shown.origin, tuple(shown.get_extent())) == ("lower", (-10, 10, 0, 5))
    assert shown.get_array()[0, 19] == 1


def test_confusion_is_in_percent_of_each_true_tape(ax):
    models.plot_confusion(ax, [[3, 1], [0, 7]], ["a", "b"])
    numbers = {text.get_position(): text.get_text() for text in ax.texts}
    assert numbers == {(0, 0): "75", (1, 0): "25", (1, 1): "100"}


def test_histories_show_each_mean_in_ms(ax):
    contact.plot_dic_histories(ax, [0, 0.1], {"a": [[0, 0.4], [0, 0.8]], "none": np.empty((0, 2))})
    (mean,) = ax.lines
    np.testing.assert_allclose(mean.get_xydata(), [[0, 0], [100, 0.6]])


def test_the_temperature_picture_has_the_hot_tape_above_the_substrate(ax):
    result = consolidate(5 * np.cos(np.arange(400)[None] / 16), 3.5, snapshots=True)
    contact.plot_temperature(ax, result, snapshot=0)
    picture = ax.images[0].get_array()
    # The reference process starts with faces at 440 and 380 °C, which fall by under 1 K a µm.
    assert 420 < picture[-1].mean() < 440
    assert 370 < picture[0].mean() < 380


@settings(max_examples=15)
@given(st.lists(st.floats(0, 1), min_size=2, max_size=20))
def test_end_labels_keep_their_order_and_their_distance(ends):
    ax = Figure().subplots()
    name_ends(ax, {str(n): (end, "red") for n, end in enumerate(ends)})
    places = np.array([text.get_position()[1] for text in ax.texts])
    assert [ends[int(text.get_text())] for text in ax.texts] == sorted(ends)
    assert np.diff(places).min() > 0.04
    assert 0 < places.min() < places.max() < 1
