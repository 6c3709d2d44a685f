"""Small neighbourhood operations on the last two axes, [..., H, W], with edges repeated."""

from collections.abc import Callable
from functools import reduce

import jax.numpy as jnp
from jax import Array, lax


def neighbours(image: Array, radius: int, axis: int) -> list[Array]:
    """The image moved by -radius, ..., radius pixels along one axis."""
    padding = [(0, 0)] * image.ndim
    padding[axis] = (radius, radius)
    padded = jnp.moveaxis(jnp.pad(image, padding, mode="edge"), axis, 0)
    size = image.shape[axis]
    return [jnp.moveaxis(padded[i : i + size], 0, axis) for i in range(2 * radius + 1)]


def local_mean(image: Array, radius: int) -> Array:
    return _over_window(jnp.add, image, radius) / (2 * radius + 1) ** 2


def local_min(image: Array, radius: int) -> Array:
    return _over_window(jnp.minimum, image, radius)


def local_max(image: Array, radius: int) -> Array:
    return _over_window(jnp.maximum, image, radius)


def double(image: Array) -> Array:
    """Linear interpolation to twice the size."""
    for axis in (image.ndim - 2, image.ndim - 1):
        before, at, after = neighbours(lax.optimization_barrier(image), 1, axis)
        halves = jnp.stack([0.75 * at + 0.25 * before, 0.75 * at + 0.25 * after], axis + 1)
        image = lax.collapse(halves, axis, axis + 2)
    return lax.optimization_barrier(image)


def _over_window(operation: Callable[[Array, Array], Array], image: Array, radius: int) -> Array:
    for axis in (-2, -1):
        image = reduce(operation, neighbours(image, radius, axis))
    return image
