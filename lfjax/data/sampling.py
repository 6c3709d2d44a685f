"""Batches of augmented patches from a mix of sources.

Sample j of step k depends on (seed, k, j) alone. So a run resumes from its step number, and hosts
share out a batch without changing it.
"""

import dataclasses
import functools
import logging
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import cv2
import grain
import numpy as np

from lfjax.data import looks, thumbnails, tone
from lfjax.data.config import Augment, Grid, as_grid, require, require_at_least
from lfjax.data.sources import AnySource, Exposures, Files, Kalantari, Split, held_out_files
from lfjax.data.tiles import Copy, Tiles, default_cache
from lfjax.errors import InputError
from lfjax.geometry import views

Batch = dict[str, np.ndarray]

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Data:
    """The `data:` section of a config."""

    sources: Mapping[str, AnySource]
    views: int | str | tuple[int | str, ...] = 9
    patch: int = 128
    batch: int = 2
    window: Literal["central", "random"] = "central"
    augment: Augment = dataclasses.field(default_factory=Augment)
    thumbnail: int = 0
    cache: str | None = None

    def __post_init__(self) -> None:
        require(len(self.sources) > 0, "sources", "at least one named source", {})
        require(len(self.grids) > 0, "views", "at least one grid", [])
        require_at_least(1, self, "patch", "batch")
        require_at_least(0, self, "thumbnail")

    @property
    def grids(self) -> list[Grid]:
        listed = self.views if isinstance(self.views, tuple) else (self.views,)
        return [as_grid("views", grid) for grid in listed]

    @functools.cached_property
    def held_out(self) -> frozenset[Path]:
        on_disk = (name for name, source in self.sources.items() if isinstance(source, Files))
        return held_out_files(self._split(name, frozenset()) for name in on_disk)

    def split(self, name: str) -> Split:
        return self._split(name, self.held_out)

    def _split(self, name: str, held_out: frozenset[Path]) -> Split:
        try:
            return self.sources[name].split(held_out)
        except InputError as error:
            raise InputError(f"data.sources.{name}: {error}") from error


@dataclasses.dataclass(frozen=True)
class Pool:
    """The scenes of one source that can serve one grid."""

    source: AnySource
    tiles: Tiles
    names: list[str]

    @property
    def paired(self) -> bool:
        return self.tiles.copies[self.names[0]][0].shape[0] == 2


