"""From heights to the gaps that the roller has to close."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from catalog.process import Process, RoughSubstrate
from lakehouse.errors import InputError
from pipelines.tape.consolidation.kernels.gaps import gaps_below_summit, remove_line
from pipelines.tape.consolidation.substrate import Substrate
from pipelines.tape.surface.arrays import alike_rows, as_profiles, as_spacings
from pipelines.tape.surface.haar import area_averages

SMALLEST_UM, LARGEST_UM = 1e-6, 1e9
"""What lies outside is a mark for a missing value, or in the wrong unit."""


class Gaps(NamedTuple):
    """Initial gaps in m, for some profiles of one length and spacing, with one partner each."""

    rows: np.ndarray
    gaps: np.ndarray
    spacing: float
    pairing: int


@dataclass(frozen=True)
class Profiles:
    """Checked heights and spacings in µm, with the process that is to press them."""

    heights: np.ndarray
    lengths: np.ndarray
    spacings: np.ndarray
    process: Process
    substrate: Substrate | None
    ids: Sequence[str] | None

    @classmethod
    def check(
        cls,
        heights: ArrayLike,
        spacing: ArrayLike,
        process: Process,
        substrate: Substrate | None,
        ids: Sequence[str] | None,
    ) -> Profiles:
        if process.rough_substrate and substrate is None:
            raise InputError(
                f"{process.name}: lays the tape on batch {process.rough_substrate.batch}. "
                "Pass substrate=load_substrate(process, lake)."
            )
        if not isinstance(substrate, Substrate | None):
            raise InputError("Pass the substrate as Substrate.from_heights(heights, spacing).")
        rows, lengths = as_profiles(heights)
        spacings = as_spacings(spacing, len(rows))
        if ids is not None and len(ids) != len(rows):
            raise InputError(f"There are {len(ids)} ids for {len(rows)} profiles.")
        return cls(rows, lengths, spacings, process, substrate, ids)

    def __len__(self) -> int:
        return len(self.heights)

    @property
    def pairings(self) -> int:
        return self._pairing.pairings if self.substrate else 1

    @property
    def _pairing(self) -> RoughSubstrate:
        return self.process.rough_substrate or RoughSubstrate(batch="given")

    @property
    def columns(self) -> np.ndarray:
        """How many rectangles each profile is simulated with."""
        level = self.process.solver.level
        return self.lengths if level is None else np.minimum(self.lengths, 2**level)

    def gaps(self) -> Iterator[Gaps]:
        """Every profile with each of its partners, in groups."""
        columns, roller = self.columns, self.process.applied_conforming_length_mm
        groups = alike_rows(self.lengths, self.spacings) if len(self) > 1 else self._alone()
        for rows, length in groups:
            spacing, count = float(self.spacings[rows[0]]), int(columns[rows[0]])
            if not SMALLEST_UM <= spacing <= LARGEST_UM:
                raise InputError(f"A spacing of {spacing:g} µm is not between 1 pm and 1 km.")
            for pairing in range(self.pairings):
                heights = self.heights[rows, :length]
                if self.substrate:
                    for own, row in zip(heights, rows, strict=True):
                        own += self.substrate.partner(self._key(row), pairing, length, spacing)
                heights = conform(heights, spacing, roller)
                if count < length:
                    heights = area_averages(heights, count.bit_length() - 1)
                if not gaps_below_summit(heights) <= LARGEST_UM:
                    raise InputError("Some heights are beyond 1 km. Are they marks for gaps?")
                yield Gaps(rows, heights, spacing * length / count * 1e-6, pairing)

    def _alone(self) -> list[tuple[np.ndarray, int]]:
        """Sorting one profile into groups would take as long as its answer."""
        return [(np.zeros(1, np.int64), int(length)) for length in self.lengths]

    def _key(self, row: int) -> bytes:
        """What seeds a profile's pairings: its id, or else its heights."""
        own = self.heights[row, : self.lengths[row]]
        name = own.tobytes() if self.ids is None else str(self.ids[row]).encode()
        return f"{self._pairing.seed}:".encode() + name


def conform(heights: np.ndarray, spacing: float, conforming_length_mm: float | None) -> np.ndarray:
    """The heights without the tilt and waviness that the roller follows. Overwrites `heights`."""
    remove_line(heights)
    if conforming_length_mm is None:
        return heights
    from scipy.fft import dct

    samples = heights.shape[1]
    cosines = dct(heights, 2, overwrite_x=True)
    cosines *= _transmission(samples, conforming_length_mm * 1e3 / (2 * samples * spacing))
    return dct(cosines, 3, overwrite_x=True)


@lru_cache(maxsize=32)
def _transmission(samples: int, lengths_per_wave: float) -> np.ndarray:
    """1 − 2^(−(λc/λ)²) for each cosine, with the scale of the inverse transform."""
    return -np.expm1(-np.log(2) * (lengths_per_wave * np.arange(samples)) ** 2) / (2 * samples)


def geometry_constants(process: Process) -> dict[str, Any]:
    """All that a contact curve takes from the process."""
    pairing = process.rough_substrate
    return {
        "mobile_depth_um": process.material.mobile_depth_um,
        "conforming_length_mm": process.applied_conforming_length_mm,
        "level": process.solver.level,
        "rough_substrate": pairing.model_dump(mode="json") if pairing else None,
    }
