"""The direct solve that the consolidation solvers are checked and timed against.

Finite volumes on every column and every cell of the section, factored afresh at each step with
scipy's banded Cholesky. It shares the grid and the flow with the product, and no code for heat.
"""

import numpy as np
from scipy.linalg import solveh_banded

from pipelines.tape.consolidation.conditions import Conditions
from pipelines.tape.consolidation.geometry import Profiles
from pipelines.tape.consolidation.section import Section
from pipelines.tape.consolidation.solvers import solve_resolved


class DirectHeat:
    def __init__(self, conditions, section, columns, spacing):
        self.section, self.spacing = section, spacing
        self.composite, self.heat_capacity = conditions.conduction
        self.air = conditions.process.material.air_conductivity_w_m_k
        self.temperature = np.tile(section.nip, (columns, 1))

    def field(self):
        return self.temperature.T

    def conduct(self, duration, cells):
        section, air, composite = self.section, self.air, self.composite
        centres, widths = section.depths, section.widths
        half = np.minimum(cells.gap / 2, section.layers.sum() - section.layers[-1] / 2)[:, None]

        in_air = _overlap(centres[:-1], centres[1:], half)
        vertical = 1 / (in_air / air + (np.diff(centres) - in_air) / composite)
        # Between two columns lie strips of air, of air beside composite, and of composite.
        in_air = _overlap(centres - widths / 2, centres + widths / 2, half)
        both, either = np.minimum(in_air[:-1], in_air[1:]), np.maximum(in_air[:-1], in_air[1:])
        mixed = 2 / (1 / air + 1 / composite)
        lateral = both * air + (either - both) * mixed + (widths - either) * composite
        lateral /= self.spacing**2

        inertia = self.heat_capacity * widths / duration
        bands = np.zeros((*self.temperature.shape, len(widths) + 1))
        diagonal = bands[..., 0]
        diagonal += inertia + section.exchange
        diagonal[:, :-1] += vertical
        diagonal[:, 1:] += vertical
        diagonal[:-1] += lateral
        diagonal[1:] += lateral
        bands[:, :-1, 1], bands[:-1, :, -1] = -vertical, -lateral
        load = inertia * self.temperature + section.exchange * section.beyond
        solved = solveh_banded(
            bands.reshape(load.size, -1).T,
            load.ravel(),
            lower=True,
            overwrite_ab=True,
            check_finite=False,
        )
        self.temperature = solved.reshape(load.shape)
        cells.substrate_face[:] = self.temperature[:, section.middle - 1]
        cells.tape_face[:] = self.temperature[:, section.middle]


def _overlap(lower, upper, half):
    return np.maximum(np.minimum(upper, half) - np.maximum(lower, -half), 0.0)


def solve_directly(heights, spacing, process):
    """The `Solution` for one profile. Heights and spacing are in µm."""
    (group,) = Profiles.check(heights, spacing, process, None, None).gaps()
    conditions, gap = Conditions(process), group.gaps[0]
    heat = DirectHeat(conditions, Section.of(conditions), len(gap), group.spacing)
    return solve_resolved(conditions, gap, group.spacing, heat)


def direct_dic(heights, spacing, process):
    return solve_directly(heights, spacing, process).press.history["dic"][-1]
