"""A run's config: YAML files and `key.path=value` overrides, checked and frozen."""

import dataclasses
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lfjax import models
from lfjax.data.config import require, require_at_least
from lfjax.data.sampling import Data
from lfjax.errors import InputError
from lfjax.training import schema
from lfjax.training.optimizer import Optimizer

FORMAT_VERSION = 2


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    every: int = 1000
    keep: int = 2

    def __post_init__(self) -> None:
        require_at_least(1, self, "every", "keep")


@dataclasses.dataclass(frozen=True)
class Validation:
    every: int = 1000
    patches: int = 8

    def __post_init__(self) -> None:
        require_at_least(1, self, "every")
        require_at_least(0, self, "patches")


@dataclasses.dataclass(frozen=True)
class Hosts:
    """What `jax.distributed` needs where it can't ask Slurm or a TPU slice."""

    coordinator: str
    count: int
    index: int

    def __post_init__(self) -> None:
        require_at_least(1, self, "count")
        require(0 <= self.index < self.count, "index", f"0 to {self.count - 1}", self.index)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    format_version: int = FORMAT_VERSION
    workdir: str
    seed: int = 0
    steps: int = 50_000
    init_from: str | None = None
    widen: bool = False
    # The architecture decides the classes of these two: a Network, and its job's Task.
    model: Any
    task: Any
    data: Data
    optimizer: Optimizer = dataclasses.field(default_factory=Optimizer)
    checkpoint: Checkpoint = Checkpoint()
    validation: Validation = Validation()
    log_every: int = 100
    export_half: bool = False
    vgg_weights: str | None = None
    parallel: Literal["jit", "pmap"] = "jit"
    hosts: Hosts | Literal["auto"] | None = None

    def __post_init__(self) -> None:
        is_local = self.workdir != "" and "://" not in self.workdir
        require(is_local, "workdir", "a folder on a local or mounted disk", self.workdir)
        require_at_least(1, self, "log_every")
        require(1 <= self.steps < 2**31, "steps", "1 to 2**31 - 1", self.steps)
        require(0 <= self.seed < 2**32, "seed", "0 to 2**32 - 1", self.seed)
        batch, parts = self.data.batch, self.optimizer.accumulate
        require(
            batch % parts == 0, "optimizer.accumulate", f"a divisor of data.batch ({batch})", parts
        )


def load(path: str | Path, overrides: Sequence[str] = ()) -> Config:
    values = merge({"workdir": f"runs/{Path(path).stem}"}, read(Path(path)))
    for override in overrides:
        key, equals, _ = override.partition("=")
        if not (key and equals):
            raise InputError(f"an override must look like key.path=value, not {override!r}")
        try:
            values = merge(values, OmegaConf.to_container(OmegaConf.from_dotlist([override])))
        except (yaml.YAMLError, OmegaConfBaseException) as error:
            raise InputError(f"can't read the value of {key}: {_one_line(error)}") from error
    try:
        resolved = OmegaConf.to_container(OmegaConf.create(values), resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"{path}: {_one_line(error)}") from error
    return parse(resolved)


def parse(values: Any) -> Config:
    version = schema.parse(int, values.get("format_version", FORMAT_VERSION), "format_version")
    if version > FORMAT_VERSION:
        raise InputError(f"this run has format_version {version}: upgrade lfjax")
    network = _network(values | {"model": models.upgraded(_section(values, "model"), version)})
    job = models.job_of(network)
    task = schema.parse(
        importlib.import_module(f"lfjax.{job}.task").Task, _section(values, "task"), "task"
    )
    return schema.parse(
        Config, values | {"format_version": FORMAT_VERSION, "model": network, "task": task}, ""
    )


def plain(config: Config) -> dict[str, Any]:
    """The values that `parse` turns back into `config`."""
    return schema.plain(config) | {"model": schema.plain(models.describe(config.model))}


def read(path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A file's values, over those of the file that it `extends`."""
    if path.resolve() in children:
        raise InputError(f"{path} extends itself")
    try:
        # Given bytes, the YAML reader follows a byte-order mark, as Windows editors write.
        with path.open("rb") as file:
            values: Any = OmegaConf.to_container(OmegaConf.load(file))
    except yaml.reader.ReaderError as error:
        raise InputError(f"can't read the config {path} as text: save it as UTF-8") from error
    except yaml.scanner.ScannerError as error:
        raise InputError(
            f"{path} is not YAML, which takes no tabs, no no-break spaces and no Windows paths in "
            f"double quotes: {_one_line(error)}"
        ) from error
    except (OSError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise InputError(f"can't read the config {path}: {_one_line(error)}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold keys and values, not a list")
    parent = schema.parse(str | None, values.pop("extends", None), "extends")
    if parent is None:
        return values
    return merge(read(path.parent / parent, (*children, path.resolve())), values)


def merge(base: Any, changes: Any, section: str = "") -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    # Another kind of source, or another architecture, has other keys. All optimisers share theirs.
    for key in ("kind", "architecture") if section != "optimizer" else ():
        if key in base and changes.get(key, base[key]) != base[key]:
            return changes
    return base | {key: merge(base.get(key), value, key) for key, value in changes.items()}


def _section(values: dict[str, Any], key: str) -> dict[str, Any]:
    section = {} if values.get(key) is None else values[key]
    require(isinstance(section, dict), key, "a section of keys", section)
    return dict(section)


def _network(values: dict[str, Any]) -> Any:
    options = _section(values, "model")
    start = schema.parse(str | None, values.get("init_from"), "init_from")
    try:
        # A run's own config spells the model out, and must outlive the file that it started from.
        if start is not None and "format_version" not in values:
            options = merge(schema.plain(models.describe(models.load(start).network)), options)
    except InputError as error:
        raise InputError(f"init_from: {error}") from error
    if "architecture" not in options:
        raise InputError(
            "model.architecture is missing: give one, such as dark.paper, or init_from"
        )
    try:
        network_class = models.network_class(options.pop("architecture"))
    except InputError as error:
        raise InputError(f"model.architecture: {error}") from error
    return schema.parse(network_class, options, "model")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
