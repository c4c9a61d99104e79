"""The process window as a figure."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pipelines.common.page import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pipelines.tape.decisions.advice.results import Advice

SHADES = ("#cfe0f5", "#8fb6e6", "#4a86cf")
"""From the highest pressure, whose band is the widest, to the lowest."""


def plot_process_window(ax: Axes, advice: Advice) -> None:
    """Heat against speed: a band of working settings for each pressure, and the advised one."""
    from matplotlib.ticker import LogLocator

    window, (speed, _, heat) = advice.window, advice.machine.knobs
    speeds = window.speeds_mm_s
    bands = zip(window.pressures_mpa[::-1], window.coldest[::-1], SHADES, strict=False)
    for pressure, coldest, shade in bands:
        if (is_open := coldest <= window.hottest).any():
            label = f"works at {pressure:.3g} MPa"
            # The outline keeps a band visible where a fixed speed or heat leaves it no area.
            looks = {"color": shade, "linewidth": 2, "joinstyle": "round"}
            ax.fill_between(speeds, coldest, window.hottest, is_open, label=label, **looks)
    if (degrades := ~(window.hottest >= heat.high)).any():
        edge = np.nan_to_num(window.hottest, nan=heat.low)
        looks = {"facecolor": style.RED, "alpha": 0.12, "linewidth": 0, "interpolate": True}
        ax.fill_between(speeds, edge, heat.high, degrades, label="degrades", **looks)

    setting = advice.closest
    ax.plot(
        setting.speed_mm_s,
        setting.heat,
        "o" if advice.found else "X",
        color=style.ORANGE if advice.found else style.RED,
        markersize=9,
        markeredgecolor="white",
        label=f"{'advised' if advice.found else 'closest'}: {speed.show(setting.speed_mm_s)}",
    )
    for limit in (heat.low, heat.high):
        ax.axhline(limit, color=style.MUTED, linewidth=0.8, linestyle="--", zorder=1.5)
    for limit in (speed.low, speed.high):
        ax.axvline(limit, color=style.MUTED, linewidth=0.8, linestyle="--", zorder=1.5)

    ax.set_xscale("log")
    ax.set_xlim(speed.low / 1.15, min(1.15 * speed.high, 2 * speeds[-1]))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    style.plain_log_ticks(ax.xaxis)
    ax.set(xlabel="Speed (mm/s)", ylabel=f"{heat.name.capitalize()} ({heat.unit})")
    if not advice.calibrated:
        ax.plot([], [], " ", label="uncalibrated material")
    style.legend_above(ax, columns=2)
