"""Between a grid of views and a few polynomials in (s, t), with or without aligning the views.

A warp by (d*s, d*t) is done as two, one along each image axis. All views in one column of the grid
then move sideways by the same amount, so they are stored side by side and one lookup serves them
all. On a CPU that is over ten times as quick as warping view by view, and it fits as well.

Axes: S x T views, H x W pixels, of which a call may see a strip of h rows from row `top`. Terms
are [H, W, K * C]: K orthonormal polynomials, each in C decorrelated colours.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from lfjax.geometry.basis import angular_basis
from lfjax.geometry.views import view_offsets
from lfjax.geometry.warp import taps
from lfjax.ops.colour import OPPONENTS

ALIGNED_TERMS = 6  # up to degree 2
RESIDUAL_TERMS = 10  # up to degree 3
_DEGREES = 3


class Basis(NamedTuple):
    """Term k of view (s, t) has the weight gains[s, t] * shapes[s, t, k]."""

    gains: Float[Array, "S T"]
    shapes: Float[Array, "S T K"]
    # The aligned terms' shapes are the sum over b of by_row[s, b, k] * by_column[t, b].
    by_row: Float[Array, "S b k"]
    by_column: Float[Array, "T b"]
    s: Float[Array, " S"]
    t: Float[Array, " T"]
    colours: Float[Array, "C C"]

    def select(self, rows: Int[Array, " m"], columns: Int[Array, " n"]) -> "Basis":
        """For rendering the views where these rows and columns cross."""
        return Basis(
            self.gains[rows][:, columns],
            self.shapes[rows][:, columns],
            self.by_row[rows],
            self.by_column[columns],
            self.s[rows],
            self.t[columns],
            self.colours,
        )

    @property
    def num_views(self) -> Array:
        """How many views are not left out."""
        return (self.gains > 0).sum()

    @property
    def weights(self) -> Float[Array, "V K"]:
        return (self.gains[..., None] * self.shapes).reshape(self.gains.size, -1)


def make_basis(gains: Float[Array, "S T"]) -> Basis:
    """Orthonormal for views that are `gains` times the scene, so dim views count for less."""
    rows, columns = gains.shape
    plain, power = angular_basis(rows, columns, RESIDUAL_TERMS), gains.ravel() ** 2
    power /= (gains > 0).sum()

    def add_term(shapes: Array, term: Array) -> tuple[Array, None]:
        """Gram-Schmidt, which leaves zero any term that the lit views are too few to tell."""
        shape = jnp.asarray(plain)[:, term]
        shape -= shapes @ ((power * shape) @ shapes)
        norm = power @ shape**2
        return shapes.at[:, term].set((norm > 1e-3) * shape / jnp.sqrt(norm + 1e-9)), None

    shapes, _ = lax.scan(add_term, jnp.zeros(plain.shape), jnp.arange(RESIDUAL_TERMS))
    shapes = shapes.reshape(rows, columns, -1)
    by_column = jnp.asarray(angular_basis(1, columns, ALIGNED_TERMS)[:, [0, 2, 5]])
    by_row = jnp.einsum("stk,tb->sbk", shapes[..., :ALIGNED_TERMS], by_column) / columns
    offsets = jnp.asarray(view_offsets(rows, columns))
    s, t = offsets[:, 0, 0], offsets[0, :, 1]
    return Basis(gains, shapes, by_row, by_column, s, t, jnp.asarray(OPPONENTS))


def align_x(
    lf: Float[Array, "S T h W C"], disparity: Float[Array, "h W"], basis: Basis
) -> Float[Array, "h W SbC"]:
    """The first half of aligning: each row of views becomes a polynomial in t."""
    rows, columns, height, width, channels = lf.shape
    lanes = (lf * basis.gains[:, :, None, None, None]).transpose(1, 2, 3, 0, 4)
    x = jnp.arange(width)
    starts = jnp.arange(columns * height).reshape(columns, height, 1) * width
    shifts = -disparity * basis.t[:, None, None]
    moved = _resample(lanes.reshape(-1, rows * channels), starts, 1, x, shifts, width)
    moments = basis.by_column.T @ moved.reshape(columns, -1)
    moments = moments.reshape(_DEGREES, height, width, rows, channels)
    return moments.transpose(1, 2, 3, 0, 4).reshape(height, width, -1)


def align_y(
    partial: Float[Array, "H W SbC"], disparity: Float[Array, "h W"], basis: Basis, top: Array | int
) -> Float[Array, "h W kC"]:
    """The second half: the aligned terms, in the centre view's frame."""
    height, width, _ = partial.shape
    rows = len(basis.s)
    y = top + jnp.arange(len(disparity))[:, None, None]
    starts = jnp.arange(width * rows).reshape(width, rows)
    table = partial.reshape(height * width * rows, -1)
    moved = _resample(table, starts, width * rows, y, -disparity[..., None] * basis.s, height)
    mixing = jnp.einsum("sbk,oc->sbcko", basis.by_row, basis.colours) / basis.num_views
    return moved.reshape(*disparity.shape, -1) @ mixing.reshape(partial.shape[-1], -1)


