"""Profiles and processes that several tests share."""

import numpy as np

from catalog.process import load_process
from pipelines.tape.consolidation.simulation import consolidate
from pipelines.tape.synthetic import generate_lot, tape_designs

REFERENCE = load_process()
COSINE = 5 * np.cos(2 * np.pi * (np.arange(800) + 0.5) / 100)
HOT = 400.0


def generated(tape, lines=1, samples=800):
    design = tape_designs()[tape]
    return generate_lot(design, seed=tape, scans=1, lines=lines, samples=samples)[0].heights


def insulated(face, bulk):
    return {"face_temperature_c": face, "bulk_temperature_c": bulk, "far_side_w_m2_k": 0}


def isothermal(squeeze=1.0, depth=20.0, **changes):
    """A rigid platen at a constant temperature, for which S = ∫ P/μ dt is `squeeze`."""
    material = {"mobile_depth_um": depth, "viscosity": {"prefactor_pa_s": 1e3, "activation_k": 0}}
    ply = insulated(HOT, HOT)
    held = REFERENCE.changed(
        rigid=True, pressure_mpa=squeeze * 1e-2, material=material, tape=ply, substrate=ply
    )
    return held.changed(**changes)


def simulated_dic(heights, spacing=3.5, process=REFERENCE, **options):
    return consolidate(heights, spacing, process, **options).dic.values[:, -1]


def order(sizes, errors):
    """The p of error ∝ size^p."""
    return np.polyfit(np.log(sizes), np.log(np.abs(errors)), 1)[0]
