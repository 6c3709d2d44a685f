"""3x3 convolution by Winograd's F(m x m, 3x3), which does a quarter or a fifth of the products.

    y = Aᵀ [(G k Gᵀ) ⊙ (Bᵀ x B)] A      for each tile of m x m outputs and n x n inputs, n = m + 2

Axes: B images, H x W pixels, I input and O output channels, N = n² points of the transform.
The tiles are taken a strip at a time, so that the transformed data stays in the CPU's cache.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

# Enough rows for a matrix product to run near its peak, and few enough to stay in cache.
_TILES_PER_STRIP = 200
# A training step has hundreds of strips, and gains more from cores that share each than from cache.
_TILES_PER_BATCH_STRIP = 1500
# Transforming and packing the kernel costs about as much as multiplying this many tiles.
_KERNEL_COST_IN_TILES = 60
# Strips that overshoot the image make it necessary to copy it, padded, and to crop the result.
_COST_OF_PADDING = 1.15


class _Plan(NamedTuple):
    tile: int
    strips: int
    rows: int  # of tiles in a strip
    columns: int

    @property
    def height(self) -> int:
        """Of a strip, in pixels."""
        return self.rows * self.tile


def _plan(batch: int, height: int, width: int) -> _Plan:
    def cost(plan: _Plan) -> float:
        tiles = batch * plan.rows * plan.columns
        padding = _COST_OF_PADDING if plan.strips > 1 and height % plan.height else 1
        return (plan.tile + 2) ** 2 * plan.strips * (tiles + _KERNEL_COST_IN_TILES) * padding

    plans, most_tiles = [], _TILES_PER_STRIP if batch == 1 else _TILES_PER_BATCH_STRIP
    for tile in (4, 6):
        all_rows, columns = -(-height // tile), -(-width // tile)
        most_rows = min(all_rows, max(1, most_tiles // (batch * columns)))
        plans += [_Plan(tile, -(-all_rows // r), r, columns) for r in range(1, most_rows + 1)]
    return min(plans, key=cost)


@functools.cache
def _matrices(tile: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A, G ⊗ G and Bᵀ of Toom-Cook interpolation at small points and at infinity."""
    points = (0, 1, -1, 2, -2, 0.5, -0.5)[: tile + 1]

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    interpolation = np.linalg.inv(evaluation(tile + 2)).T
    scale = np.abs(interpolation).max(axis=1, keepdims=True)
    g = evaluation(3) * scale
    return evaluation(tile), np.kron(g, g).astype(np.float32), (interpolation / scale).round(12)


def _combine(matrix: np.ndarray, terms: Sequence[Array], axis: int = 0) -> Array:
    """matrix @ terms along a new axis, as additions that skip the matrix's zeros."""
    rows = []
    for weights in matrix:
        parts = [x if w == 1 else float(w) * x for w, x in zip(weights, terms, strict=True) if w]
        rows.append(functools.reduce(jnp.add, parts))
    # Without the barrier XLA fuses the two axes' transforms and recomputes the first n times.
    return lax.optimization_barrier(jnp.stack(rows, axis))


def _to_points(matrix: np.ndarray, strip: Array, plan: _Plan) -> Array:
    """A padded strip [B, h, W, C], each tile transformed by `matrix` both ways: [N, tiles, C]."""
    tile, span = plan.tile, matrix.shape[1]

    def phases(x: Array, count: int, axis: int) -> list[Array]:
        stop = (count - 1) * tile + 1
        return [lax.slice_in_dim(x, i, i + stop, tile, axis) for i in range(span)]

    half = _combine(matrix, phases(strip, plan.rows, axis=1))
    points = _combine(matrix, phases(half, plan.columns, axis=3), axis=1)
    return points.reshape(len(matrix) ** 2, -1, strip.shape[-1])


def _pad(x: Array, plan: _Plan, border: int) -> Array:
    below = plan.strips * plan.height - x.shape[1]
    right = plan.columns * plan.tile - x.shape[2]
    return jnp.pad(x, ((0, 0), (border, below + border), (border, right + border), (0, 0)))


def _rows(x: Array, first: Array, count: int) -> Array:
    return lax.dynamic_slice_in_dim(x, first, count, axis=1, allow_negative_indices=False)


