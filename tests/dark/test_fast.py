import cv2
import jax
import numpy as np
import pytest

from lfjax import models
from lfjax.dark import fast
from lfjax.data.procedural import render


def test_bands_give_the_result_of_whole_images(monkeypatch):
    model = models.load("fast")
    noisy = np.random.default_rng(0).random((1, 24, 16, 51), np.float32) / 10
    results = []
    for pixels in (10**6, 0):
        monkeypatch.setattr(fast, "_BAND_PIXELS", pixels)
        results.append(jax.jit(lambda x: model.apply("denoise", x, np.int32(25)))(noisy))
    np.testing.assert_allclose(*results, atol=1e-5)


@pytest.mark.parametrize("offset", [0, 1, 2])
def test_mending_does_not_take_a_jpegs_noise_for_the_scene_wherever_its_blocks_lie(offset):
    clean = render(3, grid=(1, 1), size=(72, 72), disparity=(0, 0))[0][0, 0]
    levels = np.random.default_rng(0).normal(5 + 12 * clean, 1.5).round().clip(0)
    _, file = cv2.imencode(".jpg", np.uint8(levels), [cv2.IMWRITE_JPEG_QUALITY, 92])
    rest = (cv2.imdecode(file, cv2.IMREAD_COLOR) - np.float32(5)) / 12 - clean
    rest, clean = (x[None, offset : offset + 64, offset : offset + 64] for x in (rest, clean))
    change = jax.jit(lambda model, *views: model.apply("mend", *views))(
        models.load("fast"), rest, clean
    )
    assert np.square(change).mean() < 0.02 * np.square(rest).mean()
