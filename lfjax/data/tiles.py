"""A source's scenes as a tfds data set of small tiles, from which any patch is quickly cut.

A record is TILE x TILE pixels of all the views, [E, S, T, h, w, 3], where E counts exposures:
clean, then dark for a pair. Tiles don't overlap and keep the scene's bit depth, so one data set
serves every grid, patch size and augmentation. Its name is a hash of the source's files (size and
time of change) and options, so it is never stale.
"""

import contextlib
import dataclasses
import functools
import hashlib
import io
import json
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import filelock
import grain
import numpy as np
import tensorflow_datasets as tfds

from lfjax.data import thumbnails, tone
from lfjax.data.sources import AnySource, Scene, files_in
from lfjax.errors import InputError

TILE = 32
MEMORY_FOR_TILES = 2 << 30

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Copy:
    """A scene at full or half size, and where its tiles are."""

    shape: tuple[int, ...]  # [E, S, T, H, W, 3]
    dtype: str
    first_record: int
    counts: np.ndarray  # [E, 3, tone.LEVELS]


class _OfflineInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """tfds would ask Google Cloud Storage about a data set that it has not built yet."""


class LightFieldTiles(tfds.core.GeneratorBasedBuilder):
    """Tiles of light fields. The metadata lists each scene's copies, full size first."""

    # Raise this whenever the same files and options would give other records.
    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, source: AnySource, scenes: list[Scene], data_dir: Path) -> None:
        self.scenes = scenes
        config = tfds.core.BuilderConfig(name=f"{source.kind}_{fingerprint(source, scenes)}")
        super().__init__(data_dir=data_dir, config=config, file_format="array_record")

    def is_whole(self) -> bool:
        """Built, and with every file still there: clusters purge scratch disks file by file."""
        if not (self.is_prepared() and self.info.metadata and self.info.splits):
            return False
        return all(Path(shard).exists() for shard in self.info.splits["train"].filepaths)

    def _info(self) -> tfds.core.DatasetInfo:
        # Raw bytes, since scenes of one source can differ in grid and in bit depth.
        tile = tfds.features.Tensor(shape=(None,), dtype=np.uint8, encoding="bytes")
        return _OfflineInfo(
            builder=self,
            features=tfds.features.FeaturesDict({"tile": tile}),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Iterator]:
        return {"train": self._generate_examples()}

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        record = 0
        for index, scene in enumerate(self.scenes):
            # tfds sorts by 128-bit key, a range at a time: spreading the keys bounds its memory.
            first_key = (index << 128) // len(self.scenes)
            copies = self.info.metadata[scene.name] = []
            for pixels in _copies(scene):
                counts = [tone.count_levels(lf).tolist() for lf in pixels]
                copies.append([pixels.shape, pixels.dtype.name, record, counts])
                for top in range(0, pixels.shape[3], TILE):
                    for left in range(0, pixels.shape[4], TILE):
                        tile = pixels[..., top : top + TILE, left : left + TILE, :]
                        yield first_key + record, {"tile": tile.ravel().view(np.uint8)}
                        record += 1