class Sampler:
    def __init__(self, data: Data, seed: int) -> None:
        self.data, self.seed = data, seed
        cache = default_cache() if data.cache is None else Path(data.cache).expanduser()
        self.train: dict[Grid, list[Pool]] = {grid: [] for grid in data.grids}
        self.validation: dict[Grid, list[Pool]] = {grid: [] for grid in data.grids}
        splits = {name: data.split(name) for name in sorted(data.sources)}
        for name, split in splits.items():
            source = data.sources[name]
            tiles = Tiles(source, source.scenes(data.held_out), cache)
            for grid in self.train:
                small = [n for n, copies in tiles.copies.items() if not self._fits(copies[0], grid)]
                if small:
                    listed = "every scene" if len(small) == len(tiles.copies) else ", ".join(small)
                    log.info(
                        "Too small for %s, so left out of %s: %s", self._size(grid), name, listed
                    )
                for pools, scenes in (self.train, split.train), (self.validation, split.validation):
                    if names := [scene.name for scene in scenes if scene.name not in small]:
                        pools[grid].append(Pool(source, tiles, names))
        for grid, serving in self.train.items():
            if not serving:
                raise InputError(
                    f"no training scene has {self._size(grid)}: "
                    "lower data.views or data.patch, or hold fewer scenes out"
                )

    def batches(self, steps: range, share: range) -> grain.DatasetIterator:
        """The samples `share` of each step's batch, made ahead of time in threads."""
        batches = grain.MapDataset.range(steps.start, steps.stop).map(
            lambda k: self.batch(k, share)
        )
        threads = min(8, os.cpu_count() or 1)
        return iter(batches.to_iter_dataset(grain.ReadOptions(threads, 2 * threads)))

    def batch(self, step: int, share: range) -> Batch:
        grid = self.data.grids[step % len(self.data.grids)]
        pools, samples = self.train[grid], []
        for index in share:
            rng = np.random.default_rng([self.seed, 1, step, index])
            pool = _draw(rng, pools)
            name = pool.names[rng.integers(len(pool.names))]
            sample = self._sample(rng, pool, name, grid, self.data.augment)
            if len({pool.paired for pool in pools}) > 1:
                sample = _as_pair(sample) | {"paired": np.array(pool.paired)}
            samples.append(sample)
        return {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}

    def validation_patches(self, count: int) -> Iterator[Batch]:
        """Patches of the held-out scenes in turn, on the largest grid that any of them serves."""
        served = [grid for grid, pools in self.validation.items() if pools]
        if not served:
            return
        grid = max(served, key=lambda grid: grid[0] * grid[1])
        scenes = [(pool, name) for pool in self.validation[grid] for name in pool.names]
        augment = Augment(
            flip=0, tone=self.data.augment.tone, brightness=self.data.augment.brightness
        )
        for index in range(count):
            # The same patches whatever the seed, so that runs can be compared.
            rng = np.random.default_rng([0, 2, index])
            yield self._sample(rng, *scenes[index % len(scenes)], grid, augment)

    def _size(self, grid: Grid) -> str:
        return f"{grid[0]}x{grid[1]} views of {self.data.patch}x{self.data.patch}"

    def _fits(self, copy: Copy, grid: Grid, shear: int = 0) -> bool:
        needed = (*grid, *(self.data.patch + abs(shear) * (count - 1) for count in grid))
        return all(have >= need for have, need in zip(copy.shape[1:5], needed, strict=True))

    def _sample(
        self, rng: np.random.Generator, pool: Pool, name: str, grid: Grid, augment: Augment
    ) -> Batch:
        def chance(probability: float) -> bool:
            return rng.random() < probability

        copies = pool.tiles.copies[name]
        copy = copies[-1] if chance(augment.halve) and self._fits(copies[-1], grid) else copies[0]
        transposed = chance(augment.transpose) and self._fits(copy, grid[::-1])
        grid = grid[::-1] if transposed else grid
        shear = augment.shear[rng.integers(len(augment.shear))]
        shear = shear if self._fits(copy, grid, shear) else 0

        spans = []
        for length, count in zip(copy.shape[3:5], grid, strict=True):
            extent = self.data.patch + abs(shear) * (count - 1)
            start = int(rng.integers(length - extent + 1))
            spans.append(range(start, start + extent))
        top, left = self._window(rng, pool.source, name, copy, grid)
        patch = pool.tiles.cut(copy, slice(top, top + grid[0]), slice(left, left + grid[1]), *spans)

        patch = refocus(patch, shear)
        patch = views.transpose(patch) if transposed else patch
        patch = views.flip_vertical(patch) if chance(augment.flip) else patch
        patch = views.flip_horizontal(patch) if chance(augment.flip) else patch
        patch = patch[:, ::-1, ::-1] if chance(augment.reverse) else patch
        order = rng.permutation(3) if chance(augment.colour_swap) else np.arange(3)

        curve: tone.Curve = tone.unchanged
        if chance(augment.tone) and not pool.paired:
            mean, gamma_share = rng.uniform(*augment.brightness), rng.uniform(0.3, 1)
            curve = tone.curve_to_mean(copy.counts[0].sum(axis=0), mean, gamma_share)
        fields = _to_float(patch, order, curve)
        if chance(augment.soften) and not pool.paired:
            fields = looks.soften(fields, rng.uniform(0.5, 1.3))
        if chance(augment.vivid) and not pool.paired:
            fields = looks.vivid(fields, rng.uniform(1, 3), rng.normal(0, 0.35, 3))
        if chance(augment.bleed) and not pool.paired:
            fields = looks.bleed(fields, rng.uniform(0.7, 1.6))
        histograms = [tone.histogram(curve(tone.LEVELS), n[order[1]]) for n in copy.counts]
        sample = _named(list(fields), histograms)
        if self.data.thumbnail:
            cells = thumbnails.draw_cells(rng, pool.tiles.cells(name), self.data.thumbnail)
            sample["clean_thumbnail"] = curve(cells[:, order])
            if pool.paired:
                sample |= {"dark_thumbnail": cells[:, 3 + order], "noise_thumbnail": cells[:, 6]}
        return sample

    def _window(
        self, rng: np.random.Generator, source: AnySource, name: str, copy: Copy, grid: Grid
    ) -> tuple[int, int]:
        """The first view row and column."""
        spare_rows, spare_columns = copy.shape[1] - grid[0], copy.shape[2] - grid[1]
        windows = np.arange((spare_rows + 1) * (spare_columns + 1))
        if isinstance(source, Kalantari):
            fixed = np.random.default_rng(zlib.crc32(name.encode()))
            windows = fixed.permutation(windows)[: source.windows]
        elif self.data.window == "central":
            return spare_rows // 2, spare_columns // 2
        return divmod(int(rng.choice(windows)), spare_columns + 1)


