import itertools

import jax
import numpy as np
import pytest
import scipy.fft

from lfjax.dark.fast.format1 import from_spectra, to_spectra
from lfjax.ops.colour import OPPONENTS


def test_spectra_are_the_dcts_of_overlapping_blocks():
    image = np.random.default_rng(0).random((8, 12, 3), np.float32)
    spectra = jax.jit(to_spectra)(image[None])[0]
    planes = np.pad(np.moveaxis(image @ OPPONENTS.T, -1, 0), [(0, 0), (4, 4), (4, 4)], "symmetric")
    assert spectra.shape == (3, 4, 192)
    for y, x in itertools.product(range(3), range(4)):
        block = planes[:, 4 * y : 4 * y + 8, 4 * x : 4 * x + 8]
        expected = scipy.fft.dctn(block, axes=(1, 2), norm="ortho")
        np.testing.assert_allclose(spectra[y, x], expected.ravel(), atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_unchanged_spectra_give_the_image_back(seed):
    rng = np.random.default_rng(seed)
    images = rng.standard_normal((2, *4 * rng.integers(1, 6, 2), 3), np.float32)
    result = jax.jit(lambda images: from_spectra(to_spectra(images)))(images)
    np.testing.assert_allclose(result, images, atol=1e-5)
