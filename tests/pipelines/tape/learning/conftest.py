import pytest

from pipelines.tape.learning.training import train
from tests.pipelines.tape.learning.lakes import DESIGNS, lake_of, scans_of


@pytest.fixture(scope="session")
def known_scans():
    return scans_of(DESIGNS[:4], scans=9)


@pytest.fixture(scope="session")
def trained_lake(tmp_path_factory, known_scans):
    """Four tapes, with a model of each recipe. Tests must not change it."""
    lake = lake_of(tmp_path_factory.mktemp("learning") / "lake", known_scans)
    train(lake)
    train(lake, "paper")
    return lake
