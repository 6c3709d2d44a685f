"""Linear filters that a network chooses anew for each 2x2 block of pixels.

A gate can only keep or drop a pixel's value. These smooth along an edge, sharpen across it, and
take a weak colour's detail from a strong one's, which a small network is slow to learn by itself.

Terms are [B, K, 3, H, W], in opponent colours. Weights are [B, n, H / 2, W / 2]; zero does nothing.
"""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.fast.projection import ALIGNED_TERMS, RESIDUAL_TERMS
from lfjax.geometry.filters import double

_AROUND = ((0, 1), (2, 1), (1, 0), (1, 2), (0, 0), (0, 2), (2, 0), (2, 2))
# The terms that share a filter, and its neighbours: the mean, the other aligned ones, the rest.
_GROUPS = ((1, 8), (ALIGNED_TERMS - 1, 4), (RESIDUAL_TERMS, 4))
WEIGHTS = sum(2 * taps + 9 for _, taps in _GROUPS)


def filter_terms(
    terms: Float[Array, "B H W 48"],
    weights: Float[Array, "B h w n"],
    smooth: Float[Array, "B h w 3"],
) -> Float[Array, "B H W 48"]:
    """`smooth` is the mean term without its detail. Only the detail's colours are mixed."""
    batch, height, width, _ = terms.shape
    terms, weights, smooth = (_planes(x) for x in (terms, weights, smooth))
    terms = terms.reshape(batch, -1, 3, height, width)
    weights = lax.optimization_barrier(_doubled(weights))[:, None]
    results: list[Array] = []
    for count, taps in _GROUPS:
        group, terms = jnp.split(terms, [count], 1)
        kernels, matrix, weights = jnp.split(weights, [2 * taps, 2 * taps + 9], 2)
        group = _convolve(group, kernels / 8)
        detail = group if results else group - double(smooth)[:, None]
        parts = zip(jnp.split(matrix, 3, 2), jnp.split(detail, 3, 2), strict=True)
        mixed = sum(_copies(row, count, 1) * _copies(colour, 3, 2) for row, colour in parts)
        results.append(lax.optimization_barrier(group + mixed / 4))
    planes = lax.optimization_barrier(jnp.concatenate(results, 1))
    return jnp.moveaxis(planes.reshape(batch, -1, height, width), 1, -1)


def _copies(x: Array, count: int, axis: int) -> Array:
    """Broadcasting, whose own gradient is a sum that takes ten times as long on a CPU."""
    return jnp.concatenate([x] * count, axis)


def _doubled(planes: Float[Array, "B n h w"]) -> Float[Array, "B n H W"]:
    for axis in (3, 2):
        planes = lax.collapse(
            _copies(jnp.expand_dims(planes, axis + 1), 2, axis + 1), axis, axis + 2
        )
    return planes


def _planes(image: Array) -> Array:
    return lax.optimization_barrier(jnp.moveaxis(image, -1, 1))


def _convolve(terms: Array, kernels: Float[Array, "B 1 n H W"]) -> Array:
    """Moves each pixel toward its neighbours, by one kernel for grey and one for the colours."""
    height, width = terms.shape[-2:]
    padded = lax.optimization_barrier(jnp.pad(terms, ((0, 0),) * 3 + ((1, 1),) * 2, "edge"))
    grey, colour = (jnp.unstack(half, axis=2) for half in jnp.split(kernels, 2, 2))
    result = terms
    for tap, (y, x) in enumerate(_AROUND[: len(grey)]):
        weight = jnp.stack([grey[tap], colour[tap], colour[tap]], 2)
        result += _copies(weight, terms.shape[1], 1) * (
            padded[..., y : y + height, x : x + width] - terms
        )
    return lax.optimization_barrier(result)
