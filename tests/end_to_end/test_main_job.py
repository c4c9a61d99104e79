"""From files to predictions through the command line, on generated and on measured data."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from lakehouse import Lake
from pipelines.tape import consolidate, generate_lot, prepare, tape_designs
from tests.lakehouse.toy import files_in

UNITS = ["--unit", "um", "--spacing", "3.5um"]


def save_lot(folder, seed, scans=3):
    for design in tape_designs(3):
        (folder / design.name).mkdir(parents=True)
        for index, scan in enumerate(generate_lot(design, seed=seed, scans=scans, lines=4)):
            np.save(folder / design.name / f"{index}.npy", scan.heights)
    return folder


@pytest.fixture(scope="module")
def computed(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("main-job")
    lot = save_lot(folder / "lot", seed=1)
    command("ingest", folder / "lake", lot, "--tape-from-folder", "--batch", "first", *UNITS)
    command("run", folder / "lake")
    return folder


@pytest.fixture
def lake(computed, tmp_path):
    return Lake.open(shutil.copytree(computed / "lake", tmp_path / "lake"))


def test_the_lake_holds_what_the_functions_give(lake, computed):
    heights = np.load(computed / "lot/tape-02/1.npy")
    (file,) = [s.name for s in lake.sources().values() if s.name.endswith("tape-02/1.npy")]
    direct = consolidate(prepare(heights, 3.5).height, spacing=3.5)
    np.testing.assert_allclose(lake.read("contact", file=file).dic, direct.dic, atol=1e-6)
    assert lake.read("temperature").temperature.dims == ("profile", "time", "z", "x")
    assert lake.set_aside("contact") == {}


def test_a_second_batch_is_computed_alone(command, lake, tmp_path):
    before = files_in(lake)
    lot = save_lot(tmp_path / "lot", seed=2, scans=1)
    command("ingest", lake.location, lot, "--tape-from-folder", "--batch", "second", *UNITS)
    status = json.loads(command("status", lake.location, "--json").out)
    assert {tuple(d["batches_to_run"]) for d in status["datasets"][1:]} == {("second",)}

    second = json.loads(command("run", lake.location, "--json").out)
    assert (second["batches"], set(second["rows"].values())) == (["second"], {12})
    assert before.items() <= files_in(lake).items()
    after = files_in(lake)
    assert "Nothing to compute" in command("run", lake.location).out
    assert files_in(lake) == after


def test_an_edited_process_file_does_not_move_the_default(command, lake, tmp_path):
    default = lake.read("contact").dic.values
    finals = []
    for pressure in (2.0, 4.0):
        (tmp_path / "mine.toml").write_text(
            f'extends = "apc2-reference"\npressure_mpa = {pressure}'
        )
        command("run", lake.location, "--only", "contact", "--process", tmp_path / "mine.toml")
        finals.append(lake.read("contact", process="mine").dic.values[:, -1].mean())
    assert default[:, -1].mean() < finals[0] < finals[1]
    np.testing.assert_array_equal(lake.read("contact").dic, default)
    assert "Nothing" in command("run", lake.location, "--only", "contact", "--process", "mine").out


def test_upkeep_through_the_command(command, lake, tmp_path):
    (tmp_path / "labels.csv").write_text("file;supplier\ntape-01/0.npy;North\n")
    command("relabel", lake.location, "--labels", tmp_path / "labels.csv")
    command("relabel", lake.location, "--where", "supplier=North", "--set", "tape=odd one")
    command("retract", lake.location, "--tape", "odd one")
    command("export", lake.location, tmp_path / "out.csv", "--tape", "tape-01")
    for name in ("compact", "vacuum", "verify"):
        command(name, lake.location)
    lines = (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert len(lines) == 1 + 8
    assert "uncalibrated" in lines[1]
    actions = [entry["action"] for entry in json.loads(command("log", lake.location, "--json").out)]
    assert actions[-5:] == ["relabel", "relabel", "retract", "compact", "vacuum"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such"), ("x,z\n0,1\n1,3\n2,2\n3,5\n", "unit"), ("x (um),z (um)\n0,1\n", "point")],
)
def test_a_bad_file_gets_one_line_and_changes_nothing(command, lake, tmp_path, content, cause):
    if content:
        (tmp_path / "bad.csv").write_text(content)
    before = files_in(lake)
    for location in (lake.location, tmp_path / "new"):
        (line,) = command("ingest", location, tmp_path / "bad.csv", status=2).err.splitlines()
        assert "bad.csv" in line
        assert cause in line.lower()
    assert files_in(lake) == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["run", "train", "status", "log", "verify", "compact", "report"])
def test_a_path_that_is_not_a_lake_gets_one_line(command, tmp_path, name):
    (line,) = command(name, tmp_path, status=2).err.splitlines()
    assert "not a lake" in line
    assert not list(tmp_path.iterdir())


def test_help_imports_no_numerical_library():
    program = "import sys, pipelines.cli.app; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "pydantic", "dask"} & set(imported)


@pytest.mark.parametrize(("name", "units"), [("toolmarks", []), ("synthetic-tapes", UNITS)])
def test_the_whole_chain_on_supplied_data(command, shared_data, tmp_path, name, units):
    lake, folders = tmp_path / "lake", sorted((shared_data / name).iterdir())[:5]
    held_out = [sorted(folder.iterdir())[-1] for folder in folders]
    files = [file for folder in folders for file in folder.iterdir() if file not in held_out]
    command("ingest", lake, *files, "--tape-from-folder", *units)
    command("ingest", lake, shared_data / "reference/levy-profile.csv")
    command("run", lake)
    command("train", lake)

    final = Lake.open(lake).read("contact").dic.isel(time=-1).values
    assert len(final) == 1 + len(files) * (7 if units else 1)
    assert ((final > 0) & (final <= 1)).all()
    answers = json.loads(command("predict", lake, *held_out, *units, "--json").out)
    assert {"file", "profile", "tape", "known", "dic"} <= answers[0].keys()
    assert np.mean([f"/{answer['tape']}/" in answer["file"] for answer in answers]) >= 0.8
