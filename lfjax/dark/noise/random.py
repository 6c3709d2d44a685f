"""Noise in bulk. Training draws millions of values a step, which `jax.random` is too slow for."""

import math

import jax
import jax.numpy as jnp
from jax.scipy.special import erfinv
from jaxtyping import Array

_EXACT_BELOW = 4.0
_EXACT_TERMS = 18  # A mean of 4 exceeds this count once in 10 million draws.


def uniform(key: Array, shape: tuple[int, ...]) -> Array:
    """Values in (0, 1): a counter, mixed with the key by two rounds of MurmurHash3's finaliser."""
    bits = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    for word in jax.random.bits(key, (2,), jnp.uint32):
        bits = bits + word
        bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
        bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return ((bits >> 9).astype(jnp.float32) + 0.5) / 2**23


def _normal_quantile(probability: Array) -> Array:
    return math.sqrt(2) * erfinv(2 * probability - 1)


def normal(key: Array, shape: tuple[int, ...]) -> Array:
    # The barrier stops XLA from drawing a value again for each filter tap that reads it.
    return jax.lax.optimization_barrier(_normal_quantile(uniform(key, shape)))


def poisson(key: Array, mean: Array) -> Array:
    """Counts as floats, by inverting the distribution function without a loop.

    Small means sum its terms. Others use its Cornish-Fisher expansion, within 0.001 of it.
    """
    # Flat, because XLA vectorises only the last axis, and three colours are too few.
    shape, mean = mean.shape, jax.lax.optimization_barrier(mean.ravel())
    probability = uniform(key, mean.shape)
    term = jnp.exp(-mean)
    below, small = term, jnp.zeros_like(mean)
    for count in range(1, _EXACT_TERMS + 1):
        small = small + (probability > below)
        term = term * mean * (1 / count)
        below = below + term
    z, root = _normal_quantile(probability), jnp.sqrt(jnp.maximum(mean, _EXACT_BELOW))
    large = mean + root * z + (2 + z * z) / 6 - (2 * z + z**3) / (72 * root)
    counts = jnp.where(mean < _EXACT_BELOW, small, jnp.floor(jnp.maximum(large, 0)))
    return jax.lax.optimization_barrier(counts).reshape(shape)
