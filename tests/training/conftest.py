import importlib
import os
import struct
import subprocess
import sys
from pathlib import Path

import jax
import pytest

import lfjax
from lfjax import models

HERE = Path(__file__).parent


class Toy:
    """Runs of the toy job, here or in other processes."""

    path = HERE / "toy.yaml"

    def config(self, folder, *overrides):
        from lfjax.training import config

        return config.load(self.path, [f"workdir={folder}", *overrides])

    def train(self, folder, *overrides):
        from lfjax.training import loop

        loop.train(self.config(folder, *overrides))
        return folder

    def command(self, name, folder, *more):
        return [name, "--config", self.path, f"workdir={folder}", *more]

    def start(self, *arguments, script="toy_cli.py", devices=1):
        environment = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
        return subprocess.Popen(
            [sys.executable, HERE / script, *arguments],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process, status=0):
        try:
            printed, said = process.communicate(timeout=600)
        finally:
            process.kill()
        assert process.returncode == status, said
        return printed, said

    def weights(self, folder):
        return models.load(folder / "model.safetensors").params

    def saved_steps(self, folder):
        return sorted(int(p.name) for p in folder.glob("checkpoints/*") if p.name.isdigit())

    def logged(self, folder, tag):
        """{step: value} from TensorBoard's files, whose records are a length and an event."""
        from lfjax.training.events import Event

        values = {}
        for path in sorted(folder.glob("events/*")):
            rest = path.read_bytes()
            while rest:
                (length,) = struct.unpack_from("<Q", rest)
                event, rest = Event.FromString(rest[12 : 12 + length]), rest[16 + length :]
                for value in event.summary.value:
                    if value.tag == tag:
                        values[event.step] = getattr(value, value.WhichOneof("value"))
        return values


@pytest.fixture(scope="package")
def toy(tmp_path_factory):
    caches = tmp_path_factory.mktemp("caches")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lfjax, "__path__", [*lfjax.__path__, str(HERE / "jobs")])
        models.register("toy.mixer", importlib.import_module("lfjax.toy.mixer").Network)
        patch.setenv("LFJAX_CACHE", str(caches))
        # The processes that tests start share what they compile.
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(caches / "jax"))
        patch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        # Compiling takes far longer than these runs do.
        patch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
        before = jax.config.read("jax_disable_most_optimizations")
        jax.config.update("jax_disable_most_optimizations", True)
        yield Toy()
        jax.config.update("jax_disable_most_optimizations", before)


@pytest.fixture(scope="package")
def reference(toy, tmp_path_factory):
    """A run on one device that nothing interrupted."""
    return toy.train(tmp_path_factory.mktemp("reference"))
