"""The little of a capture that its curve depends on."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

_MOST_CELLS = 20_000
_MOST_GAIN = 8


class Thumbnail(NamedTuple):
    """Cells of 2x2 pixels, in any order. Joining those of several captures gives them one curve."""

    colour: Float[Array, "N 3"]  # denoised
    noise: Float[Array, " N"]  # the root mean square of what denoising took away

    def grey_world_gains(self, black: Float[Array, " 3"]) -> Float[Array, " 3"]:
        """The gains that make the scene grey on the whole, by means of roots, unmoved by a lamp."""
        light = jnp.sqrt((self.colour - black).clip(0)).mean(0) ** 2 + 1e-9
        return 1 / jnp.maximum(light, light.max() / _MOST_GAIN)


def make_thumbnail(noisy: Float[Array, "H W C"], clean: Float[Array, "H W C"]) -> Thumbnail:
    """From one view, before and after denoising."""
    height, width, _ = clean.shape
    step = 2 * max(1, round((height * width / 4 / _MOST_CELLS) ** 0.5))

    def cells(image: Array) -> Array:
        pixels = [
            image[y : height - 1 + y : step, x : width - 1 + x : step]
            for y in (0, 1)
            for x in (0, 1)
        ]
        return jnp.stack(pixels).mean(0).reshape(-1, image.shape[-1])

    colour = cells(clean)
    noise = jnp.sqrt(cells(jnp.square(noisy - clean)).mean(-1) + 1e-14)
    return Thumbnail(jnp.broadcast_to(colour, (len(colour), 3)), noise)
