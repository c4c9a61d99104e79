import pytest

from lakehouse import Lake
from pipelines.tape.ingest.adding import ingest_scans
from pipelines.tape.ingest.scan import Scan
from pipelines.tape.synthetic import generate_lot, tape_designs


class Plant:
    """A lake with three qualified lots of one tape, to which tests add lots."""

    design = tape_designs()[0]
    against = ("q1", "q2", "q3")

    def __init__(self, folder):
        self.lake = Lake.open(folder / "lake", create=True)
        self.seeds = iter(range(1, 10_000))
        for name in self.against:
            self.add(name)

    def generate(self, design=None, **options):
        return generate_lot(design or self.design, seed=next(self.seeds), **{"lines": 3} | options)

    def add(self, batch, given=None, labels=lambda index: {}, **options):
        scans = [
            Scan(scan.name, scan.heights, scan.spacing, labels={"tape": scan.tape} | labels(index))
            for index, scan in enumerate(given or self.generate(**options))
        ]
        ingest_scans(self.lake, scans, batch=batch)
        return batch


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path)
