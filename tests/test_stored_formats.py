"""Files of each format version open in every later release. If this fails, mend the reader."""

import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

from lfjax import models
from lfjax.dark.fast.levels import Levels
from lfjax.dark.fast.restorer import sense
from lfjax.dark.tone.thumbnail import Thumbnail
from lfjax.io.capture import read_capture
from lfjax.training import config, loop

STORED = Path(__file__).parent / "fixtures" / "format-1"


@pytest.fixture(scope="module")
def scene():
    with np.load(STORED / "scene.npz") as arrays:
        return dict(arrays)


def test_the_model_restores_as_it_did(scene):
    model = models.load(STORED / "model.safetensors")
    restore = jax.jit(model.network.apply, compiler_options={"xla_backend_optimization_level": 0})
    result = restore({"params": model.params}, scene["dark"], scene["histogram"])
    np.testing.assert_allclose(result, scene["restored"], atol=1e-5)


def test_a_fast_model_without_filters_denoises_and_mends_as_it_did():
    model = models.load(STORED / "fast.safetensors")
    with np.load(STORED / "fast.npz") as stored:
        denoised = jax.jit(lambda noisy: model.apply("denoise", noisy, 25))(stored["noisy"])
        mended = jax.jit(lambda views: model.apply("mend", *views))(stored["views"])
        np.testing.assert_allclose(denoised, stored["denoised"], atol=1e-5)
        np.testing.assert_allclose(mended, stored["mended"], atol=1e-5)


def learned_steps(model, stored):
    sensing = model.apply(
        lambda net: sense(net.bound(), stored["statistics"], Levels(0.1, 0.5, np.ones((3, 3))))
    )
    terms, context = model.apply("denoise_terms", stored["terms"], sensing)
    noise = model.apply("view_noise", *stored["views"], context, sensing)
    colour = stored["views"].reshape(-1, 3)
    toned = model.apply("tone_curve", Thumbnail(colour, colour[:, 0] / 9))(colour)
    return {"clean_terms": terms, "noise": noise, "toned": toned}


def test_a_fast_model_of_format_2_does_each_step_as_it_did():
    model = models.load(STORED.with_name("format-2") / "fast.safetensors")
    stored = dict(np.load(STORED.with_name("format-2") / "fast.npz"))
    run = jax.jit(learned_steps, compiler_options={"xla_backend_optimization_level": 0})
    for name, result in run(model, stored).items():
        np.testing.assert_allclose(result, stored[name], atol=1e-4)


def test_a_fast_run_of_format_1_keeps_its_network_and_its_weights_fit():
    stored = config.read(STORED / "run-adam" / "config.yaml")
    model = models.load(STORED / "fast.safetensors")
    stored["model"] = models.describe(model.network) | {"architecture": "dark.fast"}
    run = config.parse(stored)
    batch = {"clean": np.zeros((1, 3, 3, 8, 8, 3)), "clean_histogram": np.zeros((1, 256))}
    shapes = jax.eval_shape(lambda batch: run.task.init(run.model, jax.random.key(0), batch), batch)
    assert run.model == model.network
    del model.params["tone"]
    assert jax.tree.map(np.shape, shapes) == jax.tree.map(np.shape, model.params)


def test_the_capture_holds_the_scene_through_its_code(scene):
    capture = read_capture(STORED / "capture.npz")
    assert (capture.grid, capture.noise) == ((3, 3), 0.01)
    code = np.tile(capture.code, (1, 1, 1, 2, 2, 1))
    np.testing.assert_allclose(capture.coded, np.mean(code * scene["clean"], (1, 2)), atol=1e-6)
    np.testing.assert_array_equal(capture.centre, scene["clean"][1, 1])


@pytest.mark.parametrize("name", ["run-adam", "run-muon"])
def test_the_runs_checkpoint_is_restored_whole_and_gives_its_model(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    (folder / "model.safetensors").unlink()
    overrides = [f"workdir={folder}", f"data.cache={tmp_path / 'cache'}"]
    model = models.load(loop.train(config.load(folder / "config.yaml", overrides)))
    stored = models.load(STORED / name / "model.safetensors")
    assert model.network == stored.network
    np.testing.assert_equal(model.params, stored.params)
