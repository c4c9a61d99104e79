"""How often the intervals of `calibrate` hold the constants that made the measurements.

    python -m benchmarks.calibration [--truths 4] [--repeats 3] [--length]

Measurements are the coupled solver's mean DIC for four synthetic tapes under four settings, with
Gaussian noise. Each truth is drawn at random, and each repeat has new noise.
"""

import argparse
import tempfile
import time

import numpy as np

from catalog.process import load_process
from lakehouse import Lake
from pipelines.tape.consolidation.simulation import consolidate
from pipelines.tape.decisions.calibration.calibrating import USUAL_FIT, calibrate
from pipelines.tape.decisions.calibration.measurements import Measurement
from pipelines.tape.ingest.adding import ingest_scans
from pipelines.tape.ingest.scan import Scan
from pipelines.tape.surface.preparation import prepare
from pipelines.tape.synthetic import generate_lot, tape_designs

NOISE = 0.01
SETTINGS = [
    {"speed_mm_s": speed, "pressure_mpa": pressure}
    for speed, pressure in [(400, 0.3), (200, 0.5), (100, 1.0), (100, 2.5)]
]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--truths", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--length", action="store_true", help="fit the conforming length too")
    arguments = parser.parse_args()
    fit = (*USUAL_FIT, "conforming-length") if arguments.length else USUAL_FIT

    random, inside, left_out, seconds, apart = np.random.default_rng(0), {}, [], [], []
    with tempfile.TemporaryDirectory() as folder:
        lake, profiles = Lake.open(folder, create=True), {}
        for design in tape_designs(4, seed=1):
            heights = np.concatenate([s.heights for s in generate_lot(design, seed=0, lines=5)])
            ingest_scans(lake, Scan(design.name, heights, 3.5), tape=design.name)
            profiles[design.name] = prepare(heights, 3.5).height
        for _ in range(arguments.truths):
            truth = draw_constants(random, arguments.length)
            exact = list(simulate(profiles, truth))
            for _ in range(arguments.repeats):
                rows = [
                    Measurement(min(random.normal(dic, NOISE), 1.0), tape, settings=settings)
                    for tape, settings, dic in exact
                ]
                start = time.perf_counter()
                result = calibrate(lake, rows, fit=fit)
                seconds.append(time.perf_counter() - start)
                left_out.append(result.leave_one_out_error)
                apart.append(result.told_apart)
                for key, found in result.constants.items():
                    inside.setdefault(key, []).append(found.low <= truth[key] <= found.high)
    for key, hits in inside.items():
        print(f"{key}: inside its interval in {sum(hits)} of {len(hits)} fits (target: 95 %)")
    print(f"constants told apart in {sum(apart)} of {len(apart)} fits")
    print(f"leave-one-out error {np.sqrt(np.mean(np.square(left_out))):.4f} (noise {NOISE})")
    print(f"one fit of {len(rows)} measurements: {np.median(seconds):.2f} s")


def draw_constants(random, with_length):
    depth = np.exp(random.uniform(np.log(3), np.log(40)))
    # Flow goes with the cube of the film's thickness; this keeps the DIC within a measurable range.
    scale = 4 * ((depth + 5) / 25) ** 3 * random.lognormal(0, 0.7)
    length = {"conforming_length_mm": random.uniform(0.4, 2.0)} if with_length else {}
    return {"viscosity_scale": scale, "mobile_depth_um": depth} | length


def simulate(profiles, truth):
    for tape, heights in profiles.items():
        for settings in SETTINGS:
            process = load_process().with_settings(material=truth, **settings)
            yield tape, settings, float(consolidate(heights, 3.5, process).dic[:, -1].mean())


if __name__ == "__main__":
    main()
