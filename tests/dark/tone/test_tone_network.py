"""The shipped curve, on thumbnails of rendered scenes that it did not learn from."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lfjax import models
from lfjax.dark.tone.network import band_means
from lfjax.dark.tone.thumbnail import Thumbnail, make_thumbnail
from lfjax.data.procedural import render

MODEL = models.load("classic")
SCENES = [render(seed, grid=(1, 1), size=(48, 64))[0].reshape(-1, 3) for seed in range(4)]
each_scene = pytest.mark.parametrize("scene", SCENES, ids=range(len(SCENES)))
_toned = jax.jit(lambda thumbnail: MODEL.apply("tone_curve", thumbnail)(thumbnail.colour))


def toned(colour, noise=0.003):
    return np.asarray(_toned(Thumbnail(np.float32(colour), np.full(len(colour), noise, "f"))))


def rms(error):
    return np.sqrt(np.mean(error**2))


@given(st.integers(1, 40))
def test_band_means_count_each_cell_by_its_share(count):
    values, edges = np.sort(np.random.default_rng(count).random((count, 1)), 0), [0, 0.1, 0.55, 1]
    expected = [part.mean() for part in np.split(values.repeat(20), [2 * count, 11 * count])]
    np.testing.assert_allclose(band_means(values, np.array(edges))[:, 0], expected, atol=1e-5)


def test_a_thumbnail_holds_each_cells_mean_and_what_was_taken_from_it():
    rng = np.random.default_rng(0)
    clean, noise = rng.random((7, 9, 3), np.float32), rng.normal(0, 0.1, (7, 9, 3)).astype("f")
    found = jax.jit(make_thumbnail)(clean + noise, clean)
    np.testing.assert_allclose(
        found.colour, clean[:6, :8].reshape(3, 2, 4, 2, 3).mean((1, 3)).reshape(-1, 3), atol=1e-6
    )
    np.testing.assert_allclose(
        found.noise**2,
        (noise[:6, :8] ** 2).reshape(3, 2, 4, 2, 3).mean((1, 3, 4)).ravel(),
        atol=1e-6,
    )


@each_scene
def test_a_well_exposed_scene_is_left_alone(scene):
    assert rms(toned(scene) - scene) < 0.005


@each_scene
def test_the_order_of_the_cells_does_not_matter(scene):
    np.testing.assert_allclose(toned(scene[::-1] / 15)[::-1], toned(scene / 15), atol=1e-3)


@each_scene
def test_the_result_changes_smoothly_from_dark_to_well_exposed(scene):
    gains = np.geomspace(0.02, 1, 80)
    results = np.array([toned(gain * scene, 0.04 * gain) for gain in gains])
    assert results.mean((1, 2)).min() > 0.22 and results.mean((1, 2)).max() < 0.7
    assert max(map(rms, np.diff(results, axis=0))) < 0.04


@each_scene
@pytest.mark.parametrize("share", [0.005, 0.03, 0.1])
def test_a_lamp_leaves_the_rest_as_it_was(scene, share):
    is_lamp = np.random.default_rng(0).random(len(scene)) < share
    result, usual = toned(np.where(is_lamp[:, None], 1, scene / 15)), toned(scene / 15)
    assert rms((result - usual)[~is_lamp]) < 0.05
    assert result[is_lamp].min() > 0.99


@each_scene
@pytest.mark.parametrize("pedestal", [0.03, 0.125])
def test_a_pedestal_is_taken_off(scene, pedestal):
    assert rms(toned(pedestal + scene / 30, 0.001) - toned(scene / 30, 0.001)) < 0.08


@each_scene
def test_the_light_keeps_its_colour(scene):
    result = toned(scene.mean(1, keepdims=True) * [1, 0.7, 0.35] / 15).mean(0)
    assert result[0] > 1.1 * result[1] > 1.3 * result[2]
