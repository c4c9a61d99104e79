"""The descriptors of the default recipe: band statistics and a coarse persistence image."""

import numpy as np

from pipelines.tape.learning.kernels.texture import TEXTURE_FEATURES, texture_statistics
from pipelines.tape.surface.kernels.form import remove_form
from pipelines.tape.topology.diagrams import persistence_diagrams
from pipelines.tape.topology.grid import ImageGrid
from pipelines.tape.topology.images import persistence_images

GRID = ImageGrid(birth=(-3.5, 3.5), lifetime=(-2.1, 2.3), sigma=(0.7, 0.3), pixels=10, kind="log")
FEATURES = TEXTURE_FEATURES + GRID.pixels**2


def texture_features(windows: np.ndarray) -> np.ndarray:
    """(rows, FEATURES) from heights (rows, samples) in µm, without gaps."""
    levelled = np.array(windows, dtype=np.float64, order="C")
    rows, samples = levelled.shape
    remove_form(levelled, np.full(rows, samples), 1)
    images = persistence_images(persistence_diagrams(levelled), GRID).reshape(rows, GRID.pixels**2)
    # A pixel counts pairs, so its square root scatters about as much wherever it lies.
    pixels = np.sqrt(np.maximum(images, 0.0) / samples)
    return np.hstack([texture_statistics(levelled), pixels])
