import pytest

from lakehouse import Lake
from tests.lakehouse.toy import SCANS, noise, source, stages


@pytest.fixture
def empty(tmp_path):
    return Lake.open(tmp_path / "lake", create=True)


@pytest.fixture
def lake(empty):
    """Two batches of two sources, all computed."""
    first = [source(noise(1), "a.csv", tape="A"), source(noise(2, length=19), "b.csv", tape="B")]
    second = [source(noise(3), "c.csv", tape="A"), source(noise(4, length=90), "d.csv", tape="C")]
    empty.add(SCANS, first, "first")
    empty.add(SCANS, second, "second")
    empty.run(stages())
    return empty
