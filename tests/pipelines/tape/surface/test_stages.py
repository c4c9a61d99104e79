import numpy as np
import pytest
import xarray as xr

from catalog.preparation import Preparation
from lakehouse import Lake
from pipelines import tape
from pipelines.tape.consolidation.curves import final_dic
from pipelines.tape.ingest.adding import ingest_scans
from pipelines.tape.ingest.scan import Scan

DATASETS = ["haar", "images", "roughness"]


@pytest.fixture
def heights():
    rows = tape.generate_lot(tape.tape_designs()[0], seed=0, scans=1, lines=5)[0].heights
    rows[1, 100:400], rows[2, 50:53], rows[3, 9], rows[4] = np.nan, np.nan, 500, 2.0
    return rows


@pytest.fixture
def lake(tmp_path, heights):
    lake = Lake.open(tmp_path / "lake", create=True)
    ingest_scans(lake, [Scan("long", heights, 3.5), Scan("short", heights[:1, :700] * 2, 1.0)])
    return lake


def test_the_lake_holds_what_the_functions_give(lake, heights):
    tape.run(lake, DATASETS)
    prepared = tape.prepare(heights, 3.5)
    profiles, haar, diagrams, images, roughness = (
        lake.read(name, file="long") for name in ("profiles", "haar", "diagrams", *DATASETS[1:])
    )
    assert profiles.line.values.tolist() == [0, 2, 3, 4]
    assert ["missing" in why for why in lake.set_aside("images").values()] == [True]
    np.testing.assert_array_equal(profiles.height, prepared.height)
    np.testing.assert_allclose(profiles.filled, [0, 3 / 800, 0, 0])
    assert profiles.spikes.values.tolist() == [0, 0, 1, 0]
    levels = tape.area_averages(prepared.height, 8)
    np.testing.assert_allclose(tape.haar_heights(haar, 8), levels, atol=1e-12)
    expected = tape.persistence_images(tape.persistence_diagrams(prepared.height))
    np.testing.assert_array_equal(images.image, expected)
    np.testing.assert_array_equal(tape.persistence_images(diagrams), expected)
    np.testing.assert_array_equal(images.birth, tape.LAKE_GRID.centres()[0])
    assert images.outside.max() < 0.2
    for name, values in tape.roughness_parameters(heights, 3.5).items():
        xr.testing.assert_equal(roughness[name].variable.compute(), values.variable)


def test_windows_get_ids_of_their_own_and_stand_beside_the_default(lake):
    tape.run(lake, "profiles")
    tape.run(lake, DATASETS, preparation=Preparation(name="windows", window_um=1400))
    windows = lake.read("roughness", preparation="windows")
    ids = [name.partition("-")[2] for name in windows.profile.values]
    assert ids == ["0.0", "0.1", "1.1", "2.0", "2.1", "3.0", "3.1", "4.0", "4.1"]
    assert len(lake.set_aside("roughness", preparation="windows")) == 2
    assert lake.read("profiles").sizes["profile"] == 5


@pytest.mark.parametrize("height", [-300, 10, 25, 300])
def test_one_stray_spike_does_not_decide_the_dic(height):
    clean = np.array([scan.heights[0] for scan in tape.generate_tapes()[::4]])
    spiked = clean.copy()
    spiked[np.arange(len(clean)), np.random.default_rng(0).integers(800, size=len(clean))] += height

    def dic(rows, recipe):
        return final_dic(tape.prepare(rows, 3.5, recipe).height, 3.5)

    assert np.abs(dic(spiked, "default") - dic(clean, "default")).max() < 0.015
    if height == -300:
        assert np.abs(dic(spiked, "paper") - dic(clean, "paper")).max() > 0.1
