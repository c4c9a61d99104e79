"""Measurements made by the coupled solver from known constants."""

from functools import cache

import numpy as np

from catalog.process import load_process
from pipelines.tape.decisions.calibration.measurements import Measurement
from tests.pipelines.tape.decisions.tapes import HEIGHTS, simulated

LINES = 12
TRUTH = {"viscosity_scale": 0.5, "mobile_depth_um": 8.0}
SETTINGS = [(400, 0.3), (200, 0.6), (100, 1.0), (100, 3.0)]


@cache
def mean_dic(tape, speed, pressure, **constants):
    process = load_process().with_settings(
        speed_mm_s=speed, pressure_mpa=pressure, material=constants
    )
    return float(simulated(tape, process, LINES).final_dic.mean())


def measure(noise, seed=0, tapes=HEIGHTS, settings=SETTINGS, **constants):
    random = np.random.default_rng(seed)
    return [
        Measurement(
            random.normal(mean_dic(tape, speed, pressure, **TRUTH | constants), noise),
            tape,
            settings={"speed_mm_s": speed, "pressure_mpa": pressure},
            origin=f"{tape} at {pressure} MPa",
        )
        for tape in tapes
        for speed, pressure in settings
    ]
