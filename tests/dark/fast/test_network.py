import jax
import jax.numpy as jnp
import numpy as np
import pytest

from lfjax import models, nn
from lfjax.dark.example import Example
from lfjax.dark.fast import network, restorer, shared_stage, training
from lfjax.dark.fast.levels import measure_levels
from lfjax.dark.fast.noise_level import NoiseCurve
from lfjax.dark.fast.restorer import Sensing
from lfjax.data.procedural import render
from lfjax.nn.running import Runner


def sensing(sigma):
    flat = NoiseCurve(*np.float32([2 * np.log(sigma), 0, 0, -3, -1, 0]))
    return Sensing(np.int32(25), (np.float32(-1), np.float32(9)), flat)


def test_bands_give_the_result_of_whole_images(monkeypatch):
    model = models.load("fast")
    noisy = np.random.default_rng(0).random((1, 24, 16, 51), np.float32) / 10
    results = []
    for pixels in (10**6, 0):
        monkeypatch.setattr(shared_stage, "_BAND_PIXELS", pixels)
        results.append(jax.jit(lambda x: model.apply("denoise_terms", x, sensing(0.1)))(noisy)[0])
    np.testing.assert_allclose(*results, atol=1e-5)


def test_unclipping_undoes_the_mean_of_clipped_noise():
    levels, sigma = np.linspace(0, 1, 8), 0.2
    means = (levels + np.random.default_rng(0).normal(0, sigma, (200_000, 1))).clip(0, 1).mean(0)
    terms = np.zeros((1, 2, 8, 48), np.float32)
    terms[..., 0] = 3**0.5 * means
    result = network._unclipped(terms, np.ones((1, 1, 4, 3)), (0, 1), (sigma**2, sigma**2))
    np.testing.assert_allclose(result[0, 0, :, 0] / 3**0.5, levels, atol=0.004)


@pytest.fixture(scope="module")
def patch():
    clean = render(3, grid=(2, 2), size=(16, 16), disparity=(-0.5, 0.5))[0]
    return clean, np.random.default_rng(0).normal(0.2 + clean / 4, 0.02).astype(np.float32)


def test_init_through_the_call_makes_every_shipped_weight(patch):
    model = models.load("best")
    made = jax.eval_shape(model.network.init, jax.random.key(0), patch[1])["params"]
    assert jax.tree.map(np.shape, made) == jax.tree.map(np.shape, model.params)


def test_the_call_traces_under_vmap_and_grad_on_an_odd_size(patch):
    model, dark = models.load("fast"), np.stack([patch[1], patch[1] / 2])[:, :, :, :13, :11]

    def total(params, dark):
        return jax.vmap(model.network.apply, (None, 0))({"params": params}, dark).sum()

    gradients = jax.eval_shape(jax.grad(total, (0, 1)), model.params, dark)
    assert jax.tree.map(np.shape, gradients) == jax.tree.map(np.shape, (model.params, dark))


def test_training_runs_what_denoising_does(patch, monkeypatch):
    clean, dark = patch
    model, levels = models.load("fast"), jax.jit(measure_levels)(dark)
    monkeypatch.setattr(training, "_misjudged_levels", lambda *_: levels)
    for name in ("_GREY_SHARE", "_MISALIGNED_SHARE", "_FEWER_VIEWS_SHARE"):
        monkeypatch.setattr(training, name, 0)
    example = Example(dark, clean, np.zeros(256), np.zeros(3), np.ones(3), 1.0, 0.0, False)
    batch, keys = jax.tree.map(lambda x: np.array([x]), example), jax.random.key(0)[None]
    trained = nn.jit(lambda m: m.apply(training.training_pair, batch, keys))(model)[0][0]
    used = nn.jit(lambda m: restorer.denoise(m, jnp.asarray(dark), levels, Runner(), False))(model)
    # Training takes the views in a random order.
    differences = np.abs(trained[:, None] - used.reshape(4, 16, 16, 3)).max((2, 3, 4))
    assert differences.min(1).max() < 1e-4
