"""The igniter's plots. Each draws on the axis that it is given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from catalog.device import Device
from pipelines.common.page import style
from pipelines.common.page.style import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED
from pipelines.electropen.assays import compare_samples
from pipelines.electropen.circuit import Circuit
from pipelines.electropen.hammer import Cycle, Motion
from pipelines.electropen.measurements import Assay, Trace
from pipelines.electropen.mechanics import Mechanism
from pipelines.electropen.model import implied_force
from pipelines.electropen.pulses import Pulse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Quantity = Literal["position", "velocity", "acceleration", "jerk"]
_AXES = {
    "position": ("Position (mm)", 1e3),
    "velocity": ("Velocity (m/s)", 1.0),
    "acceleration": ("Acceleration (km/s²)", 1e-3),
    "jerk": ("Jerk (10⁶ m/s³)", 1e-6),
}


def plot_phases(
    ax: Axes, motion: Motion, cycles: Sequence[Cycle], casing: np.ndarray | None = None
) -> None:
    """The whole track, with the phases of each strike."""
    ax.plot(motion.time, (motion.position - motion.position[0]) * 1e3, color=INK, label="Hammer")
    if casing is not None:
        ax.plot(motion.time, np.abs(casing - casing[0]) * 1e3, color=BLUE, label="Casing")
    for phase, colour in (("loading", BLUE), ("release", RED), ("relaxation", GREEN)):
        spans = [span for cycle in cycles if (span := getattr(cycle, f"{phase}_s"))]
        for index, span in enumerate(spans):
            # A release can be thinner than a pixel: its edge keeps it in sight.
            edge = colour if phase == "release" else "none"
            label = None if index else phase.capitalize()
            ax.axvspan(*span, facecolor=(colour, 0.13), edgecolor=edge, linewidth=0.8, label=label)
    ax.set(xlabel="Time (s)", ylabel="Travel (mm)")
    style.legend_above(ax)


def plot_release(ax: Axes, motion: Motion, cycle: Cycle, quantity: Quantity = "position") -> None:
    """The position, or one of its derivatives, on the frames around a release."""
    launch, impact = cycle.release_s
    margin = 1.3 * (impact - launch)
    near = (motion.time >= launch - margin) & (motion.time <= impact + margin)
    values = getattr(motion, quantity)[near]
    if quantity == "position":
        values = values - np.median(values[motion.time[near] <= launch])
    label, scale = _AXES[quantity]
    ax.axvspan(0, (impact - launch) * 1e3, color=RED, alpha=0.08, linewidth=0)
    ax.plot((motion.time[near] - launch) * 1e3, values * scale, "o-", color=BLUE, label="Tracked")
    ax.set(xlabel="Time from launch (ms)", ylabel=label, xmargin=0.02)


def plot_release_model(ax: Axes, motion: Motion, cycle: Cycle, device: Device) -> None:
    """The spring model over the track, shifted in time to pass the same half-way point."""
    plot_release(ax, motion, cycle)
    mechanism = Mechanism.of(device)
    time, tracked = np.asarray(ax.lines[-1].get_xydata()).T
    fine = np.linspace(-1, 2, 300) * mechanism.flight_time * 1e3
    modelled = mechanism.position(fine / 1e3) * 1e3
    half = min(cycle.stroke_mm, modelled[-1]) / 2
    shift = np.interp(half, np.maximum.accumulate(tracked), time) - np.interp(half, modelled, fine)
    ax.plot(fine + shift, modelled, color=ORANGE, label="Spring model")
    style.legend_above(ax)


def plot_pulses(ax: Axes, traces: Sequence[Trace], pulses: Sequence[Pulse]) -> None:
    """Each trace from its peak, and its fitted decay."""
    for index, (trace, pulse) in enumerate(zip(traces, pulses, strict=True)):
        since = trace.time * 1e3 - pulse.start_ms
        labels = (None, None) if index else ("Measured", "Fitted")
        shared: dict[str, Any] = {"linewidth": 0.7, "rasterized": True}
        ax.plot(since, trace.voltage, color=MUTED, alpha=0.4, label=labels[0], zorder=2, **shared)
        fitted = pulse.fitted(trace.time[since >= 0])
        ax.plot(since[since >= 0], fitted, color=BLUE, label=labels[1], zorder=3, **shared)
    ax.set(xlabel="Time from the peak (ms)", ylabel="Voltage (V)")
    style.legend_above(ax)


def plot_fit(ax: Axes, trace: Trace, pulse: Pulse) -> None:
    """One trace and its fit."""
    decaying = trace.time[trace.time * 1e3 >= pulse.start_ms]
    name = style.literal(trace.name)
    ax.plot(trace.time * 1e3, trace.voltage, color=INK, linewidth=0.8, label=name)
    label = f"Fit, τ = {pulse.time_constant_ms:.3g} ms"
    ax.plot(decaying * 1e3, pulse.fitted(decaying), color=ORANGE, label=label)
    ax.set(xlabel="Time (ms)", ylabel="Voltage (V)")
    style.legend_above(ax)


def plot_decay_model(ax: Axes, pulses: Sequence[Pulse], device: Device) -> None:
    """The fitted decays, scaled to 1, beside the decay through the device's load."""
    circuit = Circuit.of(device)
    taus = np.array([pulse.time_constant_ms for pulse in pulses])
    time = np.linspace(0, 4 * max(np.nanmedian(taus), circuit.time_constant * 1e3), 100)
    low, middle, high = (np.exp(-time / tau) for tau in np.nanquantile(taus, [0, 0.5, 1]))
    ax.fill_between(time, low, high, color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(time, middle, color=BLUE, label="Fitted: median and range")
    modelled = circuit.voltage(1.0, time / 1e3)
    ax.plot(time, modelled / modelled[0], color=ORANGE, label="Model")
    ax.set(xlabel="Time from the peak (ms)", ylabel="Share of the amplitude")
    style.legend_above(ax)


def plot_voltage_model(ax: Axes, device: Device, pulses: Sequence[Pulse] = ()) -> None:
    """Static voltage against force, with the forces of launch and impact and the measured peaks."""
    mechanism, circuit = Mechanism.of(device), Circuit.of(device)
    marks = {
        "launch": mechanism.launch_force,
        "lossless impact": mechanism.impact_force(circuit.stiffness),
    }
    force = np.array([min(marks.values()) / 2, max(marks.values()) * 2])
    weakest, strongest = (force / n for n in implied_force(device, 1.0).static_range_n)
    ax.fill_between(force, weakest, strongest, color=ORANGE, alpha=0.18, linewidth=0)
    ax.plot(force, force * circuit.volts_per_newton, color=ORANGE, label="Model, range of g33")
    if peaks := [abs(pulse.peak_v) for pulse in pulses]:
        ax.axhspan(min(peaks), max(peaks), color=BLUE, alpha=0.25, lw=0, label="Measured peaks")
    if device.claim:
        claimed = device.claim.max_voltage_v.value
        ax.axhline(claimed, color=RED, ls="--", lw=1, label=f"Claimed maximum, {claimed:,.0f} V")
    for (name, newtons), side in zip(marks.items(), (1, -1), strict=True):
        point = (newtons, newtons * circuit.volts_per_newton)
        ax.plot(*point, "o", color=INK)
        align = "left" if side > 0 else "right"
        text = f"{name}, {newtons:,.0f} N"
        ax.annotate(text, point, (8 * side, -7 * side), textcoords="offset points", ha=align)
    ax.set(xscale="log", yscale="log", xmargin=0, xlim=tuple(force))
    ax.set(xlabel="Force on the crystal (N)", ylabel="Static voltage (V)")
    style.plain_log_ticks(ax.xaxis)
    style.plain_log_ticks(ax.yaxis)
    style.legend_above(ax, columns=2)


def plot_button_force(ax: Axes, device: Device) -> None:
    """The force on the thumb through the three phases."""
    mechanism = Mechanism.of(device)
    full = mechanism.compression
    loaded, released = mechanism.loading_force(full), mechanism.relaxation_force(full)
    ax.fill([0, full * 1e3, full * 1e3], [0, loaded, released], color=FAINT, alpha=0.3, lw=0)
    ax.plot([0, full * 1e3], [0, loaded], color=BLUE, label="Loading")
    ax.plot([full * 1e3] * 2, [loaded, released], color=RED, label="Release")
    ax.plot([full * 1e3, 0], [released, 0], color=GREEN, label="Relaxation")
    ax.set(xlabel="Travel of the button (mm)", ylabel="Force on the thumb (N)")
    style.legend_above(ax)


def plot_assay(ax: Axes, assay: Assay) -> None:
    """Each replicate, and each sample's mean with its 95 % interval."""
    samples = compare_samples(assay).samples
    for row, sample in enumerate(samples):
        values = assay.samples[sample.name]
        ax.plot(values, np.full(len(values), row - 0.12), "o", color=style.colour(row), alpha=0.7)
        ax.plot(sample.interval, [row + 0.12] * 2, color=INK)
        ax.plot(sample.mean, row + 0.12, "D", color=INK)
    ax.set_yticks(range(len(samples)), [style.literal(sample.name, 22) for sample in samples])
    ax.set(ylim=(len(samples) - 0.5, -0.5), xlabel=style.literal(assay.name, 48))
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.locator_params(axis="x", nbins=4)
    ax.grid(axis="y", visible=False)
