"""Model names and model files.

An architecture is a linen module under a name such as `dark.paper`, whose first part is its job.
Its fields are the model's config. A model file is one .safetensors file with that config as JSON in
its metadata.
"""

import dataclasses
import importlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import flax.linen as nn
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from lfjax.errors import InputError
from lfjax.io import atomic_output
from lfjax.nn.model import Model, Params

__all__ = ["Model", "Params", "build", "describe", "load", "register", "save", "shipped_names"]

FORMAT_VERSION = 2
SHIPPED = Path(__file__).parent / "weights"
# Its denoising has no weights, so its file holds the curve that models without their own use.
_SHIPPED_CURVE = SHIPPED / "classic.safetensors"

# Each name's class, or the module whose `Network` it is, which is imported on first use. A file
# names only what is listed here, so it can't name code to run.
_architectures: dict[str, type[nn.Module] | str] = {
    "dark.classic": "lfjax.dark.baselines.classic",
    "dark.fast": "lfjax.dark.fast.network",
    "dark.fast1": "lfjax.dark.fast.format1",
    "dark.paper": "lfjax.dark.paper.network",
    "coded.thesis": "lfjax.coded.thesis",
    "coded.unrolled": "lfjax.coded.unrolled",
}


def register(architecture: str, network: type[nn.Module]) -> None:
    """Makes a class known to configs and model files, under a name such as `dark.mine`."""
    if architecture in _architectures and network_class(architecture) is not network:
        raise InputError(f"the architecture {architecture} is another class already")
    _architectures[architecture] = network


def network_class(architecture: str) -> type[nn.Module]:
    entry = _architectures.get(str(architecture))
    if entry is None:
        known = ", ".join(sorted(_architectures))
        raise InputError(f"unknown architecture {architecture!r}: expected one of {known}")
    return importlib.import_module(entry).Network if isinstance(entry, str) else entry


def architecture_of(network: nn.Module) -> str:
    kind = type(network)
    for name, entry in _architectures.items():
        if entry is kind or (entry, "Network") == (kind.__module__, kind.__name__):
            return name
    raise InputError(f"{kind.__name__} is not a known architecture: see lfjax.models.register")


def job_of(network: nn.Module) -> str:
    return architecture_of(network).split(".")[0]


def upgraded(config: Mapping[str, Any], format_version: int) -> dict[str, Any]:
    """A stored model's config, as today's `build` takes it."""
    is_first_fast = format_version == 1 and config.get("architecture") == "dark.fast"
    return {**config, "architecture": "dark.fast1"} if is_first_fast else dict(config)


def describe(network: nn.Module) -> dict[str, Any]:
    """The config that `build` turns back into `network`, with every default spelled out."""
    names = [field.name for field in dataclasses.fields(network)]
    options = {name: getattr(network, name) for name in names if name not in ("parent", "name")}
    return {"architecture": architecture_of(network), **options}


def build(config: Mapping[str, Any]) -> nn.Module:
    """The network for `{"architecture": "dark.paper", "steps": 5, ...}`."""
    # Networks are static arguments of jitted functions, so their fields must be hashable.
    options = {k: tuple(v) if isinstance(v, list) else v for k, v in config.items()}
    return network_class(str(options.pop("architecture")))(**options)


def save(path: str | Path, model: Model, *, half: bool = False, force: bool = False) -> None:
    """Write a model file; `half` stores float16, as the shipped weights do."""
    dtype = np.float16 if half else np.float32
    flat = flatten_dict(model.params, sep="/")
    tensors = {name: np.array(value, dtype, order="C") for name, value in flat.items()}
    header = {"format_version": FORMAT_VERSION, "model": describe(model.network)}
    with atomic_output(path, force=force) as temporary:
        temporary.write_bytes(safetensors.numpy.save(tensors, {"lfjax": json.dumps(header)}))


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.safetensors"))


def load(model: str | Path | Model, *, job: str | None = None) -> Model:
    """A shipped model by name, or a model file by path. `job` refuses the other job's models."""
    loaded = model if isinstance(model, Model) else _read(_locate(model, job))
    if job is not None and job_of(loaded.network) != job:
        command = {"dark": "restore", "coded": "reconstruct"}[job_of(loaded.network)]
        name = "this" if isinstance(model, Model) else model
        raise InputError(f"{name} is a model for `lfjax {command}`")
    if hasattr(loaded.network, "tone_curve") and "tone" not in loaded.params:
        curve = _read(_SHIPPED_CURVE).params
        return loaded.replace(params=loaded.params | curve)  # type: ignore[attr-defined]
    return loaded


def _locate(model: str | Path, job: str | None) -> Path:
    if model in shipped_names():
        return SHIPPED / f"{model}.safetensors"
    if not Path(model).is_file():
        names = [name for name in shipped_names() if job in (None, job_of(load(name).network))]
        raise InputError(f"{model} is neither a model file nor one of {', '.join(names)}")
    return Path(model)


def _read(path: Path) -> Model:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["lfjax"])
            flat = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(
            f"{path} is not an lfjax model file, or is damaged "
            "(a PyTorch checkpoint needs `lfjax import-weights` first)"
        ) from error
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} has model format {header['format_version']}: upgrade lfjax")
    try:
        config = upgraded(header["model"], header["format_version"])
        return Model(build(config), unflatten_dict(flat, sep="/"))
    except (InputError, TypeError) as error:
        raise InputError(f"{path} needs a later lfjax, or an extended one: {error}") from error
