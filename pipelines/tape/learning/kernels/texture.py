"""Texture statistics of a profile's octave bands.

Every statistic is a mean over the profile, so it does not grow with length, and none changes
when the profile is reversed, tilted or raised.
"""

import numpy as np

from pipelines.common.compiled import REASSOCIATE, kernel

OCTAVES = 7
MOMENTS = 7
PATCHY_OCTAVES = 3
"""The finest bands, whose strength is itself split into bands to tell patchy from even texture."""
FLOOR = 1e-6
"""In µm. Keeps the logarithms of a flat profile finite."""

_PATCHINESS = sum(OCTAVES - octave - 2 for octave in range(PATCHY_OCTAVES))
TEXTURE_FEATURES = MOMENTS * (OCTAVES + 3) + 2 * (OCTAVES - 1) + _PATCHINESS


@kernel(fastmath=REASSOCIATE)
def level(heights: np.ndarray, levelled: np.ndarray) -> None:
    """Remove the least-squares line."""
    samples = len(heights)
    middle = (samples - 1) / 2
    mean, moment = 0.0, 0.0
    for i in range(samples):
        mean += heights[i] / samples
        moment += heights[i] * (i - middle)
    slope = 12 * moment / (samples * (samples**2 - 1.0))
    for i in range(samples):
        levelled[i] = heights[i] - mean - slope * (i - middle)


@kernel(fastmath=REASSOCIATE)
def smooth(values: np.ndarray, reach: int, smoothed: np.ndarray) -> None:
    """One step of the undecimated wavelet transform: weights ¼, ½, ¼, mirrored at the ends."""
    last = len(values) - 1
    reach = min(reach, last // 2)
    for i in range(reach):
        smoothed[i] = 0.5 * values[i] + 0.25 * (values[reach - i] + values[i + reach])
        smoothed[last - i] = 0.5 * values[last - i] + 0.25 * (
            values[last - reach + i] + values[last - i - reach]
        )
    # Views with indices from zero let the loop vectorise.
    centre, right, inner = values[reach:], values[2 * reach :], smoothed[reach:]
    for i in range(len(right)):
        inner[i] = 0.5 * centre[i] + 0.25 * (values[i] + right[i])


@kernel(fastmath=REASSOCIATE)
def _smooth_by_octaves(levels: np.ndarray) -> None:
    for octave in range(OCTAVES):
        smooth(levels[octave], 1 << octave, levels[octave + 1])


@kernel(fastmath=REASSOCIATE)
def _moments(fine: np.ndarray, coarse: np.ndarray, out: np.ndarray) -> None:
    """The size, peakedness and asymmetry of `fine - coarse`, from robust to tail-sensitive."""
    root = signed_root = modulus = square = signed_square = cube = fourth = 0.0
    for i in range(len(fine)):
        value = fine[i] - coarse[i]
        size = abs(value)
        root += np.sqrt(size)
        signed_root += value / np.sqrt(size + FLOOR)
        modulus += size
        square += value * value
        signed_square += value * size
        cube += value * value * value
        fourth += value * value * value * value
    share = 1.0 / len(fine)
    rms = np.sqrt(square * share) + FLOOR
    mean_modulus = modulus * share + FLOOR
    out[0] = np.log(rms)
    out[1] = np.log(mean_modulus / rms)
    out[2] = np.log(((root * share) ** 2 + FLOOR) / mean_modulus)
    out[3] = np.log((fourth * share + FLOOR**4) / rms**4)
    out[4] = signed_root * share / np.sqrt(mean_modulus)
    out[5] = signed_square * share / rms**2
    out[6] = np.arcsinh(cube * share / rms**3)


@kernel(fastmath=REASSOCIATE)
def _coupling(fine: np.ndarray, middle: np.ndarray, coarse: np.ndarray, out: np.ndarray) -> None:
    """Correlation of two neighbouring bands, and of their moduli: sharp features excite both."""
    product = moduli = upper_sum = lower_sum = upper_square = lower_square = 0.0
    for i in range(len(fine)):
        upper, lower = fine[i] - middle[i], middle[i] - coarse[i]
        product += upper * lower
        moduli += abs(upper * lower)
        upper_sum += abs(upper)
        lower_sum += abs(lower)
        upper_square += upper * upper
        lower_square += lower * lower
    samples = len(fine)
    out[0] = product / (np.sqrt(upper_square * lower_square) + FLOOR**2)
    spreads = (upper_square - upper_sum**2 / samples) * (lower_square - lower_sum**2 / samples)
    out[1] = (moduli - upper_sum * lower_sum / samples) / (np.sqrt(abs(spreads)) + FLOOR**2)


@kernel(fastmath=REASSOCIATE)
def _mean_distance(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += abs(first[i] - second[i])
    return total / len(first) + FLOOR


@kernel
def texture_statistics(heights: np.ndarray) -> np.ndarray:
    """(profiles, TEXTURE_FEATURES) from (profiles, samples) in µm."""
    profiles, samples = heights.shape
    features = np.empty((profiles, TEXTURE_FEATURES))
    levels, strength = np.empty((OCTAVES + 1, samples)), np.empty((OCTAVES + 1, samples))
    zero = np.zeros(samples)
    for profile in range(profiles):
        out = features[profile]
        level(heights[profile], levels[0])
        _smooth_by_octaves(levels)
        for octave in range(OCTAVES):
            _moments(levels[octave], levels[octave + 1], out)
            out = out[MOMENTS:]
        # The heights themselves, with all, some and none of their waviness.
        for waviness in (zero, levels[OCTAVES], levels[OCTAVES - 2]):
            _moments(levels[0], waviness, out)
            out = out[MOMENTS:]
        for octave in range(OCTAVES - 1):
            _coupling(levels[octave], levels[octave + 1], levels[octave + 2], out)
            out = out[2:]
        for octave in range(PATCHY_OCTAVES):
            for i in range(samples):
                strength[0, i] = abs(levels[octave, i] - levels[octave + 1, i])
            _smooth_by_octaves(strength)
            mean = _mean_distance(strength[0], zero)
            for scale in range(octave + 2, OCTAVES):
                out[0] = np.log(_mean_distance(strength[scale], strength[scale + 1]) / mean)
                out = out[1:]
    return features


@kernel
def mark_signals(heights: np.ndarray) -> np.ndarray:
    """What repeats from scan to scan where a die or a tool has left marks, at half the samples.

    The band between form and noise is divided by its local strength, so that one deep groove
    cannot outvote the rest of the pattern. Each row has unit norm, or is zero.
    """
    profiles, samples = heights.shape
    signals = np.empty((profiles, samples // 2), dtype=np.float32)
    levels, power = np.empty((OCTAVES + 1, samples)), np.empty((OCTAVES + 1, samples))
    for profile in range(profiles):
        level(heights[profile], levels[0])
        _smooth_by_octaves(levels)
        for i in range(samples):
            power[0, i] = (levels[2, i] - levels[4, i]) ** 2
        _smooth_by_octaves(power)
        signal, energy = signals[profile], FLOOR
        for i in range(len(signal)):
            band = levels[2, 2 * i] - levels[4, 2 * i]
            signal[i] = band / (np.sqrt(power[5, 2 * i]) + FLOOR)
            energy += signal[i] ** 2
        for i in range(len(signal)):
            signal[i] /= np.sqrt(energy)
    return signals
