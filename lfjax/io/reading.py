"""One way in for every form of light field."""

import math
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lfjax.errors import InputError
from lfjax.io import arrays, folders, images, packed, tiff, view_names
from lfjax.io.limits import check_grid
from lfjax.io.samples import find_scale, to_float
from lfjax.io.stored import Grid, PathLike, Request, Stored, check_layout, naming, parse_grid

_ENDINGS = (*images.IMAGE_ENDINGS, *arrays.ARRAY_ENDINGS)
_RAW_LYTRO = (".lfp", ".lfr", ".lfx")


class Loaded(NamedTuple):
    """A light field, and what its file said about it."""

    lf: np.ndarray
    bit_depth: int  # 8 to 16, or 32 for floats
    form: str
    findings: tuple[str, ...]  # what was worked out rather than told, a phrase each
    white: float  # the stored value that became 1


def read(
    path: PathLike,
    *,
    grid: Grid | str | int | None = None,
    layout: str | None = None,
    views: int | None = None,
    transpose: bool = False,
    reverse_rows: bool = False,
    reverse_columns: bool = False,
    white_level: float | None = None,
) -> np.ndarray:
    """Reads a light field as float32 [S, T, H, W, C] in [0, 1].

    Args:
        path: A mosaic or lenslet image, a folder of views, or a .npy, .npz, .mat or .h5 file.
        grid: The stored (rows, columns) of views, if the file doesn't show them.
        layout: "mosaic" or "lenslet", if a single image doesn't show it.
        views: Keep only the central `views` x `views` of the stored grid.
        transpose: Swap the rows and columns of views. Pixels stay as they are.
        reverse_rows: Put the last row of views first, after any transposing.
        reverse_columns: Put the last column of views first, after any transposing.
        white_level: The stored value that means 1, such as 4095 for 12 bits in a 16-bit file.

    Raises:
        InputError: With the file's name and the cause, if there is not exactly one way to read it.
    """
    return load(
        path,
        grid=grid,
        layout=layout,
        views=views,
        transpose=transpose,
        reverse_rows=reverse_rows,
        reverse_columns=reverse_columns,
        white_level=white_level,
    ).lf


def load(
    path: PathLike,
    *,
    grid: Grid | str | int | None = None,
    layout: str | None = None,
    views: int | None = None,
    transpose: bool = False,
    reverse_rows: bool = False,
    reverse_columns: bool = False,
    white_level: float | None = None,
    hints: bool = False,
) -> Loaded:
    """As `read`, with the file's bit depth and form and what had to be worked out.

    With `hints`, a file that states its own grid and layout overrules `grid` and `layout`, so
    that one set of options serves two files of different forms.
    """
    check_layout(layout)
    if views is not None and not (isinstance(views, Integral) and views > 0):
        raise InputError(f"views must be a whole number from 1 up, not {views!r}")
    if white_level is not None and not 0 < white_level < math.inf:
        raise InputError(f"the white level must be above 0, not {white_level}")
    request = Request(None if grid is None else parse_grid(grid), layout, views, hints)

    with naming(path):
        if request.grid:
            check_grid(request.grid)
        stored = _read_stored(Path(path), request)
        samples = stored.samples.swapaxes(0, 1) if transpose else stored.samples
        samples = samples[:: -1 if reverse_rows else 1, :: -1 if reverse_columns else 1]
        scale = find_scale(samples, white_level or stored.white)
        lf = to_float(samples, scale)
    if not lf.flags.writeable:  # still mapped from the file
        lf = lf.copy()
    return Loaded(lf, scale.bit_depth, stored.form, stored.findings + scale.findings, scale.white)


def list_light_fields(folder: PathLike) -> list[Path]:
    """The light-field files and view folders directly inside `folder`, sorted by name."""
    with naming(folder):
        return [entry for entry in folders.visible_entries(Path(folder)) if _is_light_field(entry)]


def _is_light_field(entry: Path) -> bool:
    if entry.is_dir():
        return bool(view_names.find_series(folders.image_files(entry)))
    return entry.suffix.lower() in _ENDINGS


def _read_stored(path: Path, request: Request) -> Stored:
    ending = path.suffix.lower()
    if path.is_dir():
        return folders.read_folder(path, request)
    if not path.exists():
        raise InputError("no such file or folder")
    if ending in _RAW_LYTRO:
        raise InputError(
            "is a raw Lytro file; decode it first, with PlenoptiCam or the Light Field Toolbox "
            "for MATLAB"
        )
    if ending == ".gif":
        raise InputError("a GIF shows only some of the views; give the light field it came from")
    if ending not in _ENDINGS:
        raise InputError(f"a light field is a folder of views or ends in {', '.join(_ENDINGS)}")
    if not path.is_file() or path.stat().st_size == 0:
        raise InputError("the file is empty")
    if ending in arrays.ARRAY_ENDINGS or (ending in tiff.ENDINGS and tiff.is_stack(path)):
        return arrays.read_array(path, request)
    return packed.read_image(path, request)
