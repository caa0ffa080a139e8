"""Input for the models that have no picture of their own."""

from typing import Any

import numpy as np
import numpy.typing as npt


def clouds(channels: int, height: int, width: int, seed: int) -> npt.NDArray[Any]:
    """Noise in 0..1 with detail at every scale, as a photograph has; pooling erases white noise."""
    random = np.random.default_rng(seed)
    total = np.zeros((channels, height, width))
    for size in (1, 4, 16, 64, 256):
        coarse = random.normal(size=(channels, height // size + 1, width // size + 1))
        total += coarse.repeat(size, 1).repeat(size, 2)[:, :height, :width]
    return np.asarray(np.clip(0.5 + total / 10, 0, 1), np.float32)
