"""Heat in two plies that are joined by the resistance of a thin gap.

T = Σ X_j(x) Z_j(z), where the Z_j are the plies' own modes. With q the flux from tape to substrate,
and v_j the value of Z_j at the face (+ for the substrate, − for the tape), a backward-Euler step is

    (1 + dt λ_j − dt α D_xx) X_j' = X_j + dt (s_j + v_j q),        R q = −Σ v_j X_j'.

Eliminating X' leaves (R + G) q = the jump in temperature without any flux, with G a short
convolution. So the modes are swept twice a step, however many iterations q takes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pipelines.common.compiled import REASSOCIATE, kernel
from pipelines.tape.consolidation.kernels.press import (
    Cells,
    Load,
    Press,
    advance,
    begin_step,
    start,
    take_snapshot,
)

PLY_MODES = 16
MODES = 2 * PLY_MODES
"""The substrate's modes, then the tape's. A constant, so that the loops over them unroll."""
TOLERANCE = 0.02
"""Kelvin rms, on the jump across the gap."""
REACH = 1e-5
"""The convolution is cut where it has fallen to this share."""
ITERATIONS = 200


class Modes(NamedTuple):
    decay: np.ndarray
    """λ_j"""
    face: np.ndarray
    """v_j"""
    source: np.ndarray
    """s_j"""
    initial: np.ndarray
    """X_j at the nip."""
    diffusivity: float
    contact_resistance: float
    """Between the centres of the two first cells, without air."""
    air_resistance: float
    """What each metre of gap adds."""


class Stepper(NamedTuple):
    """All that depends on the length of a time step."""

    duration: float
    coupling: float
    """c = dt α / dx²"""
    pivots: np.ndarray
    """(cell, mode): the reciprocal pivots of the tridiagonal matrices."""
    response: np.ndarray
    """G at 0, 1, 2, ... cells from a unit flux."""
    mirror: np.ndarray
    """The cell at each place of a row that is extended past both walls by the reach of G."""
    extended: np.ndarray


class Heat(NamedTuple):
    amplitudes: np.ndarray
    """X_j(x) as (cell, mode)."""
    swept: np.ndarray
    flux: np.ndarray
    earlier_flux: np.ndarray
    work: np.ndarray


@kernel
def simulate(
    load: Load, modes: Modes, gap: np.ndarray, spacing: float, cell_count: int
) -> tuple[Press, np.ndarray, np.ndarray]:
    """One profile under the roller. Also returns X at each snapshot and at the end."""
    press, flow = start(load, gap, spacing, cell_count)
    heat = open_heat(modes, cell_count)
    width = spacing * len(gap) / cell_count
    stepper = prepare_step(modes, load.interval / load.substeps, width, cell_count)
    snapshots = np.empty((len(load.snapshot_steps), cell_count, MODES))
    for step in range(load.steps + 1):
        substeps = begin_step(load, press, step) if step else 0
        for _ in range(substeps):
            if stepper.duration != load.interval / substeps:
                stepper = prepare_step(modes, load.interval / substeps, width, cell_count)
            conduct(modes, stepper, heat, press.cells)
            flow = advance(load, press, flow, step, stepper.duration)
        snapshot = take_snapshot(load, press, step)
        if snapshot >= 0:
            for cell in range(cell_count):
                for j in range(MODES):
                    snapshots[snapshot, cell, j] = heat.amplitudes[cell, j]
    return press, snapshots, heat.amplitudes


@kernel
def open_heat(modes: Modes, cells: int) -> Heat:
    amplitudes = np.empty((cells, MODES))
    for cell in range(cells):
        for j in range(MODES):
            amplitudes[cell, j] = modes.initial[j]
    swept = np.empty((cells, MODES))
    return Heat(amplitudes, swept, np.zeros(cells), np.zeros(cells), np.empty((5, cells)))


@kernel
def prepare_step(modes: Modes, duration: float, width: float, cells: int) -> Stepper:
    coupling = duration * modes.diffusivity / width**2 if cells > 1 else 0.0
    pivots = np.empty((cells, MODES))
    for cell in range(cells):
        neighbours = int(cell > 0) + int(cell < cells - 1)
        for j in range(MODES):
            diagonal = 1.0 + duration * modes.decay[j] + neighbours * coupling
            pivots[cell, j] = 1.0 / (diagonal - (coupling**2 * pivots[cell - 1, j] if cell else 0))

    # Far from the walls, (b − c D)⁻¹ is ρ^|distance| / sqrt(b (b + 4c)). Walls act as mirrors.
    reach = int(np.log(REACH) / np.log(_falloff(1.0, coupling)))
    response = np.zeros(min(reach, cells) + 1)
    for j in range(MODES):
        diagonal = 1.0 + duration * modes.decay[j]
        falloff = _falloff(diagonal, coupling)
        peak = duration * modes.face[j] ** 2 / np.sqrt(diagonal * (diagonal + 4 * coupling))
        for distance in range(len(response)):
            images = falloff**distance + falloff ** (2 * cells - distance)
            shared = 0.5 if distance == cells else 1.0
            response[distance] += shared * peak * images / (1.0 - falloff ** (2 * cells))
    mirror = np.empty(cells + 2 * (len(response) - 1), np.int64)
    for place in range(len(mirror)):
        cell = (place - len(response) + 1) % (2 * cells)
        mirror[place] = min(cell, 2 * cells - 1 - cell)
    return Stepper(duration, coupling, pivots, response, mirror, np.empty(len(mirror)))


@kernel
def _falloff(diagonal: float, coupling: float) -> float:
    return 2 * coupling / (diagonal + 2 * coupling + np.sqrt(diagonal * (diagonal + 4 * coupling)))


@kernel
def conduct(modes: Modes, stepper: Stepper, heat: Heat, cells: Cells) -> None:
    """One step on the gaps in `cells`, whose face temperatures it then sets."""
    _sweep(modes, stepper, heat.amplitudes, heat.flux, 0.0, heat.swept, cells)
    _solve_flux(modes, stepper, heat, cells)
    _sweep(modes, stepper, heat.amplitudes, heat.flux, 1.0, heat.swept, cells)
    for cell in range(len(cells.gap)):
        for j in range(MODES):
            heat.amplitudes[cell, j] = heat.swept[cell, j]


@kernel(fastmath=REASSOCIATE)
def _sweep(
    modes: Modes,
    stepper: Stepper,
    before: np.ndarray,
    flux: np.ndarray,
    share: float,
    after: np.ndarray,
    cells: Cells,
) -> None:
    """Solve every mode's tridiagonal system, under this share of the flux."""
    duration, coupling, pivots = stepper.duration, stepper.coupling, stepper.pivots
    count = len(flux)
    for cell in range(count):
        for j in range(MODES):
            gain = duration * (modes.source[j] + modes.face[j] * share * flux[cell])
            carried = coupling * after[cell - 1, j] if cell else 0.0
            after[cell, j] = (before[cell, j] + gain + carried) * pivots[cell, j]
    for cell in range(count - 1, -1, -1):
        if cell < count - 1:
            for j in range(MODES):
                after[cell, j] += coupling * pivots[cell, j] * after[cell + 1, j]
        substrate = tape = 0.0
        for j in range(PLY_MODES):
            substrate += modes.face[j] * after[cell, j]
            tape -= modes.face[PLY_MODES + j] * after[cell, PLY_MODES + j]
        cells.substrate_face[cell], cells.tape_face[cell] = substrate, tape


