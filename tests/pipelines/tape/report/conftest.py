from dataclasses import replace

import pytest

from lakehouse import Lake
from pipelines.tape.ingest.adding import ingest_scans
from pipelines.tape.ingest.scan import Scan
from pipelines.tape.learning.training import train
from pipelines.tape.report.writing import write_report
from pipelines.tape.synthetic import generate_lot, tape_designs
from pipelines.tape.wiring import run

TAPES = ("<script>f()</script>", "$x_1$", "_under & over", "碳纤维")
LOT = "<i>$lot$"


@pytest.fixture(scope="session")
def add_lot():
    def add(lake, batch, tapes, *, seed=0, scans=2, **shape):
        shape = {"lines": 2, "samples": 256} | shape
        designs = zip(tape_designs(max(len(tapes), 16)), tapes, strict=False)
        found = [
            Scan(scan.name, scan.heights, scan.spacing, labels={"tape": tape} if tape else {})
            for design, tape in designs
            for scan in generate_lot(replace(design, name=tape), seed=seed, scans=scans, **shape)
        ]
        ingest_scans(lake, found, batch=batch)

    return add


@pytest.fixture(scope="session")
def awkward_names():
    return TAPES, LOT


@pytest.fixture(scope="session")
def full_lake(tmp_path_factory, add_lot):
    """Four tapes with awkward names, both models, and a later lot that is far too rough."""
    lake = Lake.open(tmp_path_factory.mktemp("report") / "lake", create=True)
    add_lot(lake, "first", TAPES, scans=6, lines=3, samples=512)
    for recipe in ("default", "paper"):
        train(lake, recipe)
    add_lot(lake, LOT, TAPES[:1], seed=1, scans=6, lines=3, samples=512, roughness=2.0)
    run(lake)
    return lake


@pytest.fixture(scope="session")
def full_report(full_lake, tmp_path_factory):
    return write_report(full_lake, tmp_path_factory.mktemp("page") / "r.html", against="first")