def fingerprint(source: AnySource, scenes: list[Scene]) -> str:
    paths = dict.fromkeys(path for scene in scenes for path in scene.files)
    stats = [(file.resolve(), file.stat()) for path in paths for file in files_in(path)]
    # A copy can keep size and mtime, but no program can set ctime back.
    files = [(str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats]
    facts = [source.pixel_options(), [scene.name for scene in scenes], files]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def _copies(scene: Scene) -> Iterator[np.ndarray]:
    fields = list(scene.load().values())
    views = [view for lf in fields for view in lf.reshape(-1, *lf.shape[2:])]
    eight_bit = all(np.abs(view * 255 - np.rint(view * 255)).max() < 1e-3 for view in views)
    shape = (len(fields), *fields[0].shape[:2], -1)
    height, width = fields[0].shape[2:4]
    yield _quantise(views, np.uint8 if eight_bit else np.uint16).reshape(*shape, width, 3)
    # Halving a pair would average away the noise that it is there to teach.
    if len(fields) == 1 and min(height, width) >= 2:
        even = (view[: height // 2 * 2, : width // 2 * 2] for view in views)
        halves = [cv2.resize(v, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for v in even]
        yield _quantise(halves, np.uint16).reshape(*shape, width // 2, 3)


def _quantise(views: list[np.ndarray], dtype: type[np.unsignedinteger]) -> np.ndarray:
    return np.stack([np.rint(view * np.iinfo(dtype).max).astype(dtype) for view in views])


def default_cache() -> Path:
    return Path(os.environ.get("LFJAX_CACHE", Path.home() / ".cache" / "lfjax")) / "data"


class Tiles:
    """A source's data set, built if need be, with the latest tiles kept in memory."""

    def __init__(self, source: AnySource, scenes: list[Scene], cache: Path) -> None:
        try:
            builder = _prepared(source, scenes, cache)
        except (OSError, RuntimeError) as error:  # ArrayRecord reports a full disk as the latter.
            cause = str(error).splitlines()[0]
            raise InputError(f"can't build the cache in {cache} (data.cache): {cause}") from error
        self._records = grain.MapDataset.source(builder.as_data_source("train"))
        self.copies = {
            name: [Copy(tuple(shape), dtype, first, np.array(n)) for shape, dtype, first, n in rows]
            for name, rows in builder.info.metadata.items()
        }
        largest = max(
            int(np.prod(copy.shape[:3])) * TILE * TILE * 3 * np.dtype(copy.dtype).itemsize
            for copies in self.copies.values()
            for copy in copies
        )
        self._read = functools.lru_cache(MEMORY_FOR_TILES // largest)(self._records.__getitem__)
        self.cells = functools.cache(self._cells)

    def _cells(self, name: str) -> np.ndarray:
        copy = self.copies[name][0]
        rows, columns = (
            slice(max(n - 3, 0) // 2, max(n - 3, 0) // 2 + min(n, 3)) for n in copy.shape[1:3]
        )
        return thumbnails.scene_cells(self.cut(copy, rows, columns, *map(range, copy.shape[3:5])))

    def cut(self, copy: Copy, rows: slice, columns: slice, ys: range, xs: range) -> np.ndarray:
        """`pixels[:, rows, columns, ys, xs]` of a copy, in its own dtype."""
        exposures, _, _, height, width, _ = copy.shape
        grid = rows.stop - rows.start, columns.stop - columns.start
        patch = np.empty((exposures, *grid, len(ys), len(xs), 3), copy.dtype)
        for row, tile_ys, patch_ys in _overlaps(ys):
            for column, tile_xs, patch_xs in _overlaps(xs):
                record = self._read(copy.first_record + row * -(-width // TILE) + column)
                tile_height = min(TILE, height - row * TILE)
                tile = record["tile"].view(copy.dtype).reshape(*copy.shape[:3], tile_height, -1, 3)
                patch[..., patch_ys, patch_xs, :] = tile[:, rows, columns, tile_ys, tile_xs]
        return patch


def _overlaps(span: range) -> Iterator[tuple[int, slice, slice]]:
    """Each tile that `span` touches, with their common part in the tile and in the span."""
    for index in range(span.start // TILE, (span.stop - 1) // TILE + 1):
        origin = index * TILE
        start, stop = max(span.start, origin), min(span.stop, origin + TILE)
        yield (
            index,
            slice(start - origin, stop - origin),
            slice(start - span.start, stop - span.start),
        )


def _prepared(source: AnySource, scenes: list[Scene], cache: Path) -> LightFieldTiles:
    cache.mkdir(parents=True, exist_ok=True)
    # Several hosts, or several runs, may want the same data set at once.
    with filelock.FileLock(cache / f"{fingerprint(source, scenes)}.lock"), _quiet_tfds():
        builder = LightFieldTiles(source, scenes, cache)
        if not builder.is_whole():
            log.info("Cutting %d scenes into tiles, once, in %s", len(scenes), builder.data_dir)
            shutil.rmtree(Path(builder.data_dir).parent, ignore_errors=True)  # whatever is left
            builder = LightFieldTiles(source, scenes, cache)
            options = tfds.download.DownloadConfig(try_download_gcs=False)
            builder.download_and_prepare(download_config=options)
    return builder


@contextlib.contextmanager
def _quiet_tfds() -> Iterator[None]:
    """tfds warns of a config that it doesn't know, and announces a download that never comes."""
    absl = logging.getLogger("absl")
    tfds.disable_progress_bar()
    with contextlib.ExitStack() as stack, contextlib.redirect_stdout(io.StringIO()):
        stack.callback(absl.setLevel, absl.level)
        absl.setLevel(logging.ERROR)
        yield
