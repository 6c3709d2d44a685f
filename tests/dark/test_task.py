import jax
import numpy as np
import pytest
from skimage.metrics import structural_similarity

from lfjax import models
from lfjax.dark.noise import histogram
from lfjax.dark.task import Task
from lfjax.data.procedural import render


def test_validation_of_an_aligned_model_does_not_depend_on_how_dim_the_reference_is():
    model, task = models.load("classic"), Task(vgg=0)
    predict = jax.jit(lambda scene: task.predict(model.network, {}, scene, jax.random.key(0)))
    lf, _ = render(3, grid=(3, 3), size=(24, 24), disparity=(-0.5, 0.5))
    for clean in (lf, lf / 3):
        dark = 0.02 + clean**1.4 / 10
        result = predict({"clean": clean, "dark": dark, "histogram": histogram(dark)})["result"]
        assert np.abs(result - clean).mean() < 0.06 * clean.mean()


def test_the_ssim_term_is_one_minus_the_ssim_of_each_samples_first_view():
    result, truth = np.random.default_rng(0).random((2, 2, 3, 16, 16, 3), np.float32)
    truth = (result + truth) / 2

    class Fixed:
        def apply(self, *arguments, method):
            return result, truth, 0.0

    task = Task(l1=0, dft=0, vgg=0, ssim=3)
    clean = truth[:, None]
    batch = {"clean": clean, "clean_histogram": np.full((2, 256), 1 / 256, np.float32)}
    keys = jax.random.split(jax.random.key(0), 2)
    loss, _ = jax.jit(lambda: task.loss(Fixed(), {}, batch, keys, {}))()
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}
    scores = [
        structural_similarity(a[0], b[0], channel_axis=-1, **options)
        for a, b in zip(result, truth, strict=True)
    ]
    assert loss == pytest.approx(3 * (1 - np.mean(scores)), abs=1e-4)
