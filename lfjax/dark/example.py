"""What a network learns from. Each field has a leading batch axis."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

_TOE = 0.004


class Example(NamedTuple):
    """A dark patch and its reference, with what is known of the whole scene.

    Without noise, the dark patch would be black + (white - black) * clean ** gamma. For a
    photographed pair, that curve is a fit. A lamp may be above 1 in `clean`.
    """

    dark: Float[Array, "B S T H W 3"]
    clean: Float[Array, "B S T H W 3"]
    histogram: Float[Array, "B 256"]  # of the whole dark scene's green channel
    black: Float[Array, "B 3"]
    white: Float[Array, "B 3"]
    gamma: Float[Array, " B"]
    read_noise: Float[Array, " B"]  # before clipping, where that is known, else 0
    is_photographed: Bool[Array, " B"]


def encode_gamma(linear: Array, gamma: Array) -> Array:
    """linear ** (1 / gamma), but straight near and below black, so its slope stays finite."""
    return linear * jnp.exp((1 / gamma - 1) * jnp.log(jnp.maximum(linear, _TOE)))
