"""The ways to forecast, by name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from lakehouse.errors import InputError
from pipelines.outbreak.evidence import Evidence
from pipelines.outbreak.growth.forecaster import forecast_growth
from pipelines.outbreak.kernels import series

if TYPE_CHECKING:
    from lakehouse import Lake
    from lakehouse.cluster import Progress


class Recipe(Protocol):
    @property
    def name(self) -> str: ...

    def __call__(
        self, evidence: Evidence, first: int, progress: Progress | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Cases as (origin, region, horizon), and JSON details of what was chosen.

        Origins from `first` on are needed. Earlier ones may be NaN; the errors of those that are
        given set the first intervals.
        """
        ...


@dataclass(frozen=True)
class _EveryOrigin:
    """A recipe so cheap that it forecasts from every day."""

    name: str
    forecast: Callable[[Evidence], np.ndarray] = field(repr=False)

    def __call__(
        self, evidence: Evidence, first: int, progress: Progress | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        return self.forecast(evidence), {}


def forecast_persistence(evidence: Evidence) -> np.ndarray:
    """The last known fortnight, for every horizon."""
    fortnight = series.trailing_mean(evidence.cases, series.FORTNIGHT) * series.FORTNIGHT
    return series.on_days(fortnight, evidence.anchor)[:, :, None].repeat(series.HORIZONS, axis=2)


def find_recipe(name: str, lake: Lake | None = None) -> Recipe:
    """With a lake, CALM's method keeps there what its selection and tuning found."""
    if name == "growth":
        return _EveryOrigin(name, forecast_growth)
    if name == "persistence":
        return _EveryOrigin(name, forecast_persistence)
    if name != "calm":
        raise InputError(f"No recipe is named {name!r}. Use growth, calm or persistence.")
    try:
        from pipelines.outbreak.calm.forecaster import Calm
    except ModuleNotFoundError as error:
        raise InputError(
            f"CALM's method needs {error.name}. Run pip install '.[outbreak]' in your clone."
        ) from error
    return Calm(lake=lake)