def refocus(lf: np.ndarray, shear: int) -> np.ndarray:
    """Add `shear` to every disparity, keeping the pixels that all views still share."""
    if shear == 0:
        return lf
    *_, rows, columns, height, width, _ = lf.shape
    height, width = height - abs(shear) * (rows - 1), width - abs(shear) * (columns - 1)
    tops, lefts = (shear * np.arange(n) - min(0, shear * (n - 1)) for n in (rows, columns))
    sheared = np.empty((*lf.shape[:-3], height, width, lf.shape[-1]), lf.dtype)
    for s, top in enumerate(tops):
        for t, left in enumerate(lefts):
            sheared[..., s, t, :, :, :] = lf[..., s, t, top : top + height, left : left + width, :]
    return sheared


def whole_scene(exposures: Exposures, grid: Grid) -> Batch:
    """A whole scene's central views, as a task's `predict` takes them."""
    fields = [views.central_views(lf, grid) for lf in exposures.values()]
    return _named(fields, [tone.histogram(lf[..., 1]) for lf in fields])


def _named(fields: list[np.ndarray], histograms: list[np.ndarray]) -> Batch:
    sample = {"clean": fields[0], "clean_histogram": histograms[0]}
    return sample if len(fields) == 1 else sample | {"dark": fields[1], "histogram": histograms[1]}


def _as_pair(sample: Batch) -> Batch:
    """With stand-ins for what only pairs bring, so that one batch can hold both sorts."""
    stand_ins = {"dark": sample["clean"], "histogram": sample["clean_histogram"]}
    if (cells := sample.get("clean_thumbnail")) is not None:
        stand_ins |= {"dark_thumbnail": cells, "noise_thumbnail": cells[:, 0]}
    return stand_ins | sample


def _draw(rng: np.random.Generator, pools: list[Pool]) -> Pool:
    weights = np.array([pool.source.weight for pool in pools])
    return pools[rng.choice(len(pools), p=weights / weights.sum())]


def _to_float(patch: np.ndarray, order: np.ndarray, curve: tone.Curve) -> np.ndarray:
    # A channel at a time, since NumPy is slow on a flipped array whose last axis is short.
    pixels = np.empty(patch.shape, patch.dtype)
    for channel, source in enumerate(order):
        pixels[..., channel] = patch[..., source]
    top = np.iinfo(patch.dtype).max
    table = curve(np.arange(top + 1, dtype=np.float32) / np.float32(top))
    if patch.dtype == np.uint8:
        return cv2.LUT(pixels.reshape(1, -1), table).reshape(patch.shape)
    return table.take(pixels, mode="wrap")