@kernel(fastmath=REASSOCIATE)
def _solve_flux(modes: Modes, stepper: Stepper, heat: Heat, cells: Cells) -> None:
    """(R + G) q = T_tape − T_substrate, by preconditioned conjugate gradients."""
    flux, count = heat.flux, len(heat.flux)
    resistance, scale, residual = heat.work[0], heat.work[1], heat.work[2]
    direction, image = heat.work[3], heat.work[4]
    for i in range(count):
        resistance[i] = modes.contact_resistance + modes.air_resistance * cells.gap[i]
        scale[i] = 1.0 / (resistance[i] + stepper.response[0])
        flux[i], heat.earlier_flux[i] = 2 * flux[i] - heat.earlier_flux[i], flux[i]
        direction[i] = 0.0
    _temperature_drop(stepper, resistance, flux, image)
    for i in range(count):
        residual[i] = cells.tape_face[i] - cells.substrate_face[i] - image[i]

    earlier_norm = 1.0
    for iteration in range(ITERATIONS):
        norm = error = 0.0
        for i in range(count):
            norm += scale[i] * residual[i] ** 2
            error += residual[i] ** 2
        # One iteration is always made: the extrapolated guess alone would drift.
        if error <= (TOLERANCE**2 if iteration else 1e-24) * count:
            return
        for i in range(count):
            direction[i] = scale[i] * residual[i] + norm / earlier_norm * direction[i]
        _temperature_drop(stepper, resistance, direction, image)
        curvature = 0.0
        for i in range(count):
            curvature += direction[i] * image[i]
        for i in range(count):
            flux[i] += norm / curvature * direction[i]
            residual[i] -= norm / curvature * image[i]
        earlier_norm = norm


@kernel(fastmath=REASSOCIATE)
def _temperature_drop(
    stepper: Stepper, resistance: np.ndarray, flux: np.ndarray, out: np.ndarray
) -> None:
    """(R + G) q"""
    response, extended, reach = stepper.response, stepper.extended, len(stepper.response) - 1
    for place in range(len(extended)):
        extended[place] = flux[stepper.mirror[place]]
    for i in range(len(flux)):
        out[i] = (resistance[i] + response[0]) * flux[i]
    for distance in range(1, reach + 1):
        left, right = extended[reach - distance :], extended[reach + distance :]
        for i in range(len(flux)):
            out[i] += response[distance] * (left[i] + right[i])