def _convolve(x: Array, kernel: Array, bias: Array | float = 0.0, relu: bool = False) -> Array:
    """Padding, bias and ReLU are done strip by strip too: each pass over memory costs a tenth."""
    batch, height, width, inputs = x.shape
    plan = _plan(batch, height, width)
    a, gg, bt = _matrices(plan.tile)
    weights = (gg @ kernel.reshape(9, -1)).reshape(len(gg), inputs, -1)
    x = jnp.pad(x, ((0, 0), (0, plan.strips * plan.height - height), (0, 0), (0, 0)))
    # The result then replaces the input as it is read, and needs no memory of its own.
    in_place = kernel.shape[-1] == inputs

    def read_strip(y: Array, index: Array, strip: Array) -> Array:
        """Over the strip before it, whose zeros at the sides stay."""
        source, top = y if in_place else x, index * plan.height
        below = jnp.where(index < plan.strips - 1, _rows(source, top + plan.height, 1), 0)
        above = lax.optimization_barrier(strip[:, -2:-1, 1 : width + 1])
        for row, part in ((0, above), (1, _rows(source, top, plan.height)), (-1, below)):
            strip = lax.dynamic_update_slice(strip, part, (0, row % strip.shape[1], 1, 0))
        return lax.optimization_barrier(strip)

    def convolve_strip(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        (y, strip), top = state, index * plan.height
        products = _to_points(bt, strip, plan) @ weights
        products = products.reshape(len(a), len(a), batch, plan.rows, plan.columns, -1)
        half = _combine(a.T, list(products))
        tiles = _combine(a.T, [half[:, i] for i in range(len(a))]).transpose(2, 3, 1, 4, 0, 5)
        result = (
            tiles.reshape(batch, plan.height, plan.columns * plan.tile, -1)[:, :, :width] + bias
        )
        result = jnp.maximum(result, 0) if relu else result
        y = lax.dynamic_update_slice_in_dim(y, result, top, 1, allow_negative_indices=False)
        # A step that read y before writing it would make JAX 0.10 copy all of y each time.
        return y, read_strip(y, index + 1, strip)

    y = x if in_place else jnp.zeros((*x.shape[:3], kernel.shape[-1]))
    zeros = jnp.zeros((batch, plan.height + 2, plan.columns * plan.tile + 2, inputs))
    first = read_strip(y, jnp.int32(0), zeros)
    return lax.fori_loop(0, plan.strips, convolve_strip, (y, first))[0][:, :height]


def _kernel_gradient(x: Float[Array, "B H W I"], dy: Float[Array, "B H W O"]) -> Array:
    plan = _plan(*x.shape[:3])
    a, gg, bt = _matrices(plan.tile)
    padded_x, padded_dy = _pad(x, plan, border=1), _pad(dy, plan, border=0)

    def of_strip(top: Array) -> Array:
        inputs = _to_points(bt, _rows(padded_x, top, plan.height + 2), plan)
        outputs = _to_points(a, _rows(padded_dy, top, plan.height), plan)
        return gg.T @ jnp.einsum("nti,nto->nio", inputs, outputs).reshape(len(gg), -1)

    tops = plan.height * jnp.arange(plan.strips)
    return lax.map(of_strip, tops).sum(0).reshape(3, 3, x.shape[-1], -1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(3,))
def _winograd(x: Array, kernel: Array, bias: Array, relu: bool) -> Array:
    return _convolve(x, kernel, bias, relu)


def _forward(x: Array, kernel: Array, bias: Array, relu: bool) -> tuple[Array, tuple]:
    y = _convolve(x, kernel, bias, relu)
    return y, (x, kernel, y if relu else None)


def _backward(relu: bool, saved: tuple, dy: Array) -> tuple[Array, Array, Array]:
    # Autodiff would turn every strided slice into a slow scatter-like pad.
    x, kernel, y = saved
    dy = jnp.where(y > 0, dy, 0) if relu else dy
    dx = _convolve(dy, kernel[::-1, ::-1].swapaxes(2, 3))
    return dx, _kernel_gradient(x, dy), dy.sum((0, 1, 2))


_winograd.defvjp(_forward, _backward)


@functools.partial(jax.jit, static_argnames="relu")  # Layers of one shape are then traced once.
def winograd(
    x: Float[Array, "B H W I"],
    kernel: Float[Array, "3 3 I O"],
    bias: Float[Array, " O"],
    relu: bool = False,
) -> Float[Array, "B H W O"]:
    """Zero-padded cross-correlation, as `lax.conv_general_dilated` with "SAME" computes it."""
    return _winograd(x, kernel, bias, relu)
