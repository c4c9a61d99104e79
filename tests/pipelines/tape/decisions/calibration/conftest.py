import pytest

from tests.pipelines.tape.decisions.calibration.trials import LINES
from tests.pipelines.tape.decisions.tapes import lake_of_tapes


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    return lake_of_tapes(tmp_path_factory.mktemp("calibration") / "lake", lines=LINES)
