"""How often `qualify` rejects generated lots, through a lake, and how long it takes.

Every tape has its own qualified lots. The lots of each kind are spread evenly over the 16 tapes.
"""

import argparse
import hashlib
import tempfile
import time
from collections import Counter
from dataclasses import replace

import numpy as np

from catalog.dataset import load_dataset
from lakehouse import Lake
from lakehouse.blocks import Source
from pipelines.tape.decisions.lots.qualify import qualify
from pipelines.tape.synthetic import generate_lot, tape_designs

KINDS = {
    "unchanged": {},
    "roughness +30 %": {"roughness": 1.3},
    "roughness −30 %": {"roughness": 0.7},
    "lateral scale +30 %": {"lateral": 1.3},
    "lateral scale −30 %": {"lateral": 0.7},
}


def add_lot(lake, name, scans):
    sources = []
    for scan in scans:
        lines, samples = scan.heights.shape
        piece = {
            "height": scan.heights,
            "length": np.full(lines, samples, np.int32),
            "spacing": np.full(lines, scan.spacing),
        }
        digest = hashlib.sha256(scan.heights.tobytes()).hexdigest()[:16]
        sources.append(Source(digest, scan.name, [piece], {"tape": scan.tape}))
    lake.add(load_dataset("scans"), sources, batch=name)


def main(lots, qualified, seed, plain, **options):
    verdicts, seconds = {kind: Counter() for kind in KINDS}, []
    designs = tape_designs(seed=seed)
    if plain:
        bare = {"fibre_relief": 0.0, "groove_depth": 0.0, "waviness_rms": 0.0, "resin_share": 1e-9}
        designs = [replace(design, **bare) for design in designs]
    for index, design in enumerate(designs):
        with tempfile.TemporaryDirectory() as folder:
            lake = Lake.open(f"{folder}/lake", create=True)
            against = [f"qualified-{number}" for number in range(qualified)]
            for number, name in enumerate(against):
                add_lot(lake, name, generate_lot(design, seed=10_000 + number, **options))
            for kind, change in KINDS.items():
                for number in range(index, lots, len(designs)):
                    name = f"{kind} {number}"
                    add_lot(lake, name, generate_lot(design, seed=number, **change, **options))
                    start = time.perf_counter()
                    verdicts[kind][qualify(lake, name, against).verdict] += 1
                    seconds.append(time.perf_counter() - start)
    print(f"{lots} synthetic lots of each kind, of 10 scans, against {qualified} qualified lots")
    for kind, counts in verdicts.items():
        target = "at least 90 %" if KINDS[kind] else "at most 5 %"
        print(
            f"  {kind:20} rejected {counts['reject'] / lots:6.1%} (target {target}), "
            f"too little data {counts['too little data'] / lots:.1%}"
        )
    print(f"  one verdict takes {1000 * np.median(seconds):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lots", type=int, default=48, help="of each kind; 200 takes minutes")
    parser.add_argument("--qualified", type=int, default=4, help="qualified lots of each tape")
    parser.add_argument("--lines", type=int, default=7, help="of each scan")
    parser.add_argument("--scatter", type=float, default=0.03, help="from lot to lot")
    parser.add_argument("--seed", type=int, default=0, help="of the 16 tapes")
    parser.add_argument("--plain", action="store_true", help="filtered noise: bundles alone")
    main(**vars(parser.parse_args()))
