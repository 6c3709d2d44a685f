"""The discrete cosine transform, written out because importing scipy.fft delays every command."""

import numpy as np


def dct_matrix(size: int) -> np.ndarray:
    """The orthonormal DCT-II: a row for each frequency."""
    waves = np.cos(np.pi / size * np.outer(np.arange(size), np.arange(size) + 0.5))
    return (waves / np.linalg.norm(waves, axis=1, keepdims=True)).astype(np.float32)
