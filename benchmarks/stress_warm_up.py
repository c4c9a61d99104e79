"""Importing this loads the compiled kernels, so that forked commands start work at once."""

import tempfile

import dask

from lakehouse import Lake
from pipelines.tape import generate_lot, run, tape_designs
from pipelines.tape.ingest.adding import ingest_scans

with tempfile.TemporaryDirectory() as folder, dask.config.set(scheduler="synchronous"):
    lake = Lake.open(folder, create=True)
    (scan,) = generate_lot(tape_designs(1)[0], seed=0, scans=1)
    ingest_scans(lake, scan.heights, unit="um", spacing=scan.spacing)
    run(lake)
