"""Names beside curves and rows, since a legend of sixteen colours cannot be read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection

from pipelines.common.page.style import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAME_LENGTH = 18
NAME_SIZE = 8.5


def height_for(names: int) -> float:
    """Inches of figure that leave each name a line of its own."""
    return max(3.0, 0.8 + 0.18 * names)


def name_rows(ax: Axes, names: Iterable[str], step: float = 1.0) -> None:
    """Names down the left, the n-th at −n·step."""
    labels = [literal(name, NAME_LENGTH) for name in names]
    ax.set_yticks(-step * np.arange(len(labels)), labels, fontsize=NAME_SIZE)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def name_ends(ax: Axes, ends: Mapping[str, tuple[float, str]]) -> None:
    """Names down the right, each joined in its colour to the height at which its curve ends.

    It fixes the vertical limits, so call it last.
    """
    if not ends:
        return
    low, high = ax.set_ylim(ax.get_ylim())
    names = sorted(ends, key=lambda name: ends[name][0])
    wanted = np.array([(ends[name][0] - low) / (high - low) for name in names])
    stack = np.arange(len(names)) * min(0.07, 0.98 / len(names))
    # The mean of pushing up and pushing down keeps the spacing, and moves each name least.
    raised = np.maximum.accumulate(wanted - stack)
    lowered = np.minimum.accumulate((wanted - stack)[::-1])[::-1]
    places = np.clip((raised + lowered) / 2, 0.01, 0.99 - stack[-1]) + stack
    leaders = [[(1, a), (1.07, b), (1.11, b)] for a, b in zip(wanted, places, strict=True)]
    outside: dict[str, Any] = {"transform": ax.transAxes, "clip_on": False}
    colours = [ends[name][1] for name in names]
    ax.add_collection(LineCollection(leaders, colors=colours, lw=1.3, **outside), autolim=False)
    for name, place in zip(names, places, strict=True):
        ax.text(1.12, place, literal(name, NAME_LENGTH), va="center", size=NAME_SIZE, **outside)
