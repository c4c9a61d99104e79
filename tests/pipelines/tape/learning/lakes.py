"""Small lakes of synthetic tapes, made without files."""

import hashlib

import numpy as np

from catalog.dataset import load_dataset
from lakehouse import Lake, Source
from pipelines.tape.synthetic import SyntheticScan, generate_lot, tape_designs

DESIGNS = tape_designs(8, seed=11)


def scans_of(designs, scans=6, lines=3, seed=0, **options):
    options = {"scatter": 0.0, "samples": 512} | options
    lots = (generate_lot(each, seed=seed, scans=scans, lines=lines, **options) for each in designs)
    return [scan for lot in lots for scan in lot]


def scan_of(heights, tape, spacing=3.5, name="scan"):
    return SyntheticScan(name, tape, np.atleast_2d(heights), spacing)


def lake_of(location, scans, batch=None):
    def source(scan):
        lines, samples = scan.heights.shape
        piece = {
            "height": scan.heights,
            "length": np.full(lines, samples, np.int32),
            "spacing": np.full(lines, scan.spacing),
        }
        key = hashlib.sha256(scan.heights.tobytes()).hexdigest()[:16]
        return Source(key, scan.name, [piece], {"tape": scan.tape} if scan.tape else {})

    lake = Lake.open(location, create=True)
    lake.add(load_dataset("scans"), map(source, scans), batch)
    return lake
