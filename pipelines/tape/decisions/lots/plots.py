"""The control chart of a descriptor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pipelines.common.page.style import BLUE, FAINT, MUTED, RED, legend_above, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pipelines.tape.decisions.lots.charts import ControlChart

_MOST_NAMES = 12
_HALF_WIDTH = 0.4


def plot_control_chart(ax: Axes, chart: ControlChart) -> None:
    """Lot after lot: each scan in order along the spool, the lot's mean, and the mean's limits.

    A lot that drifts shows its fitted line in place of its mean.
    """
    many = sum(len(lot.values) for lot in chart.lots) > 2000
    for index, lot in enumerate(chart.lots):
        shift = lot.shift
        colour = RED if shift.moved or shift.drifting else MUTED if lot.qualified else BLUE
        edges = index + np.array([-_HALF_WIDTH, _HALF_WIDTH])
        along = np.linspace(edges[0], edges[1], len(lot.values) + 2)[1:-1]
        ax.fill_between([index - 0.5, index + 0.5], *shift.limits, color=FAINT, alpha=0.4, lw=0)
        ax.plot(along, lot.values, "o", color=colour, ms=3, mew=0, alpha=0.6, rasterized=many)
        ax.plot(*((along, lot.trend) if shift.drifting else (edges, [shift.lot] * 2)), color=colour)
    ax.axhline(chart.centre, color=MUTED, linewidth=0.8, linestyle="--")

    for label, colour in (("qualified", MUTED), ("inside", BLUE), ("outside", RED)):
        ax.plot([], [], "o-", color=colour, ms=3, label=label)
    ax.fill_between([], [], color=FAINT, alpha=0.4, lw=0, label="limits of a mean")
    legend_above(ax, columns=4)
    # Counted back from the newest lot, which is the one that people look for.
    named = range(len(chart.lots))[:: -(1 + (len(chart.lots) - 1) // _MOST_NAMES)]
    names = [literal(chart.lots[index].name, 16) for index in named]
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(named, names, **(slanted if len(names) * max(map(len, names)) > 45 else {}))
    ax.set_xlim(-0.5, len(chart.lots) - 0.5)
    ax.grid(axis="x", visible=False)
    ax.set_xlabel("lots, each with its scans along the spool")
    ax.set_ylabel(f"{chart.name} ({chart.unit})" if chart.unit else chart.name)
