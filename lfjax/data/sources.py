"""Where scenes come from. Each kind of source is one entry of a config's `data.sources`."""

import dataclasses
import functools
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lfjax import io
from lfjax.data import procedural
from lfjax.data.config import as_grid, require, require_at_least
from lfjax.errors import InputError
from lfjax.geometry.views import centre_view
from lfjax.io.packed import unpack

# "clean", and for a pair "dark": each float32 [S, T, H, W, 3].
Exposures = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class Scene:
    """One light field, or one pair, that is not read until `load` is called."""

    name: str
    files: tuple[Path, ...]
    load: Callable[[], Exposures]


@dataclasses.dataclass(frozen=True)
class Split:
    train: list[Scene]
    validation: list[Scene]
    test: list[Scene]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Source:
    weight: float = 1.0
    validation: int | tuple[str, ...] = 0
    test: int | tuple[str, ...] = 0

    def __post_init__(self) -> None:
        require(self.weight > 0, "weight", "above 0", self.weight)
        for key in ("validation", "test"):
            if isinstance(getattr(self, key), int):
                require_at_least(0, self, key)

    def scenes(self, held_out: frozenset[Path] = frozenset()) -> list[Scene]:
        """Every scene but a separate test set. No scene may borrow from `held_out` files."""
        raise NotImplementedError

    def test_set(self) -> list[Scene]:
        """The scenes that are stored apart as a test set."""
        return []

    def pixel_options(self) -> dict[str, Any]:
        """What, besides the files, decides the scenes' pixels."""
        bookkeeping = (
            "weight",
            "validation",
            "test",
            "path",
            "test_path",
            "textures",
            "photographs",
            "windows",
        )
        return {k: v for k, v in dataclasses.asdict(self).items() if k not in bookkeeping}

    def split(self, held_out: frozenset[Path] = frozenset()) -> Split:
        """The scenes by use, without `test_set`, which training never looks for."""
        rest, test = _split_off(self.scenes(held_out), self.test, "test")
        train, validation = _split_off(rest, self.validation, "validation")
        return Split(train, validation, test)


def _split_off(
    scenes: list[Scene], chosen: int | tuple[str, ...], key: str
) -> tuple[list[Scene], list[Scene]]:
    names = [scene.name for scene in scenes]
    if isinstance(chosen, int):
        require(chosen <= len(names), key, f"at most the {len(names)} scenes there are", chosen)
        chosen = tuple(names[len(names) - chosen :])
    chosen = tuple(map(_composed, chosen))
    for name in chosen:
        require(name in names, key, f"among the scenes ({', '.join(names)})", name)
    return [s for s in scenes if s.name not in chosen], [s for s in scenes if s.name in chosen]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Files(Source):
    """A source on disk, with the options of `lfjax.read`."""

    path: str
    grid: int | str | None = None
    layout: Literal["mosaic", "lenslet"] | None = None
    views: int | None = None
    transpose: bool = False
    reverse_rows: bool = False
    reverse_columns: bool = False
    white_level: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(1, self, "views")
        level = self.white_level
        require(level is None or level > 0, "white_level", "above 0", level)
        if self.grid is not None:
            as_grid("grid", self.grid)

    def scene(self, name: str, **paths: Path) -> Scene:
        return Scene(_composed(name), tuple(paths.values()), functools.partial(self._load, paths))

    def _load(self, paths: dict[str, Path]) -> Exposures:
        exposures = {
            exposure: _colour(
                io.read(
                    path,
                    grid=self.grid,
                    layout=self.layout,
                    views=self.views,
                    transpose=self.transpose,
                    reverse_rows=self.reverse_rows,
                    reverse_columns=self.reverse_columns,
                    white_level=self.white_level,
                )
            )
            for exposure, path in paths.items()
        }
        if len({lf.shape for lf in exposures.values()}) > 1:
            shapes = (f"{paths[exposure]} is {lf.shape}" for exposure, lf in exposures.items())
            raise InputError(f"a pair must have one shape, but {' and '.join(shapes)}")
        return exposures