def render(
    terms: Float[Array, "H W n"], disparity: Float[Array, "h W"], basis: Basis, top: Array | int
) -> Float[Array, "S T h W C"]:
    """Views from the aligned terms, which are the first of `terms`."""
    (rows, columns), (height, width) = basis.gains.shape, disparity.shape
    channels = len(basis.colours)
    y, x = top + jnp.arange(height)[:, None, None], jnp.arange(width)
    table, shifts = terms.reshape(-1, terms.shape[-1]), disparity[..., None] * basis.s
    moved = _resample(table, x[:, None], width, y, shifts, len(terms), ALIGNED_TERMS * channels)

    mixing = jnp.einsum("sbk,oc,sz->skobcz", basis.by_row, basis.colours, jnp.eye(rows))
    moved = moved.reshape(height * width, -1)
    by_degree = (moved @ mixing.reshape(moved.shape[1], -1)).reshape(len(moved), _DEGREES, -1)
    lanes = basis.by_column @ by_degree.swapaxes(0, 1).reshape(_DEGREES, -1)

    starts = jnp.arange(columns * height).reshape(columns, height, 1) * width
    shifts = disparity * basis.t[:, None, None]
    moved = _resample(lanes.reshape(-1, channels * rows), starts, 1, x, shifts, width)
    views = moved.reshape(-1, rows).T.reshape(rows, columns, -1) * basis.gains[..., None]
    return views.reshape(rows, columns, height, width, channels)


def project(lf: Float[Array, "S T h W C"], basis: Basis) -> Float[Array, "h W KC"]:
    """The terms of views as they lie, unaligned."""
    planes = basis.weights.T @ lf.reshape(basis.gains.size, -1) / basis.num_views
    terms = jnp.moveaxis(planes.reshape(-1, *lf.shape[2:]), 0, 2).reshape(*lf.shape[2:4], -1)
    return terms @ jnp.kron(jnp.eye(RESIDUAL_TERMS), basis.colours.T)


def expand(terms: Float[Array, "h W KC"], basis: Basis) -> Float[Array, "S T h W C"]:
    """Views from unaligned terms."""
    height, width, _ = terms.shape
    terms = terms @ jnp.kron(jnp.eye(RESIDUAL_TERMS), basis.colours)
    planes = jnp.moveaxis(terms.reshape(height, width, RESIDUAL_TERMS, -1), 2, 0)
    views = basis.weights @ planes.reshape(RESIDUAL_TERMS, -1)
    return views.reshape(*basis.gains.shape, height, width, -1)


def _resample(
    table: Float[Array, "N L"],
    start: Array,
    stride: int,
    at: Array,
    shift: Array,
    length: int,
    lanes: int | None = None,
) -> Float[Array, "... L"]:
    """Cubic interpolation at `at + shift` along lines of the table's rows start + stride * i.

    Only the first `lanes` columns are read, if that is given.
    """
    first, weights = taps(shift, at, "cubic")
    places = [start + stride * (first + i).clip(0, length - 1) for i in range(len(weights))]
    # Without the barrier, XLA works out the places and the weights again for every lane.
    table, places, weights = lax.optimization_barrier(
        (table, [p.reshape(-1, 1) for p in places], [w.reshape(-1, 1) for w in weights])
    )
    numbers = lax.GatherDimensionNumbers((1,), (0,), (0,))
    size = (1, lanes or table.shape[1])
    total = sum(
        weight * lax.gather(table, place, numbers, size, mode="promise_in_bounds")
        for weight, place in zip(weights, places, strict=True)
    )
    return lax.optimization_barrier(total).reshape(*shift.shape, -1)
