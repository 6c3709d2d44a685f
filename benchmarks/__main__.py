"""python -m benchmarks [peers] [training] [reading] [small] [usual] [large] [OPERATION ...]

By default, all parts. Operations, such as `restore` or `depth`, limit the last three to those.
"""

import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

from benchmarks.inference import PEERS
from benchmarks.measuring import Cost, print_table, reported_seconds, run_python
from benchmarks.operations import OPERATIONS, SIZES

_PARTS = ("peers", "training", "reading", *SIZES)


def _module(name: str, *words: object, cache: str = "cache") -> Cost:
    return run_python(
        "-m",
        name,
        *words,
        PYTHONPATH=Path(__file__).parents[1],
        JAX_COMPILATION_CACHE_DIR=Path(cache).resolve(),
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0,
    )


def peers() -> Iterator[tuple]:
    _module("benchmarks.operations", "usual")
    engines = {name: name for name in PEERS} | {
        f'`lfjax.restore(lf, model="{name}")`': name
        for name in ("paper", "classic", "fast", "best")
    }
    costs = {label: _module("benchmarks.inference", e, "dark.npy") for label, e in engines.items()}
    times = {label: reported_seconds(cost)[0] for label, cost in costs.items()}
    for _ in range(2):
        command = _module("lfjax", "restore", "dark.npy", "-o", "out.npy", "--force")
    times["`lfjax restore`, the whole command, second run"] = command.seconds
    for name in ("reconstruct", "reconstruct, with centre"):
        times[f"{name}, 5x5x376x541"] = reported_seconds(_module("benchmarks.operations", name))[1]
    for label, time in times.items():
        yield label, time, times["PyTorch, eager"] / time, times["ONNX Runtime"] / time


def training() -> Iterator[tuple]:
    peer, ours = (
        reported_seconds(_module("benchmarks.training", e))[0] for e in ("PyTorch", "lfjax")
    )
    yield "PyTorch, channels-last", peer, 1.0
    yield "lfjax", ours, peer / ours


def reading() -> Iterator[tuple]:
    _module("benchmarks.reading", "write")
    for layout in ("mosaic", "lenslet"):
        peer, ours, central = reported_seconds(_module("benchmarks.reading", layout))
        yield layout, peer, ours, ours / peer, central / peer


def operations(size: str, names: list[str]) -> Iterator[tuple]:
    _module("benchmarks.operations", size)
    for index, name in enumerate(names):
        operation = OPERATIONS[name]
        words, cache = operation.command.split(), f"cache{index}"
        words += ["-o", f"out.{operation.output}", "--force"] if operation.output else []
        cold, warm = (_module("lfjax", *words, cache=cache) for _ in range(2))
        calls = ["", ""]
        if operation.function:
            calls = reported_seconds(_module("benchmarks.operations", name, cache=cache))
        yield name, cold.seconds, warm.seconds, max(cold.gigabytes, warm.gigabytes), *calls


def main(words: list[str]) -> None:
    if not set(words) <= {*_PARTS, *OPERATIONS}:
        sys.exit(__doc__)
    parts = [word for word in words if word in _PARTS] or _PARTS
    names = [word for word in words if word in OPERATIONS] or list(OPERATIONS)
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, JAX {version('jax')}")
    for part in parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            if part == "peers":
                print(f"PyTorch {version('torch')}, ONNX Runtime {version('onnxruntime')}")
                print_table(("9x9x432x624", "seconds", "x eager", "x ONNX Runtime"), peers())
            elif part == "training":
                print_table(("training step", "seconds", "x PyTorch"), training())
            elif part == "reading":
                ratios = ("lfjax / OpenCV", "with `views=9`")
                print_table(("JPEG", "OpenCV, seconds", "lfjax, seconds", *ratios), reading())
            else:
                header = ("command, cold", "command, warm", "peak GB", "API, first", "API, warm")
                print_table((part, *header), operations(part, names))


main(sys.argv[1:])
