"""Three small synthetic tapes, and the coupled solver on all of their profiles."""

import numpy as np

from lakehouse import Lake
from pipelines.tape.consolidation.simulation import consolidate
from pipelines.tape.ingest.adding import ingest_scans
from pipelines.tape.ingest.scan import Scan
from pipelines.tape.surface.preparation import prepare
from pipelines.tape.synthetic import generate_lot, tape_designs

SPACING = 3.5
HEIGHTS = {
    design.name: np.concatenate(
        [scan.heights for scan in generate_lot(design, seed=0, scans=20, lines=3, samples=400)]
    )
    for design in tape_designs(3, seed=2)
}


def lake_of_tapes(folder, lines=None):
    """Each tape is a batch of its own, named lot-1 and so on."""
    lake = Lake.open(folder, create=True)
    for number, (tape, heights) in enumerate(HEIGHTS.items(), start=1):
        ingest_scans(lake, Scan(tape, heights[:lines], SPACING), tape=tape, batch=f"lot-{number}")
    return lake


def simulated(tape, process, lines=None, **options):
    result = consolidate(
        prepare(HEIGHTS[tape][:lines], SPACING).height, SPACING, process, **options
    )
    return result.assign(final_dic=result.dic[:, -1])


def write_scan(path, heights):
    np.savetxt(path, heights, fmt="%.4f", delimiter=",")
    return path
