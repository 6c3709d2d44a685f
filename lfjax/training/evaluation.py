"""Scores of a model on whole test scenes."""

import itertools
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

from lfjax import metrics, models, nn
from lfjax.data.sampling import Data, whole_scene
from lfjax.data.sources import Scene
from lfjax.errors import InputError
from lfjax.io import atomic_output
from lfjax.training.config import Config
from lfjax.training.run import MODEL, folder_of

Scores = dict[str, Any]

log = logging.getLogger(__name__)


def evaluate(
    config: Config,
    model: str | Path | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Scores:
    """Score the run's exported model, or another `model`, with the config's task and test scenes.

    Each scene is scored on the largest of `data.views` that it has. Every local device takes one
    scene at a time.
    """
    if model is None:
        model = folder_of(config) / MODEL
        if not model.exists():
            raise InputError(f"there is no {model}: train first, or give --model NAME|FILE")
    loaded = models.load(model, job=models.job_of(config.model))
    split, scenes = _scenes(config.data)
    grids = sorted(config.data.grids, key=lambda grid: -grid[0] * grid[1])
    devices = jax.local_devices()

    def score(index: int, name: str) -> Scores | None:
        exposures = scenes[name].load()
        rows, columns = exposures["clean"].shape[:2]
        grid = next((grid for grid in grids if grid[0] <= rows and grid[1] <= columns), None)
        if grid is None:
            log.info("Left out %s: its %dx%d views are too few for data.views", name, rows, columns)
            return None
        with jax.default_device(devices[index % len(devices)]):
            scene = whole_scene(exposures, grid)
            result, truth = _predict(config.task, loaded.network, loaded.params, scene, index)
            scores = metrics.score(result, truth, per_view=True)
        if not np.isfinite(scores["psnr"]):
            raise InputError(f"{model} gives values that are not finite on {name}")
        return {"shape": list(truth.shape)} | jax.tree.map(lambda x: x.tolist(), scores)

    scored = {}
    with ThreadPoolExecutor(len(devices)) as pool:
        results = zip(scenes, pool.map(score, itertools.count(), scenes), strict=True)
        for done, (name, scores) in enumerate(results, 1):
            if scores is not None:
                scored[name] = scores
            if progress is not None:
                progress(done, len(scenes))
    if not scored:
        raise InputError(f"no {split} scene has as many views as data.views")
    shared = [name for name in metrics.PROTOCOLS if all(name in s for s in scored.values())]
    return {
        "model": str(model),
        "split": split,
        "protocols": {name: metrics.PROTOCOLS[name] for name in shared},
        "mean": {name: float(np.mean([s[name] for s in scored.values()])) for name in shared},
        "scenes": scored,
    }


def write_scores(path: Path, scores: Scores, *, force: bool = False) -> None:
    with atomic_output(path, force=force) as temporary:
        temporary.write_text(json.dumps(scores, indent=1) + "\n")


def unused_scores_path(config: Config) -> Path:
    """eval.json in the work folder, or eval-2.json and so on: no earlier scores are lost."""
    names = itertools.chain(["eval"], (f"eval-{number}" for number in itertools.count(2)))
    paths = (folder_of(config) / f"{name}.json" for name in names)
    return next(path for path in paths if not path.exists())


def _scenes(data: Data) -> tuple[str, dict[str, Scene]]:
    splits = {name: data.split(name) for name in data.sources}
    candidates = {
        "test": {name: splits[name].test + data.sources[name].test_set() for name in splits},
        "validation": {name: splits[name].validation for name in splits},
    }
    for split, by_source in candidates.items():
        named = [(f"{name}/{s.name}", s) for name, scenes in by_source.items() for s in scenes]
        if len(dict(named)) < len(named):
            raise InputError("a source has test scenes of the same name in `test` and `test_path`")
        if named:
            return split, dict(named)
    raise InputError(
        "the config holds no scene out: give a source `test`, `test_path` or `validation`"
    )


def _outcome(task: Any, network: Any, params: Any, scene: Any, seed: int) -> tuple[Any, Any]:
    outcome = task.predict(network, params, scene, jax.random.key(seed))
    return outcome["result"].clip(0, 1), outcome["truth"]


_predict = nn.jit(_outcome, static_argnums=(0, 1))
