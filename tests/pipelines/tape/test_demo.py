import shutil

import numpy as np
import pytest

from lakehouse import Lake
from lakehouse.errors import InputError
from pipelines.tape.demo import run_demo
from pipelines.tape.ingest.adding import ingest_scans


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("own", ["report.html", "lake/notes.txt", "lake", "a lake", "a file"])
def test_the_demo_leaves_a_users_files_alone(tmp_path, own):
    folder = tmp_path / "demo"
    if own == "a lake":
        ingest_scans(
            Lake.open(folder / "lake", create=True), np.arange(9.0), unit="um", spacing=3.5
        )
    else:
        path = folder if own == "a file" else folder / own
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError):
        run_demo(folder)
    assert contents(tmp_path) == before


def test_a_second_run_adds_nothing_and_ends_with_both_verdicts(demo, command, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "demo")
    (folder / "notes.txt").write_text("mine")
    before = contents(folder / "lake")
    printed = command("demo", folder).out
    assert contents(folder / "lake") == before
    assert (folder / "notes.txt").read_text() == "mine"
    order = ["on synthetic tapes", "Accept lot-new", "fastest setting", "Reject lot-drifted"]
    assert sorted(order, key=printed.index) == order
    assert "These tapes are synthetic" in (folder / "report.html").read_text("utf-8")
    profiles = Lake.open(folder / "lake").read("profiles", batch="sixteen-tapes")
    assert (profiles.height.shape, len(set(profiles.tape.values))) == ((1359, 800), 16)
