"""Small least-squares fits."""

import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float


def ridge_fit(
    terms: Float[Array, "N K"], values: Float[Array, "N M"], ridge: ArrayLike
) -> Float[Array, "K M"]:
    """The c that minimises mean((terms @ c - values)²) + sum(ridge * c²), for a ridge above 0.

    By Gauss-Jordan elimination, since LAPACK would make every command import SciPy.
    """
    count = terms.shape[1]
    both = jnp.concatenate([terms, values], 1)
    system = jnp.matmul(terms.T, both, precision="highest") / len(terms)
    system += jnp.eye(count, both.shape[1]) * jnp.reshape(jnp.asarray(ridge), (-1, 1))

    def eliminate(k: Array, system: Array) -> Array:
        row = system[k] / system[k, k]
        return (system - system[:, k, None] * row).at[k].set(row)

    return lax.fori_loop(0, count, eliminate, system)[:, count:]
