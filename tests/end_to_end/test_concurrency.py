import subprocess
import sys

import numpy as np
import xarray as xr

from lakehouse import Lake
from pipelines.tape import generate_lot, run, tape_designs
from pipelines.tape.ingest.adding import ingest_scans

WRITER = """
import sys
from lakehouse import Lake
from pipelines.tape import run
from pipelines.tape.ingest.adding import ingest_scans

print("ready", flush=True)
sys.stdin.read()
lake = Lake.open(sys.argv[1], create=True)
for first, second in zip(sys.argv[2::2], sys.argv[3::2]):
    ingest_scans(lake, [first, second], unit="um", spacing=3.5)
    run(lake, ["images", "contact"])
"""


def test_four_writers_lose_and_duplicate_nothing(location, tmp_path):
    scans = generate_lot(tape_designs(1)[0], seed=0, scans=10, lines=2, samples=200)
    files = [tmp_path / f"{index}.npy" for index in range(10)]
    for file, scan in zip(files, scans, strict=True):
        np.save(file, scan.heights)
    alone = Lake.open(tmp_path / "alone", create=True)
    ingest_scans(alone, files, unit="um", spacing=3.5)
    run(alone, ["images", "contact"])

    # Each writer brings two files of its own, and two that all the others bring too.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    shares = [[files[8], files[n], files[9], files[4 + n]] for n in range(4)]
    command = [sys.executable, "-c", WRITER, location]
    writers = [subprocess.Popen([*command, *share], **pipes) for share in shares]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 4

    lake = Lake.open(location)
    assert lake.verify().intact
    for dataset in alone.datasets:
        found, expected = (one.read(dataset).drop_vars("batch") for one in (lake, alone))
        xr.testing.assert_equal(
            found.compute().sortby("profile"), expected.compute().sortby("profile")
        )
