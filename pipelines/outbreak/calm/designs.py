"""What selection and tuning found, and how the lake keeps it, since finding it takes minutes."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from lakehouse.errors import InputError
from lakehouse.fingerprints import fingerprint
from pipelines.outbreak.evidence import Evidence

if TYPE_CHECKING:
    from lakehouse import Lake

MODEL = "outbreak-calm"
VERSION = 1
"""Raise it when the same reports would give another design."""


@dataclass(frozen=True)
class Design:
    """One horizon's model, short of being fitted."""

    features: list[str]
    parameters: dict[str, Any]
    validation_rmse: float
    funnel: dict[str, int]
    """How many features each step left."""


def design_key(evidence: Evidence, first: int, settings: Any) -> str:
    """Stands for everything that a design may depend on, so none serves an earlier origin."""
    leaks = evidence.original_split is not None
    seen = evidence.outbreak if leaks else evidence.outbreak.until(first)
    digest = hashlib.sha256()
    arrays = (seen.cases, seen.listed, seen.deaths, seen.population, seen.neighbours)
    for values in (*arrays, *seen.covariates.values()):
        digest.update(b"-" if values is None else np.ascontiguousarray(values).tobytes())
    facts = [str(seen.start), seen.cumulative, list(seen.covariates), first, leaks]
    return fingerprint(VERSION, version("tsfx"), settings, facts, digest.hexdigest())


def stored_designs(lake: Lake | None, key: str) -> list[Design]:
    models = [model for model in lake.models(MODEL) if model.facts["key"] == key] if lake else []
    return [Design(**design) for design in models[-1].facts["designs"]] if models else []


def store_designs(lake: Lake | None, key: str, origin: str, designs: list[Design]) -> None:
    if lake is not None:
        facts = {"key": key, "origin": origin, "designs": [asdict(design) for design in designs]}
        # A lake that was opened at a past version is read-only, and the forecast is still good.
        with suppress(InputError):
            lake.put_model(MODEL, {}, facts, dataset="outbreak_cases")
