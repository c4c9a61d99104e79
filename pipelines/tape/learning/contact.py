"""What learning asks of the consolidation model. Heights are padded rows in µm."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from catalog.process import Process
from pipelines.tape.consolidation.curves import final_dic
from pipelines.tape.consolidation.geometry import Profiles
from pipelines.tape.consolidation.kernels.curve import dic_curves
from pipelines.tape.consolidation.substrate import Substrate
from pipelines.tape.learning.methods.scatter import to_angle

EFFORTS = 12e-18 * np.logspace(0, 7, 22)
"""From 1 to 10⁷ µm³ of squeezing work, as values of S under a film 1 m thick."""
HALF_ROUGHNESS = 5e-6
LAWS_DISAGREE = 6.3
"""Published viscosity laws of APC-2 differ 40-fold, which is this factor either way."""


@dataclass(frozen=True)
class Pressing:
    """A process with the substrate that it lays the tape on."""

    process: Process
    substrate: Substrate | None

    def dic(self, heights: np.ndarray, spacings: np.ndarray, refine: bool = True) -> np.ndarray:
        """The final DIC by the contact curve. A range or a scatter is not worth refining."""
        return final_dic(heights, spacings, self.process, substrate=self.substrate, refine=refine)

    def flattening(self, heights: np.ndarray, spacings: np.ndarray) -> np.ndarray:
        """The learned regressor's descriptors: the level share of a profile after set efforts.

        They are geometry alone. So thick a film leaves the material no say, and what load, heat
        and viscosity make of an effort is left for the regressor to learn.
        """
        profiles = Profiles.check(heights, spacings, self.process, self.substrate, None)
        shares, rms = np.zeros((len(profiles), len(EFFORTS))), np.zeros((len(profiles), 1))
        for group in profiles.gaps():
            rms[group.rows, 0] += group.gaps.std(axis=1) / profiles.pairings
            shares[group.rows] += dic_curves(group.gaps, group.spacing, 1.0, EFFORTS)
        # Bounded, so that a tape rougher than any seen doesn't lever the fit.
        roughness, angles = rms / (rms + HALF_ROUGHNESS), to_angle(shares / profiles.pairings)
        return np.hstack([angles, angles * roughness, roughness, roughness**2])

    def material_range(
        self, heights: np.ndarray, spacings: np.ndarray, dic: float
    ) -> tuple[float, float] | None:
        """Where the mean `dic` of these profiles may lie, for all that is known of the material."""
        material = self.process.material
        if material.calibrated:
            if (error := material.calibrated.leave_one_out_error) is None:
                return None
            return max(dic - 1.645 * error, 0.0), min(dic + 1.645 * error, 1.0)
        low, middle, high = (
            each.dic(heights, spacings, refine=False).mean() for each in self._stiff_to_runny
        )
        return max(float(dic + low - middle), 0.0), min(float(dic + high - middle), 1.0)

    @cached_property
    def _stiff_to_runny(self) -> list[Pressing]:
        scale = self.process.material.viscosity_scale
        materials = ({"viscosity_scale": scale * LAWS_DISAGREE**power} for power in (1, 0, -1))
        return [Pressing(self.process.changed(material=each), self.substrate) for each in materials]
