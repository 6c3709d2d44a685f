"""Every file in configs/ trains, shrunk, on tiny data that is laid out as the real data is."""

import dataclasses
import logging
import re
from pathlib import Path

import cv2
import jax
import numpy as np
import pytest
import safetensors.numpy

from lfjax import models
from lfjax.data.sampling import Sampler
from lfjax.data.sources import Files, Procedural
from lfjax.training import config, loop, vgg_weights

CONFIGS = sorted((Path(__file__).parents[1] / "configs").glob("*.yaml"))
SIDE = 16
NARROW = {"width": 2, "view_width": 2, "blocks": [0, 0]}


def lay_out(source, rng):
    """Stand-in files wherever `source` looks for its own."""

    def image(path, views, channels=3, dtype=np.uint8, gain=1.0):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            pixels = gain * np.iinfo(dtype).max * rng.random((views * SIDE, views * SIDE, channels))
            cv2.imwrite(path, pixels.astype(dtype))

    def array(path, gain=1.0):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            np.save(path, np.uint8(gain * 255 * rng.random((9, 9, SIDE, SIDE, 3))))

    folder, names = Path(source.path), ["a"]
    for held in (source.validation, source.test):
        names += [f"scene{len(names) + i}" for i in range(held)] if isinstance(held, int) else held
    for name in names:
        if source.kind == "l3f":
            image(folder / f"jpeg/train/1/{name}.jpeg", 15)
            image(folder / f"jpeg/train/1_{source.subset}/{name}_dark.jpeg", 15, gain=0.05)
        elif source.kind == "pairs":
            array(folder / f"bright/{name}.npy")
            array(folder / f"dark/{name}.npy", gain=0.05)
        elif source.kind == "photos":
            root = folder.parent if folder.name == "bright" else folder
            image(root / f"bright/{name}.png", 7)
            image(root / f"dark/{name}.png", 7, gain=0.05)
        elif source.layout == "lenslet":
            image(folder / f"{name}.png", source.grid, 4, np.uint16)
        else:
            array(folder / f"{name}.npy")


@pytest.fixture(scope="module")
def workplace(tmp_path_factory):
    """A folder to run in, with a measured code and a VGG-16 of random, narrow layers."""
    folder, rng = tmp_path_factory.mktemp("configs"), np.random.default_rng(0)
    tensors = {}
    for layer in vgg_weights.LAYERS:
        tensors[f"features.{layer}.weight"] = np.float32(rng.normal(0, 0.3, (3, 3, 3, 3)))
        tensors[f"features.{layer}.bias"] = np.zeros(3, np.float32)
    safetensors.numpy.save_file(tensors, folder / "vgg.safetensors")
    (folder / "datasets").mkdir()
    np.save(folder / "datasets/code.npy", rng.random((1, 5, 5, 4, 4, 1)))

    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield folder
    jax.config.update("jax_disable_most_optimizations", before)


def shrunk(path):
    real = config.load(path)
    # Each grid is a compilation of its own, so a small one stands for them all.
    grid = "x".join(map(str, min(real.data.grids, key=lambda grid: abs(grid[0] - 3))))
    overrides = ["steps=3", "data.batch=1", f"data.patch={SIDE}", f"data.views={grid}"]
    overrides += ["data.cache=cache", "vgg_weights=vgg.safetensors"]
    overrides.append(f"validation.patches={int(path.stem == 'quick')}")
    if real.init_from is None:
        overrides += [f"model.{k}={v}" for k, v in NARROW.items() if hasattr(real.model, k)]
    for name, source in real.data.sources.items():
        if isinstance(source, Procedural):
            count = 1 + source.validation + source.test
            overrides.append(f"data.sources.{name}={{count: {count}, size: {SIDE}}}")
    return config.load(path, overrides)


def from_random_weights(small, network, path):
    """Spares a compilation of the paper's many initialisers, which quick.yaml goes through."""
    batch = Sampler(small.data, 0).batch(0, range(1))
    shapes = jax.eval_shape(lambda: small.task.init(network, jax.random.key(0), batch))
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda x: rng.normal(0.1, 0.2, x.shape), shapes)
    models.save(path, models.Model(network, params))
    return dataclasses.replace(small, init_from=str(path))


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_the_config_trains(path, workplace, monkeypatch, caplog):
    monkeypatch.chdir(workplace)
    small = shrunk(path)
    for source in small.data.sources.values():
        if isinstance(source, Files):
            lay_out(source, np.random.default_rng(0))
    if path.stem.startswith("paper"):
        small = from_random_weights(small, small.model, workplace / f"{path.stem}.safetensors")

    with caplog.at_level(logging.INFO, "lfjax"):
        model = models.load(loop.train(small))
    log = Path(small.workdir, "train.log").read_text()
    loss, gradient = re.search(r"train 3/3  loss (\S+) .*gradient_norm (\S+)", log).groups()
    assert 0 < float(loss) < np.inf
    assert 0 < float(gradient) < np.inf
    assert "Skipped" not in log
    assert model.network == small.model
    assert ("tone" in models._read(Path(small.workdir, "model.safetensors")).params) == bool(
        getattr(small.task, "tone", 0)
    )
