"""A whole light field in one image: views side by side (mosaic) or interleaved (lenslet)."""

import re
from pathlib import Path

import cv2
import numpy as np

from lfjax.errors import InputError
from lfjax.io import images
from lfjax.io.detection import find_packings, runs_across_seams
from lfjax.io.limits import MAX_VIEWS_A_SIDE, check_memory
from lfjax.io.samples import level_type, to_levels
from lfjax.io.stored import Grid, Header, Request, Stored, show_grid

_GRID_IN_NAME = re.compile(r"(?<![\d.])(\d{1,3})[x×](\d{1,3})(?!\d)")
_NOTE = re.compile(r"lfjax (\d+)x(\d+) (mosaic|lenslet) of (\d+)x(\d+)")


def unpack(image: np.ndarray, grid: Grid, layout: str) -> np.ndarray:
    """[S*H, T*W, C] as [S, T, H, W, C], without copying."""
    (rows, columns), (height, width, channels) = grid, image.shape
    _check_divides(image, grid)
    if layout == "mosaic":
        split = image.reshape(rows, height // rows, columns, width // columns, channels)
        return split.transpose(0, 2, 1, 3, 4)
    split = image.reshape(height // rows, rows, width // columns, columns, channels)
    return split.transpose(1, 3, 0, 2, 4)


def layout_in_name(path: Path) -> str | None:
    name = path.stem.lower()
    if "lenslet" in name or "eslf" in name:
        return "lenslet"
    return "mosaic" if "mosaic" in name else None


def write_image(path: Path, lf: np.ndarray, bit_depth: int, layout: str) -> None:
    """Notes the grid and layout in the file's description, so that it opens under any name."""
    rows, columns, height, width, channels = lf.shape
    image = np.empty((rows * height, columns * width, channels), level_type(bit_depth))
    to_levels(lf, bit_depth, out=unpack(image, (rows, columns), layout))
    images.encode(path, image, bit_depth, f"lfjax {rows}x{columns} {layout} of {height}x{width}")


def read_image(path: Path, request: Request) -> Stored:
    header = images.read_header(path)
    check_memory(
        path.stat().st_size
        + header.values * header.sample_bytes
        + int(4 * header.values * _share_kept(request))
    )
    return from_pixels(images.decode(path, header), path, header, request, "image")


def from_pixels(
    image: np.ndarray, path: Path, header: Header, request: Request, form: str
) -> Stored:
    """The views in `image` [H, W, C], by the user's word, the file's note, its pixels or name."""
    noted = _noted(header.note, image)
    if noted and (request.hints or _allows(request.grid, request.layout, noted)):
        grid, layout, source = *noted, "its description"
    elif request.grid and (request.layout or request.grid == (1, 1)):
        grid, layout, source = request.grid, request.layout or "mosaic", "the options"
    else:
        grid, layout, source = _work_out(image, path, request, header.lossy)
    findings = []
    if source != "the options" and (grid, layout) != (request.grid, request.layout):
        findings.append(f"found {_show(grid, layout)}, from {source}")
    if noted and noted != (grid, layout):
        findings.append(f"was written as {_show(*noted)}, but read as {_show(grid, layout)}")
    views = unpack(image, grid, layout)[request.window(grid)]
    if layout == "lenslet" and image.dtype in (np.uint8, np.uint16) and image.flags.carray:
        views = _untangle(image, grid, request.window(grid))
    return Stored(views, f"{layout} {form}", header.white, tuple(findings))


def _untangle(image: np.ndarray, grid: Grid, window: tuple[slice, slice]) -> np.ndarray:
    """A lenslet image's views, once each row of pixels has been sorted by view, in place.

    NumPy is several times slower at gathering scattered pixels, three samples at a time.
    """
    (rows, columns), (_, width, channels) = grid, image.shape
    lines = image.reshape(-1, rows, columns, width // columns, channels)[:, window[0]]
    for index in np.ndindex(lines.shape[:2]):
        line = lines[index]
        line[:] = cv2.transpose(line.reshape(-1, columns, channels)).reshape(line.shape)
    return lines[:, :, window[1]].transpose(1, 2, 0, 3, 4)


def _work_out(
    image: np.ndarray, path: Path, request: Request, lossy: bool
) -> tuple[Grid, str, str]:
    if request.grid:
        _check_divides(image, request.grid)
    named_grid = None if request.grid else _grid_in_name(path, image)
    expected = request.grid or named_grid
    seen = find_packings(image, lossy=lossy, expected=expected)
    fitting = {
        layout: grid
        for layout, grid in seen.items()
        if _allows(expected, request.layout, (grid, layout))
    }
    if len(fitting) == 1:
        ((layout, grid),) = fitting.items()
        return grid, layout, "its name and content" if named_grid else "its content"
    if seen:
        looks = " or ".join(_show(grid, layout) for layout, grid in seen.items())
        clash = f", but its name says {show_grid(named_grid)}" if named_grid and not fitting else ""
        raise InputError(f"looks like {looks}{clash}; give both --grid and --layout to decide")

    # The pixels show nothing, as in a very dark or flat scene: only names and options are left.
    told_layout = request.layout or layout_in_name(path) or ("mosaic" if named_grid else None)
    if expected and told_layout:
        _check_divides(image, expected)
        # A photograph may be called print_4x6.jpg.
        if told_layout == "lenslet" or request.layout or not runs_across_seams(image, expected):
            return expected, told_layout, "its name alone"
    if request.grid:
        raise InputError(
            f"shows no {show_grid(request.grid)} views, and may be an ordinary photograph; "
            "if it is a light field, give --layout mosaic or --layout lenslet"
        )
    raise InputError(
        f"shows no grid of views in its {show_grid(image.shape[:2])} pixels, and may be an "
        "ordinary photograph; if it is a light field, give --grid ROWSxCOLUMNS and "
        "--layout mosaic or lenslet, and for a photograph --grid 1x1"
    )


def _allows(grid: Grid | None, layout: str | None, packing: tuple[Grid, str]) -> bool:
    return grid in (None, packing[0]) and layout in (None, packing[1])


def _show(grid: Grid, layout: str) -> str:
    return f"{show_grid(grid)} views in {layout} layout"


def _noted(note: str, image: np.ndarray) -> tuple[Grid, str] | None:
    """What `write_image` noted, unless an editor has since changed the picture's size."""
    if match := _NOTE.match(note):
        rows, columns, height, width = (int(match[i]) for i in (1, 2, 4, 5))
        if image.shape[:2] == (rows * height, columns * width):
            return (rows, columns), match[3]
    return None


def _grid_in_name(path: Path, image: np.ndarray) -> Grid | None:
    """The 9x9 of name_9x9.jpg. A pair as large as a view, such as 96x64, is a size instead."""
    grids = {
        (int(rows), int(columns))
        for rows, columns in _GRID_IN_NAME.findall(path.stem.lower())
        if all(
            0 < n <= MAX_VIEWS_A_SIDE and (n <= 17 or n * n < size) and n < size
            for n, size in zip((int(rows), int(columns)), image.shape[:2], strict=True)
        )
    }
    return grids.pop() if len(grids) == 1 else None


def _share_kept(request: Request) -> float:
    """The share of the pixels that will become floats, at least."""
    if request.views is None:
        return 1
    return min(request.views**2 / (request.grid[0] * request.grid[1]), 1) if request.grid else 0


def _check_divides(image: np.ndarray, grid: Grid) -> None:
    height, width = image.shape[:2]
    if height % grid[0] or width % grid[1]:
        raise InputError(
            f"{height} rows and {width} columns of pixels don't divide into {show_grid(grid)} views"
        )
