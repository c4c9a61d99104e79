"""What a filmed hammer does: its phases, speed, acceleration, jerk and force. SI units."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from catalog.device import Device
from lakehouse.errors import InputError
from pipelines.electropen.circuit import Circuit
from pipelines.electropen.derivatives import derivative, frame_times, noise_gain
from pipelines.electropen.measurements import Track
from pipelines.electropen.mechanics import Mechanism
from pipelines.electropen.phases import Strike, find_strikes, strike_direction

NOISY = 0.1


@dataclass(frozen=True)
class Motion:
    """A track frame by frame, turned so that the hammer strikes in the positive direction."""

    time: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    jerk: np.ndarray
    interval: float


@dataclass(frozen=True)
class Cycle:
    """One strike. Phases are (start, end). What the frame rate cannot resolve is NaN."""

    loading_s: tuple[float, float]
    release_s: tuple[float, float]
    relaxation_s: tuple[float, float] | None
    stroke_mm: float
    flight_frames: int
    resolved: bool
    mean_speed_m_s: float
    """Over the frames of the flight. The peak speed is at least this."""
    peak_speed_m_s: float = math.nan
    launch_acceleration_m_s2: float = math.nan
    acceleration_noise_m_s2: float = math.nan
    launch_jerk_m_s3: float = math.nan
    launch_force_n: float = math.nan
    acceleration_by_other_methods_m_s2: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class HammerAnalysis:
    track: str
    frame_rate_hz: float
    mass_g: float
    mass_standing: str
    methods: dict[str, str]
    cycles: list[Cycle]
    limits: list[str]
    """What this track cannot tell, in words."""


def differentiate(track: Track, window: int = 5) -> Motion:
    """Velocity by central differences; acceleration and jerk by Savitzky–Golay on `window`."""
    if window < 5 or window % 2 == 0:
        raise InputError(f"The window must be an odd number of frames, 5 or more, not {window}.")
    if len(track.time) < window:
        raise InputError(f"{track.name}: {len(track.time)} frames; at least {window} are needed.")
    time, interval = frame_times(track.time)
    position = strike_direction(track.hammer) * track.hammer
    return Motion(
        time,
        position,
        derivative(time, position, order=1, points=3, degree=2),
        derivative(time, position, order=2, points=window, degree=2),
        derivative(time, position, order=3, points=window, degree=3),
        interval,
    )


def analyse_hammer(track: Track, device: Device, window: int = 5) -> HammerAnalysis:
    """The device gives the hammer's mass, and the time that an impact should take."""
    motion = differentiate(track, window)
    strikes = find_strikes(motion.position, track.casing)
    if not strikes:
        raise InputError(
            f"{track.name}: the hammer never goes from rest to the crystal. "
            "If another column tracks it, name that with --column."
        )
    mechanism = Mechanism.of(device)
    cycles = [_cycle(motion, strike, mechanism.mass, window) for strike in strikes]
    impact_time = mechanism.impact_time(Circuit.of(device).stiffness)
    methods = {
        "speed": "central differences",
        "acceleration": f"{window}-point Savitzky–Golay second derivative, quadratic",
        "jerk": f"{window}-point Savitzky–Golay third derivative, cubic",
        "force": "the hammer's mass times its launch acceleration",
    }
    limits = _limits(cycles, motion.interval, impact_time, window)
    if track.casing is None:
        limits.append("The casing is not tracked, so loading is all the time spent latched.")
    mass = device.hammer.mass_g
    return HammerAnalysis(
        track.name, 1 / motion.interval, mass.value, mass.standing, methods, cycles, limits
    )


def _cycle(motion: Motion, strike: Strike, mass: float, window: int) -> Cycle:
    def span(start: int, end: int) -> tuple[float, float]:
        return float(motion.time[start]), float(motion.time[end])

    release = span(strike.launch, strike.impact)
    flight = slice(strike.launch, strike.impact + 1)
    frames = strike.impact - strike.launch
    # A window wider than the flight shows the filter, not the hammer.
    resolved = frames >= window - 1 and bool(np.isfinite(motion.acceleration[flight]).any())
    flown = motion.position[strike.impact] - motion.position[strike.launch]
    derived = {}
    if resolved:
        # The spring pushes hardest as the hammer starts, before it has visibly moved.
        push = slice(max(strike.launch - max(frames // 4, 1), 0), strike.impact + 1)
        launch = float(np.nanmax(motion.acceleration[push]))
        derived = {
            "peak_speed_m_s": float(np.nanmax(motion.velocity[flight])),
            "launch_acceleration_m_s2": launch,
            "acceleration_noise_m_s2": strike.scatter * noise_gain(motion.interval, 2, window, 2),
            "launch_jerk_m_s3": float(np.fmax.reduce(motion.jerk[push.start : strike.impact])),
            "launch_force_n": mass * launch,
            "acceleration_by_other_methods_m_s2": _other_accelerations(motion, push),
        }
    return Cycle(
        loading_s=span(strike.loading, strike.launch),
        release_s=release,
        relaxation_s=span(*strike.relaxation) if strike.relaxation else None,
        stroke_mm=strike.stroke * 1e3,
        flight_frames=frames,
        resolved=resolved,
        mean_speed_m_s=float(flown) / (release[1] - release[0]),
        **derived,  # type: ignore[arg-type]
    )


def _other_accelerations(motion: Motion, push: slice) -> dict[str, float]:
    near = slice(max(push.start - 3, 0), push.stop + 3)
    time, position = motion.time[near], motion.position[near]
    others = {
        "second differences": derivative(time, position, 2, 3, 2),
        "central differences twice": derivative(time, motion.velocity[near], 1, 3, 2),
        "7-point Savitzky–Golay": derivative(time, position, 2, 7, 2),
    }
    return {method: float(np.fmax.reduce(values)) for method, values in others.items()}


def _limits(cycles: list[Cycle], interval: float, impact_time: float, window: int) -> list[str]:
    limits = []
    if unresolved := [cycle.flight_frames for cycle in cycles if not cycle.resolved]:
        limits.append(
            f"At {1 / interval:,.0f} frames a second the flight is over within "
            f"{max(unresolved)} of the {window - 1} frame intervals needed: peak speed, "
            "acceleration, jerk and force are not resolved. The mean speed is a lower bound."
        )
    resolved = [cycle for cycle in cycles if cycle.resolved]
    if resolved and (fewest := min(cycle.flight_frames for cycle in resolved)) < 3 * window:
        limits.append(
            f"The flight spans only {fewest} frame intervals, so the acceleration depends on "
            "the method, and the jerk is an order of magnitude at best."
        )
    if any(c.acceleration_noise_m_s2 > NOISY * c.launch_acceleration_m_s2 for c in resolved):
        limits.append(
            "Scatter in the tracked position inflates the peak speed, acceleration and jerk. "
            "A wider --window steadies the last two."
        )
    if impact_time < (window - 1) * interval:
        limits.append(
            f"The impact is not resolved: the model gives it {impact_time * 1e6:.2g} µs, and a "
            f"frame lasts {interval * 1e6:,.0f} µs. The force here launches the hammer; it is "
            "not the force on the crystal."
        )
    return limits
