"""`lfjax.darken`."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from lfjax.api.strips import StripRunner
from lfjax.dark.noise import Camera, paper_sensor
from lfjax.errors import InputError
from lfjax.io import as_light_field


def darken(lf: ArrayLike, *, noise: str = "paper", seed: int = 0) -> np.ndarray:
    """A simulated dark capture of a light field: float32, on 8-bit levels.

    `noise` is "paper", the recipe of Lamba and Mitra, or "camera", one drawn by `seed` from a
    family of cameras with the faults of real captures.
    """
    check_options(noise, seed)
    clean = as_light_field(lf)
    # Strips are whole JPEG blocks. Their size is fixed, so a seed gives one result everywhere.
    pixels = 2_000_000 // math.prod(clean.shape[:2])
    dark = StripRunner().by_rows(
        _STEPS[noise], [clean], np.uint32(seed), pixels=pixels, multiple=16
    )
    return np.require(dark, requirements="W")


def check_options(noise: str, seed: int) -> None:
    if noise not in _STEPS:
        raise InputError(f"noise must be paper or camera, not {noise!r}")
    if not 0 <= seed < 2**32:
        raise InputError(f"seed must be from 0 to {2**32 - 1}, not {seed}")


def _darken(camera: Camera | None, top: jax.Array, clean: jax.Array, seed: jax.Array) -> jax.Array:
    draw, grain = jax.random.split(jax.random.key(seed))
    grain = jax.random.fold_in(grain, top)
    colour = jnp.broadcast_to(clean, (*clean.shape[:-1], 3))
    if camera is None:
        dark = paper_sensor(draw).capture(colour, grain)
    else:
        dark = camera.capture(colour, draw, grain)
    return dark if clean.shape[-1] == 3 else dark[..., 1:2]


_STEPS = {
    "paper": functools.partial(_darken, None),
    "camera": functools.partial(_darken, Camera(decoded_share=0.5)),
}
