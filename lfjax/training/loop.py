"""The training loop."""

import contextlib
import functools
import logging
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from lfjax import models
from lfjax.data.sampling import Batch, Sampler
from lfjax.errors import InputError
from lfjax.training.config import Config
from lfjax.training.devices import Devices, is_first_host, join_hosts, on_any_host
from lfjax.training.report import Report, open_report
from lfjax.training.run import MODEL, Run, check_folder, open_run
from lfjax.training.starting import starting_weights
from lfjax.training.step import Recipe, State, exported_params, initial_state
from lfjax.training.validation import validate

# So many non-finite steps in a row are no accident.
MAX_SKIPPED = 10

log = logging.getLogger(__name__)


class Stopped(Exception):
    """A signal ended the run early, after it saved."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def train(config: Config) -> Path:
    """Train, or go on from the work folder's last checkpoint. Returns the model file."""
    join_hosts(config.hosts)
    if not is_first_host():
        logging.getLogger("lfjax").setLevel(logging.ERROR)
    check_folder(config)
    devices = Devices(config)
    constants = _load_constants(config)
    sampler = Sampler(config.data, config.seed)
    with _disk_errors(config), open_run(config) as run:
        state = _starting_state(run, sampler.batch(0, range(1)))
        steps = range(int(state["step"]), config.steps)
        if not steps:
            run.export(state)
            log.info("%s has already reached step %d", run.folder, steps.start)
        else:
            with open_report(run.folder, steps, silent=not is_first_host()) as report:
                log.info(
                    "Training %s (%s parameters) from step %d on %d x %s, in %s",
                    models.architecture_of(config.model),
                    f"{sum(x.size for x in jax.tree.leaves(state['params'])):,}",
                    *(steps.start, len(devices.used), devices.used[0].device_kind, run.folder),
                )
                _run_steps(run, devices, sampler, report, state, constants)
    return run.folder / MODEL


def _run_steps(
    run: Run, devices: Devices, sampler: Sampler, report: Report, state: State, constants: Any
) -> None:
    config = run.config
    steps = range(int(state["step"]), config.steps)
    patches = list(sampler.validation_patches(config.validation.patches if is_first_host() else 0))
    state, constants = devices.replicate((state, constants))
    skipped = 0
    with (
        _signals_noted() as signals,
        contextlib.closing(sampler.batches(steps, devices.share)) as batches,
    ):
        upcoming = map(devices.spread, batches)
        batch = next(upcoming)
        for done in range(steps.start + 1, steps.stop + 1):
            began = time.perf_counter()
            state, metrics = devices.step(state, batch, constants)
            # The step runs in the background while the next batch goes to the devices. If the step
            # ends first, they may have been idle for all of that time.
            asked = time.perf_counter()
            batch = next(upcoming, None)
            waited = time.perf_counter() - asked if metrics["loss"].is_ready() else 0.0
            metrics = jax.device_get(metrics)
            report.add(metrics)
            if done > steps.start + len(config.data.grids):  # each grid's first step compiles
                report.time_step(time.perf_counter() - began, waited)

            stopping = on_any_host(bool(signals))
            last = stopping or done == steps.stop
            skipped = skipped + 1 if metrics["skipped"] else 0
            # One bad step can be a bad batch. More would end the run with useless weights.
            if skipped >= (min(2, done) if last else MAX_SKIPPED):
                raise InputError(
                    f"the loss or its gradient was not finite in steps {done - skipped + 1} to "
                    f"{done}, and nothing of them was saved: lower optimizer.learning_rate"
                )
            if last or done % config.log_every == 0:
                report.flush(done)
            if last or (done % config.checkpoint.every == 0 and not skipped):
                run.save(jax.device_get(state))
            if patches and not stopping and (last or done % config.validation.every == 0):
                params = jax.device_get(exported_params(state))
                score, picture = validate(config.task, config.model, params, patches)
                report.scalars("validation", done, {"psnr": score})
                report.picture("validation/input_result_truth", done, picture)
            if last:
                break
    report.summarise(done)
    if done < steps.stop:
        log.info("Stopped and saved at step %d. The same command goes on from there.", done)
        raise Stopped(signals[0] if signals else signal.SIGTERM)


@contextlib.contextmanager
def _disk_errors(config: Config) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"can't write in {config.workdir}: {error.strerror or error}") from error


def _load_constants(config: Config) -> dict[str, Any]:
    if "vgg" not in config.task.constants_needed:
        return {}
    from lfjax.training import vgg_weights

    return {"vgg": jax.device_get(vgg_weights.load(config.vgg_weights))}


def _starting_state(run: Run, example: Batch) -> State:
    config, seed = run.config, np.uint32(run.config.seed)
    recipe = Recipe.of(config)
    if run.saved_step() is not None:
        return run.restore(_fresh_state.eval_shape(recipe, example, seed))
    if config.init_from is None:
        return jax.device_get(_fresh_state(recipe, example, seed))
    params = starting_weights(
        config,
        _fresh_state.eval_shape(recipe, example, seed)["params"],
        lambda: _fresh_state(recipe, example, seed)["params"],
    )
    return jax.device_get(jax.jit(initial_state, static_argnums=0)(recipe, params, seed))


@functools.partial(jax.jit, static_argnums=0)
def _fresh_state(recipe: Recipe, example: Batch, seed: jax.Array) -> State:
    key = jax.random.fold_in(jax.random.key(seed), 0)
    return initial_state(recipe, recipe.task.init(recipe.network, key, example), seed)


@contextlib.contextmanager
def _signals_noted() -> Iterator[list[int]]:
    """SIGTERM and Ctrl-C are listed instead of obeyed. A second Ctrl-C interrupts at once."""
    noted: list[int] = []

    def note(number: int, frame: Any) -> None:
        if number == signal.SIGINT and number in noted:
            raise KeyboardInterrupt
        noted.append(number)

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, note))
        yield noted