@dataclasses.dataclass(frozen=True, kw_only=True)
class Folder(Files):
    """A folder of well-lit light fields, in any form that `lfjax.read` opens."""

    kind: Literal["folder"] = "folder"
    test_path: str | None = None

    def scenes(self, held_out: frozenset[Path] = frozenset()) -> list[Scene]:
        return self.scenes_in(Path(self.path).expanduser())

    def test_set(self) -> list[Scene]:
        return [] if self.test_path is None else self.scenes_in(Path(self.test_path).expanduser())

    def scenes_in(self, folder: Path) -> list[Scene]:
        return [self.scene(name, clean=path) for name, path in _by_name(folder).items()]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Pairs(Folder):
    """Folders dark/ and bright/ of light fields with the same names."""

    kind: Literal["pairs"] = "pairs"  # type: ignore[assignment]

    def scenes_in(self, folder: Path) -> list[Scene]:
        dark, bright = _by_name(folder / "dark"), _by_name(folder / "bright")
        for name in sorted(dark.keys() ^ bright.keys()):
            alone, other = (dark, "bright") if name in dark else (bright, "dark")
            raise InputError(f"{alone[name]} has no partner of that name in {folder / other}")
        return [self.scene(name, clean=bright[name], dark=dark[name]) for name in dark]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Photos(Pairs):
    """Ordinary photographs: a folder of them, or pairs in dark/ and bright/.

    Every `sampled`-th pixel makes one view. That is a flat scene, whose noise is real, and is
    shared between views as in a plenoptic camera.
    """

    kind: Literal["photos"] = "photos"  # type: ignore[assignment]
    grid: int | str | None = 1
    layout: Literal["mosaic", "lenslet"] | None = "mosaic"
    sampled: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(1, self, "sampled")

    def scenes_in(self, folder: Path) -> list[Scene]:
        return (Pairs if (folder / "dark").is_dir() else Folder).scenes_in(self, folder)

    def _load(self, paths: dict[str, Path]) -> Exposures:
        def as_views(photograph: np.ndarray) -> np.ndarray:
            n, (height, width, _) = self.sampled, photograph.shape
            return unpack(photograph[: height // n * n, : width // n * n], (n, n), "lenslet")

        return {exposure: as_views(lf[0, 0]) for exposure, lf in super()._load(paths).items()}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Kalantari(Folder):
    """Lytro ESLF images in a folder or its subfolders. Each serves a fixed few windows of views."""

    kind: Literal["kalantari"] = "kalantari"  # type: ignore[assignment]
    grid: int | str | None = 14
    layout: Literal["mosaic", "lenslet"] | None = "lenslet"
    views: int | None = 8
    windows: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(1, self, "windows")

    def scenes_in(self, folder: Path) -> list[Scene]:
        names = (path.relative_to(folder) for path in files_in(folder))
        images = [name for name in names if name.suffix.lower() == ".png"]
        if not images:
            raise InputError(f"there is no .png light field in {folder}")
        return [self.scene(name.with_suffix("").as_posix(), clean=folder / name) for name in images]


@dataclasses.dataclass(frozen=True, kw_only=True)
class L3F(Files):
    """The Low-Light Light Field data set: jpeg/{train,test}/{1,1_20,1_50,1_100}/."""

    kind: Literal["l3f"] = "l3f"
    subset: Literal[20, 50, 100] = 100
    grid: int | str | None = 15
    layout: Literal["mosaic", "lenslet"] | None = "mosaic"
    views: int | None = 9

    def scenes(self, held_out: frozenset[Path] = frozenset()) -> list[Scene]:
        return self._pairs("train")

    def test_set(self) -> list[Scene]:
        return self._pairs("test")

    def _pairs(self, split: str) -> list[Scene]:
        folder = Path(self.path).expanduser() / "jpeg" / split
        # L3F's names differ between exposures: pairs match by position in the plainly sorted list.
        bright, dark = (sorted(_by_name(folder / n).values()) for n in ("1", f"1_{self.subset}"))
        if len(bright) != len(dark):
            raise InputError(
                f"{folder} has {len(bright)} light fields in 1/ but {len(dark)} in "
                f"1_{self.subset}/, so they can't be paired by position"
            )
        return [self.scene(b.stem, clean=b, dark=d) for b, d in zip(bright, dark, strict=True)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Procedural(Source):
    """Rendered scenes, with synthetic textures or ones cut from a folder of light fields."""

    kind: Literal["procedural"] = "procedural"
    count: int = 64
    size: int = 128
    views: int = 9
    disparity: tuple[float, float] = (-2.0, 2.0)
    textures: str | None = None
    photographs: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(1, self, "count", "views")
        require_at_least(8, self, "size")
        require_at_least(0, self, "seed")
        low, high = self.disparity
        require(low <= high, "disparity", "[low, high]", [low, high])

    def scenes(self, held_out: frozenset[Path] = frozenset()) -> list[Scene]:
        def files_of(folder: str | None) -> tuple[Path, ...]:
            paths = [] if folder is None else _by_name(Path(folder).expanduser()).values()
            return tuple(path for path in paths if path.resolve() not in held_out)

        light_fields, pictures = files_of(self.textures), files_of(self.photographs)
        files = light_fields + pictures

        @functools.cache
        def photographs() -> list[np.ndarray]:
            fields = [io.read(path, views=1) for path in light_fields]
            fields += [io.read(path, grid=1) for path in pictures]
            return [_colour(centre_view(lf)) for lf in fields]

        def load(index: int) -> Exposures:
            rng = np.random.default_rng([self.seed, index])
            lf, _ = procedural.render(
                rng,
                grid=(self.views, self.views),
                size=(self.size, self.size),
                disparity=procedural.random_depth_range(rng, self.disparity),
                photographs=photographs(),
            )
            return {"clean": np.rint(lf * 255) / np.float32(255)}

        return [Scene(f"scene{i}", files, functools.partial(load, i)) for i in range(self.count)]


AnySource = Folder | Pairs | Photos | Kalantari | L3F | Procedural


def held_out_files(splits: Iterable[Split]) -> frozenset[Path]:
    scenes = (scene for split in splits for scene in split.validation + split.test)
    return frozenset(path.resolve() for scene in scenes for path in scene.files)


def files_in(path: Path) -> list[Path]:
    """The file `path`, or all that is not hidden in the folder `path`."""
    if path.is_file():
        return [path]
    return sorted(file for file in path.rglob("[!.]*") if file.is_file())


def _by_name(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found: dict[str, Path] = {}
    for path in io.list_light_fields(folder):
        name = _composed(path.name if path.is_dir() else path.stem)
        if found.setdefault(name, path) != path:
            raise InputError(f"{found[name]} and {path} are both the scene {name!r}")
    if not found:
        raise InputError(f"there is no light field in {folder}")
    return found


def _composed(name: str) -> str:
    """A file from macOS spells its accents as separate characters, unlike a name that is typed."""
    return unicodedata.normalize("NFC", name)


def _colour(lf: np.ndarray) -> np.ndarray:
    return lf if lf.shape[-1] == 3 else np.repeat(lf, 3, axis=-1)
