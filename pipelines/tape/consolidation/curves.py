"""The contact-curve method: one curve DIC(S) a profile, and one 1-D heat solve a process.

With a viscosity that is uniform along the bond line, a process acts on contact only through
S = ∫ P/μ dt. The method takes S, healing and degradation from flat faces. Lengths are in µm.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from catalog.material import Material
from catalog.process import REFERENCE, Process, load_process
from lakehouse.errors import InputError
from pipelines.tape.consolidation.conditions import Conditions
from pipelines.tape.consolidation.geometry import Profiles, geometry_constants
from pipelines.tape.consolidation.kernels.curve import dic_after, dic_curves
from pipelines.tape.consolidation.kernels.laws import degradation, healing
from pipelines.tape.consolidation.plies import KELVIN
from pipelines.tape.consolidation.solvers import cool_down, solve_thin_gap
from pipelines.tape.consolidation.substrate import Substrate

SQUEEZES = np.append(0.0, np.logspace(-4, 8, 12 * 20 + 1))
"""The values of S at which every curve is given."""
_LOG_SQUEEZES = np.log(SQUEEZES[1:])

ProcessLike = str | os.PathLike[str] | Process


class FlatPass(NamedTuple):
    """What a process does to two flat faces."""

    squeeze: float
    """S = ∫ P/μ dt"""
    healing: float
    """After cooling, of a point that touched at the nip."""
    degradation: float
    """After heating, pressing and cooling, on the face that suffers more."""
    melted: bool
    peak_temperature_c: float
    """Of the bond line under the roller."""
    healing_by_node: np.ndarray
    """The final healing of the contact that is first made on the way to each of SQUEEZES."""


class Outcomes(NamedTuple):
    """After cooling. `dic` and `bonding` are (process, profile); the others are (process,)."""

    dic: np.ndarray
    bonding: np.ndarray
    healing: np.ndarray
    degradation: np.ndarray
    melted: np.ndarray
    squeeze: np.ndarray
    calibrated: np.ndarray


def flat_pass(process: ProcessLike = REFERENCE) -> FlatPass:
    """The 1-D solve of a process. The latest few thousand are remembered."""
    return _flat_pass(load_process(process).model_dump_json())


@lru_cache(maxsize=4096)
def _flat_pass(definition: str) -> FlatPass:
    conditions = Conditions(Process.model_validate_json(definition))
    solution = solve_thin_gap(conditions, np.zeros(1), 1.0, 1)
    welding, dose = cool_down(conditions, solution)
    history = solution.press.history
    squeeze = float(history["squeeze"][-1])
    reached = np.minimum(SQUEEZES, squeeze)
    halfway = (reached[1:] + reached[:-1]) / 2
    touched_at = np.append(0.0, np.interp(halfway, history["squeeze"], history["welding"]))
    return FlatPass(
        squeeze=squeeze,
        healing=healing(welding),
        degradation=degradation(dose, conditions.laws.onset),
        melted=bool(history["melted"][-1]),
        peak_temperature_c=float(history["bond_line"].max() - KELVIN),
        healing_by_node=np.clip(welding - touched_at, 0.0, 1.0) ** 0.25,
    )


def final_dic(
    heights: ArrayLike,
    spacing: ArrayLike,
    process: ProcessLike = REFERENCE,
    *,
    material: str | os.PathLike[str] | Material | None = None,
    substrate: Substrate | None = None,
    ids: Sequence[str] | None = None,
) -> np.ndarray:
    """The final DIC of each profile, without tracing its curve. Arguments as `consolidate`."""
    process = load_process(process, material)
    profiles = Profiles.check(heights, spacing, process, substrate, ids)
    squeeze, depth = flat_pass(process).squeeze, process.material.mobile_depth_um * 1e-6
    dic = np.zeros(len(profiles))
    for group in profiles.gaps():
        dic[group.rows] += dic_after(group.gaps, group.spacing, depth, squeeze)
    return dic / profiles.pairings


def contact_curves(
    heights: ArrayLike,
    spacing: ArrayLike,
    process: ProcessLike = REFERENCE,
    *,
    material: str | os.PathLike[str] | Material | None = None,
    substrate: Substrate | None = None,
    ids: Sequence[str] | None = None,
) -> np.ndarray:
    """DIC at each of SQUEEZES: (profile, squeeze). Arguments as `consolidate`.

    Of the process only the mobile depth, the conforming length, the level and the substrate count.
    """
    process = load_process(process, material)
    profiles = Profiles.check(heights, spacing, process, substrate, ids)
    depth = process.material.mobile_depth_um * 1e-6
    curves = np.zeros((len(profiles), len(SQUEEZES)))
    for group in profiles.gaps():
        curves[group.rows] += dic_curves(group.gaps, group.spacing, depth, SQUEEZES)
    return curves / profiles.pairings


def dic_at(curves: Any, squeeze: ArrayLike) -> np.ndarray:
    """Each curve at one value of S, or at one value for each curve."""
    rows = _as_curves(curves)
    position = np.broadcast_to(_position(np.asarray(squeeze, dtype=np.float64)), len(rows))
    node, each = np.minimum(position.astype(int), len(SQUEEZES) - 2), np.arange(len(rows))
    return rows[each, node] + (position - node) * (rows[each, node + 1] - rows[each, node])


def outcomes(curves: Any, processes: ProcessLike | Iterable[ProcessLike]) -> Outcomes:
    """What each process makes of each profile, from `contact_curves` or the lake's `contact_curve`.

    The processes may differ in speed, load, heat and viscosity, but not in what a curve depends on.
    """
    if isinstance(processes, str | os.PathLike | Process):
        processes = [processes]
    chosen = [load_process(process) for process in processes]
    for process in chosen[1:]:
        if geometry_constants(process) != geometry_constants(chosen[0]):
            raise InputError(
                f"{process.name} and {chosen[0].name} differ in mobile depth, conforming length, "
                "level or substrate, so they need contact curves of their own."
            )
    passes = [flat_pass(process) for process in chosen]
    squeeze = np.array([each.squeeze for each in passes])
    # Both answers are sums over the contact that is gained from node to node.
    gains = np.diff(_as_curves(curves), prepend=0.0).T
    reached = np.clip(_position(squeeze)[:, None] + 1 - np.arange(len(SQUEEZES)), 0.0, 1.0)
    healed = np.reshape([each.healing_by_node for each in passes], reached.shape)
    return Outcomes(
        dic=np.minimum(reached @ gains, 1.0),
        bonding=np.minimum((reached * healed) @ gains, 1.0),
        healing=np.array([each.healing for each in passes]),
        degradation=np.array([each.degradation for each in passes]),
        melted=np.array([each.melted for each in passes]),
        squeeze=squeeze,
        calibrated=np.array([process.material.calibrated is not None for process in chosen]),
    )


def _position(squeeze: np.ndarray) -> np.ndarray:
    """A fractional index into SQUEEZES: linear in log S, and in S below the first positive node."""
    if not (squeeze >= 0).all():
        raise InputError("S = ∫ P/μ dt must be a number, and not negative.")
    least = SQUEEZES[1]
    nodes = np.arange(len(_LOG_SQUEEZES))
    above = np.interp(np.log(np.maximum(squeeze, least)), _LOG_SQUEEZES, nodes)
    return np.minimum(squeeze / least, 1.0) + above


def _as_curves(curves: Any) -> np.ndarray:
    rows = np.atleast_2d(np.asarray(getattr(curves, "dic", curves), dtype=np.float64))
    if rows.ndim != 2 or rows.shape[1] != len(SQUEEZES):
        raise InputError(f"Contact curves have shape (profile, {len(SQUEEZES)}), not {rows.shape}.")
    return rows
