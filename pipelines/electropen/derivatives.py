"""Derivatives of a filmed position, by polynomials through neighbouring frames. SI units."""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def frame_times(time: np.ndarray) -> tuple[np.ndarray, float]:
    """The times put back on the camera's clock, and its interval. Frames may be missing.

    Rounded time stamps would otherwise show as acceleration. Times on no clock are kept.
    """
    steps = np.diff(time)
    frames = np.append(0, np.maximum(np.round(steps / np.median(steps)), 1).cumsum())
    interval, start = np.polyfit(frames, time, 1)
    clock = start + interval * frames
    if np.abs(clock - time).max() < 0.25 * interval:
        return clock, float(interval)
    return time, float(np.median(steps))


def derivative(
    time: np.ndarray, position: np.ndarray, order: int, points: int, degree: int
) -> np.ndarray:
    """At each frame, that of the least-squares polynomial on `points` frames; NaN at the ends.

    On even frames this is a Savitzky–Golay filter, and with three points central differences.
    """
    result = np.full(len(time), np.nan)
    if len(time) < points:
        return result
    inner = slice(points // 2, len(time) - points // 2)
    unit = np.median(np.diff(time))
    offsets = (sliding_window_view(time, points) - time[inner, None]) / unit
    rises = sliding_window_view(position, points) - position[inner, None]
    powers = np.polynomial.polynomial.polyvander(offsets, degree)
    coefficients = np.linalg.solve(powers.mT @ powers, powers.mT @ rises[..., None])
    result[inner] = math.factorial(order) * coefficients[:, order, 0] / unit**order
    return result


def noise_gain(interval: float, order: int, points: int, degree: int) -> float:
    """The scatter of that derivative for a unit of independent scatter in the positions."""
    powers = np.polynomial.polynomial.polyvander(np.arange(points) - points // 2, degree)
    weights = np.linalg.pinv(powers)[order]
    return math.factorial(order) * float(np.linalg.norm(weights)) / interval**order
