"""A light in the picture, far brighter than white."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from lfjax.geometry.views import view_offsets


def with_lamp(lf: Float[Array, "S T H W 3"], key: Array) -> Float[Array, "S T H W 3"]:
    """Adds a disc with a glow, of its own colour and at its own depth."""
    rows, columns, height, width, _ = lf.shape
    draws = jax.random.uniform(key, (9,))
    disparity = 3 * (draws[0] - 0.5)
    centre = draws[1:3] * jnp.array([height, width]) - disparity * view_offsets(rows, columns)
    y, x = (jnp.arange(n) - centre[..., i, None] for i, n in enumerate((height, width)))
    distance = jnp.sqrt(y[..., None] ** 2 + x[..., None, :] ** 2)
    radius, glow, power = 20 ** draws[3], 0.4 * 8 ** draws[4], 2 * 30 ** draws[5]
    light = power * jnp.exp(-jnp.maximum(distance - radius, 0) / glow)
    return lf + jax.lax.optimization_barrier(light)[..., None] * (0.5 + draws[6:] / 2)
