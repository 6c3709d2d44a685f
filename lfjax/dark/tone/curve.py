"""The curve, which is the same for every pixel of every view.

    u = gain · (x - black)
    v = w₀ u + Σ wₖ u (1 + cₖ) / (u + cₖ)      rising, and concave
    y = v / (1 + a v⁸)^⅛                       with a such that the capture's x = 1 gives y = 1

and then a change of saturation. Nothing clips before the sensor did. With no black,
a gain of 1 and w₀ = 1, it changes nothing.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

KNEES = (0.004, 0.03, 0.15, 0.6, 2.0)
# Pixels side by side, because XLA vectorises the last axis only, where three colours are too few.
_RUN = 16
_TO_GREY = np.kron(np.eye(_RUN), np.full((3, 3), 1 / 3)).astype(np.float32)


class Curve(NamedTuple):
    black: Float[Array, " 3"]
    gain: Float[Array, " 3"]
    weights: Float[Array, "K 3"]  # w, which sum to 1
    saturation: Float[Array, ""]

    def __call__(self, image: Float[Array, "... C"]) -> Float[Array, "... C"]:
        """In colour or grey."""
        pixels = jnp.broadcast_to(image, (*image.shape[:-1], 3)).reshape(-1, 3)
        runs = jnp.pad(pixels, ((0, -len(pixels) % _RUN), (0, 0))).reshape(-1, 3 * _RUN)
        black, gain, weights = lax.optimization_barrier([jnp.tile(x, _RUN) for x in self[:3]])

        def lifted(x: Array | float) -> Array:
            u = gain * jnp.maximum(x - black, 0)
            knees = zip(weights[1:], KNEES, strict=True)
            return u * (weights[0] + sum(w * (1 + c) / (u + c) for w, c in knees))

        a = lax.optimization_barrier(1 - jnp.maximum(lifted(1.0), 1) ** -8)
        v = jnp.minimum(lifted(runs), 100)
        y = v * lax.rsqrt(jnp.sqrt(jnp.sqrt(1 + a * v**8)))
        y = lax.optimization_barrier(y)
        y = (y + (1 - self.saturation) * (y @ _TO_GREY - y)).clip(0, 1)
        y = y.reshape(-1, 3)[: len(pixels)].reshape(*image.shape[:-1], 3)
        return y if image.shape[-1] == 3 else y.mean(-1, keepdims=True)
