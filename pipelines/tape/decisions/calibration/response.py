"""The DIC that the model gives for each measurement, as a fast function of the constants."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from catalog.process import Process
from lakehouse.cluster import map_tasks
from pipelines.tape.consolidation.curves import SQUEEZES, dic_at
from pipelines.tape.consolidation.flat import flat_pass
from pipelines.tape.consolidation.geometry import geometry_constants
from pipelines.tape.decisions.calibration.constants import DEPTH, VISCOSITY, Constant
from pipelines.tape.decisions.samples import Sample, press, trace

if TYPE_CHECKING:
    from lakehouse.cluster import Progress

NODES = 9
PROFILES_AT_NODES = 32
SIMULATIONS, FEWEST_SIMULATED, MOST_SIMULATED = 128, 3, 16
"""For one correction, and the least and the most of them for one trial."""


class Trial(NamedTuple):
    """Some profiles under one process. Repeated measurements share a trial."""

    subject: str
    sample: Sample
    process: Process

    @property
    def surface(self) -> str:
        """Trials that agree in this have the same contact curves."""
        return f"{self.subject} {geometry_constants(self.process)}"

    def given(self, values: dict[str, float]) -> Trial:
        return self._replace(process=self.process.changed(material=values))


@dataclass(frozen=True)
class Response:
    """Splines through mean contact curves at a grid of depths and lengths.

    Viscosity needs no grid, since it only divides S. It is the first of the constants.
    """

    constants: Sequence[Constant]
    trials: Sequence[Trial]
    squeezes: np.ndarray
    """S of each trial at a viscosity scale of 1."""
    nodes: np.ndarray
    """(node, constant): the coordinates of the grid, with 0 for the viscosity."""
    splines: Sequence[CubicSpline]
    """For each constant but the first: the weights of its nodes."""
    curves: np.ndarray
    """(node × trial, squeeze)"""
    offsets: np.ndarray

    @classmethod
    def build(
        cls, constants: Sequence[Constant], trials: Sequence[Trial], progress: Progress | None
    ) -> Response:
        axes = [np.linspace(*constant.bounds, NODES) for constant in constants[1:]]
        nodes = np.array(list(product([0.0], *axes)))
        few = [trial._replace(sample=trial.sample[:PROFILES_AT_NODES]) for trial in trials]
        surfaces, owners = _distinct_surfaces(few)
        tasks = [(surface, _values(constants, node)) for node in nodes for surface in surfaces]
        means = np.array(map_tasks(_mean_curve, tasks, progress=progress))
        return cls(
            constants,
            trials,
            np.array([flat_pass(t.given({VISCOSITY.key: 1.0}).process).squeeze for t in trials]),
            nodes,
            [CubicSpline(axis, np.eye(NODES)) for axis in axes],
            means.reshape(len(nodes), len(surfaces), -1)[:, owners].reshape(-1, len(SQUEEZES)),
            np.zeros(len(trials)),
        )

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        """The mean DIC of each trial."""
        weights, factors = np.ones(1), np.full(len(self.nodes), -coordinates[0])
        for spline, coordinate in zip(self.splines, coordinates[1:], strict=True):
            weights = np.outer(weights, spline(coordinate)).ravel()
        if DEPTH in self.constants:
            # Flow goes with the cube of the film's thickness. With that taken out, the curves of
            # neighbouring depths nearly coincide, and few nodes are enough.
            depth = self.constants.index(DEPTH)
            factors += 3 * (coordinates[depth] - self.nodes[:, depth])
        squeezes = np.outer(np.exp(factors), self.squeezes)
        return (
            weights @ dic_at(self.curves, squeezes.ravel()).reshape(squeezes.shape) + self.offsets
        )

    def by_curves(self, values: dict[str, float]) -> np.ndarray:
        """The mean DIC of each trial, from curves of all its profiles at just these constants."""
        surfaces, owners = _distinct_surfaces(self.trials)
        means = np.array(map_tasks(_mean_curve, [(surface, values) for surface in surfaces]))
        return dic_at(means[owners], self.squeezes / values[VISCOSITY.key])

    def coupling(self, coordinates: np.ndarray) -> np.ndarray:
        """What the coupled solver adds to the curves' DIC. It hardly changes near a good fit."""
        values = _values(self.constants, coordinates)
        count = np.clip(SIMULATIONS // len(self.trials), FEWEST_SIMULATED, MOST_SIMULATED)
        few = [trial._replace(sample=trial.sample[:count]) for trial in self.trials]
        return np.array(map_tasks(partial(_coupling, values), few))

    def corrected(self, coordinates: np.ndarray, coupling: np.ndarray) -> Response:
        """Made to agree, at these constants, with all profiles and with the coupled solver."""
        exact = self.by_curves(_values(self.constants, coordinates)) + coupling
        return replace(self, offsets=self.offsets + exact - self(coordinates))


def _values(constants: Sequence[Constant], coordinates: np.ndarray) -> dict[str, float]:
    return {each.key: each.value(at) for each, at in zip(constants, coordinates, strict=True)}


def _distinct_surfaces(trials: Sequence[Trial]) -> tuple[list[Trial], np.ndarray]:
    keys = [trial.surface for trial in trials]
    _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
    return [trials[first] for first in firsts], owners


def _mean_curve(task: tuple[Trial, dict[str, float]]) -> np.ndarray:
    trial = task[0].given(task[1])
    return trace(trial.process, trial.sample).mean(axis=0)


def _coupling(values: dict[str, float], trial: Trial) -> float:
    _, sample, process = trial.given(values)
    by_curves = dic_at(trace(process, sample), flat_pass(process).squeeze)
    return float((press(process, sample)["final_dic"] - by_curves).mean())
