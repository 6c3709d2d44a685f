"""Working through host arrays in strips of rows, on every core and every local device."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
import psutil

from lfjax import nn
from lfjax.nn.running import Runner
from lfjax.nn.strips import Strip, split

Progress = Callable[[int, int], None]

# Past this, XLA's own threads share out one strip as well as more strips would, in less memory.
_MOST_THREADS = 4
_ALIGNMENT = 64

_compiled = functools.cache(nn.jit)


class Job(NamedTuple):
    arguments: Sequence[Any]
    store: Callable[[Any], None]


class StripRunner(Runner):
    """Compiles each step once, and keeps its result in a NumPy array."""

    def __init__(self, progress: Progress | None = None, steps: int = 1) -> None:
        """`progress` is told of `steps` calls of `by_rows`, `by_views` or `run`."""
        self._progress, self._steps, self._steps_done = progress, steps, 0
        self._devices = jax.local_devices()

    def once(self, step: Callable[..., Any], *arguments: Any) -> Any:
        return jax.device_get(_compiled(step)(*arguments))

    def either(self, condition: Any, then: Callable[[], Any], other: Callable[[], Any]) -> Any:
        return then() if condition else other()

    def by_rows(
        self,
        step: Callable[..., jax.Array],
        images: Sequence[Any],
        *shared: Any,
        pixels: int,
        reach: int = 0,
        multiple: int = 1,
    ) -> Any:
        """The result of a single strip is not copied, and so is read-only."""
        height, width = images[0].shape[-3:-1]
        strips = split(height, most_rows=pixels // width, reach=reach, multiple=multiple)
        lock = threading.Lock()
        results: list[np.ndarray] = []

        def store(strip: Strip, parts: Any) -> None:
            if len(strips) == 1:
                return results.extend(jax.tree.leaves(parts))
            rows = strip.read.stop - strip.read.start
            for index, part in enumerate(jax.tree.leaves(parts)):
                # A smaller image may cover the rows as they are padded to the multiple.
                padded = 1 if part.shape[-3] == rows else multiple
                factor = math.ceil(rows / padded) * padded // part.shape[-3]
                with lock:
                    if index == len(results):
                        whole = math.ceil(height / padded) * padded // factor
                        results.append(empty((*part.shape[:-3], whole, *part.shape[-2:])))
                stop = None if strip.write.stop == height else strip.keep.stop // factor
                kept = part[..., strip.keep.start // factor : stop, :, :]
                start = strip.write.start // factor
                results[index][..., start : start + kept.shape[-3], :, :] = kept

        jobs = [
            Job(
                [np.int32(strip.read.start), *(image[..., strip.read, :, :] for image in images)],
                functools.partial(store, strip),
            )
            for strip in strips
        ]
        # Overlapping strips are the large ones, of which a device holds one at a time.
        self.run(step, jobs, *shared, most_threads=1 if reach else _MOST_THREADS)
        return results[0] if len(results) == 1 else tuple(results)

    def by_views(
        self,
        step: Callable[..., jax.Array],
        fields: Sequence[Any],
        *shared: Any,
        into: Any = None,
    ) -> np.ndarray:
        result = into if into is not None and into.flags.writeable else empty(fields[0].shape)
        jobs = [
            Job([field[view] for field in fields], functools.partial(result.__setitem__, view))
            for view in np.ndindex(result.shape[:2])
        ]
        self.run(step, jobs, *shared, most_threads=_MOST_THREADS)
        return result

    def run(
        self, step: Callable[..., jax.Array], jobs: Sequence[Job], *shared: Any, most_threads: int
    ) -> None:
        """`job.store(step(*job.arguments, *shared))` for each job, in any order."""
        devices = self._devices[: len(jobs)]
        compiled = _compiled(step)
        copies = [jax.device_put(shared, device) for device in devices]

        def run_job(index: int, job: Job) -> None:
            device = index % len(devices)
            arguments = jax.device_put(job.arguments, devices[device])
            job.store(jax.tree.map(np.asarray, compiled(*arguments, *copies[device])))

        pool = ThreadPoolExecutor(max(len(devices), min(psutil.cpu_count() or 1, most_threads)))
        try:
            for done, _ in enumerate(pool.map(run_job, range(len(jobs)), jobs), 1):
                self._report(done / len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
        self._steps_done += 1

    def finish(self) -> None:
        """Reports the end, since some steps are not always taken."""
        self._report(self._steps)

    def _report(self, share: float) -> None:
        if self._progress is not None:
            done = min(self._steps_done + share, self._steps)
            self._progress(round(100 * done), 100 * self._steps)


def empty(shape: tuple[int, ...]) -> np.ndarray:
    """A float32 array that JAX can use on a CPU without copying it."""
    count = math.prod(shape)
    spare = np.empty(count + _ALIGNMENT, np.float32)
    start = -spare.ctypes.data % _ALIGNMENT // spare.itemsize
    return spare[start : start + count].reshape(shape)
