"""The camera and the networks on views of any size, in tiles that bound the memory they need."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from lfjax import models, nn
from lfjax.coded.camera import Shot, project
from lfjax.io.capture import Capture
from lfjax.nn.strips import Strip, split

TILE_BYTES = 900 * 2**20
# What a network needs for each pixel of a tile, and besides that for each shot and each view.
PIXEL_BYTES, SHOT_BYTES, VIEW_BYTES = 1800, 900, 48

_project = nn.jit(project)


def project_in_tiles(lf: np.ndarray, code: np.ndarray) -> np.ndarray:
    coded = np.empty((len(code), *lf.shape[2:]), np.float32)
    pixel_bytes = VIEW_BYTES * math.prod(code.shape[:3])
    for rows, columns in _tiles(lf.shape[2:4], TILE_BYTES // pixel_bytes, reach=0):
        part = _project(lf[:, :, rows.read, columns.read], code_over(code, rows.read, columns.read))
        coded[:, rows.write, columns.write] = np.asarray(part)[:, rows.keep, columns.keep]
    return coded


def reconstruct_in_tiles(
    model: models.Model,
    capture: Capture,
    noise: float,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The views, within [0, 1], and the disparity (zeros if the network finds none)."""
    network: Any = model.network
    shots, height, width, channels = capture.coded.shape
    pixel_bytes = PIXEL_BYTES + shots * (SHOT_BYTES + VIEW_BYTES * math.prod(capture.grid))
    lf = np.empty((*capture.grid, height, width, channels), np.float32)
    # A large field may spend as much again as its own size, on larger tiles that overlap less.
    tiles = _tiles((height, width), (TILE_BYTES + lf.nbytes) // pixel_bytes, network.reach)
    disparity = np.zeros((height, width), np.float32)
    for done, (rows, columns) in enumerate(tiles):
        if progress is not None:
            progress(done, len(tiles))
        shot = _shot(capture, noise, rows.read, columns.read, network.with_centre)
        views, found = jax.device_get(_reconstruct(network, model.params, shot))
        views = views[:, :, rows.keep, columns.keep]
        views = views if channels == 3 else views.mean(axis=-1, keepdims=True)
        np.clip(views, 0, 1, out=lf[:, :, rows.write, columns.write])
        if found is not None:
            disparity[rows.write, columns.write] = found[rows.keep, columns.keep]
    if network.with_centre and capture.centre is not None:
        lf[capture.grid[0] // 2, capture.grid[1] // 2] = capture.centre.clip(0, 1)
    if progress is not None:
        progress(len(tiles), len(tiles))
    return lf, disparity


def code_over(code: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    """The code of a sensor that is just these rows and columns of the whole one."""
    down, across = (
        (span.start + np.arange(min(period, span.stop - span.start))) % period
        for span, period in zip((rows, columns), code.shape[-3:-1], strict=True)
    )
    return code[..., down[:, None], across, :]


def transmission_over(code: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    """What each shot records of a white scene in these rows and columns: [K, H, W, c]."""
    tile = code_over(code, rows, columns).mean(axis=(1, 2))
    down = np.arange(rows.stop - rows.start) % tile.shape[1]
    return tile[:, down[:, None], np.arange(columns.stop - columns.start) % tile.shape[2]]


def _tiles(size: tuple[int, ...], pixels: int, reach: int) -> list[tuple[Strip, Strip]]:
    """Tiles of at most `pixels` each, cut so that their overlap is least."""

    def in_bands(count: int) -> tuple[list[Strip], list[Strip]]:
        most_rows = -(-(size[0] - 2 * reach) // count) + 2 * reach + 2
        rows = split(size[0], most_rows=most_rows, reach=reach, multiple=2)
        return rows, split(size[1], most_rows=pixels // rows[0].read.stop, reach=reach, multiple=2)

    def cost(cuts: tuple[list[Strip], list[Strip]]) -> tuple[int, int]:
        area = math.prod(strips[0].read.stop for strips in cuts)
        return max(area, pixels), area * math.prod(map(len, cuts))

    most_bands = 2 * size[0] // math.isqrt(pixels) + 1
    return list(itertools.product(*min(map(in_bands, range(1, most_bands + 1)), key=cost)))


def _shot(capture: Capture, noise: float, rows: slice, columns: slice, with_centre: bool) -> Shot:
    """A part of the capture as the networks take it: in colour, and with even sides."""
    coded = capture.coded[:, rows, columns]
    extra = [(0, length % 2) for length in coded.shape[1:3]]
    even_rows = slice(rows.start, rows.stop + extra[0][1])
    even_columns = slice(columns.start, columns.stop + extra[1][1])
    code = code_over(capture.code, even_rows, even_columns)

    def padded(images: np.ndarray) -> np.ndarray:
        images = np.pad(images, [(0, 0), *extra, (0, 0)], mode="edge")
        return np.broadcast_to(images, (*images.shape[:3], 3))

    # An added row or column continues the scene, but lies under other cells of the mask.
    light = transmission_over(capture.code, even_rows, even_columns) + 1e-3
    coded = padded(coded) * (light / padded(light[:, : coded.shape[1], : coded.shape[2]]))
    centre = None
    if with_centre and capture.centre is not None:
        centre = padded(capture.centre[None, rows, columns])[0]
    return Shot._make((coded, code, centre, np.float32(noise)))


def _apply(network: Any, params: models.Params, shot: Shot) -> tuple[Any, Any]:
    return network.apply({"params": params}, shot)[:2]


_reconstruct = nn.jit(_apply, static_argnums=0)
