"""A first look at a capture: the units that the denoiser works in, and which views it can use.

The units only keep numbers in the range that the networks know. They are undone afterwards, so
they have no part in the result's tone.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from lfjax.geometry.views import view_offsets

_SAMPLED_ROWS = 48
# Against the usual view: the least contrast of one that holds a picture, and the range of gains
# that vignetting can explain. Other views are dead or blown.
_LEAST_CONTRAST, _LEAST_GAIN, _MOST_GAIN = 0.01, 0.1, 5.0
_WHITE_OVER_USUAL = 2.5
_CLIPPED = 0.9


class Levels(NamedTuple):
    """View (s, t) is about black + scale * gains[s, t] * scene, where the scene's white is 1."""

    black: Float[Array, ""]
    scale: Float[Array, ""]
    gains: Float[Array, "S T"]  # vignetting: 1 for a usual view, and 0 for one that is left out

    def normalise(self, views: Float[Array, "*B H W C"]) -> Float[Array, "*B H W 3"]:
        colour = jnp.broadcast_to(views, (*views.shape[:-1], 3))
        # Whole rows, because XLA vectorises the last axis only, where three colours are too few.
        rows = (lax.collapse(colour, -2) - self.black) * (1 / self.scale)
        return lax.optimization_barrier(rows).reshape(colour.shape)

    @property
    def limits(self) -> tuple[Array, Array]:
        """Where the sensor clips, in these units."""
        return -self.black / self.scale, (1 - self.black) / self.scale

    def reference_view(self) -> Int[Array, " 2"]:
        """The view that stands for all: the centre, unless that is left out or dim."""
        distance = np.linalg.norm(view_offsets(*self.gains.shape), axis=-1)
        cost = distance + 100 * jnp.maximum(0.7 - self.gains, 0)
        return jnp.stack(jnp.unravel_index(jnp.argmin(cost), cost.shape))


def sample_rows(lf: Any) -> Any:
    """All that `measure_levels` needs, so that a large field need not go to the device."""
    return lf[:, :, :: max(1, lf.shape[2] // _SAMPLED_ROWS)]


def measure_levels(rows: Float[Array, "S T h W C"]) -> Levels:
    grid, channels = rows.shape[:2], rows.shape[-1]
    grey = (rows @ np.full(channels, 1 / channels, np.float32)).reshape(grid[0] * grid[1], -1)
    contrast = jnp.abs(grey - grey.mean(1, keepdims=True)).mean(1)
    has_picture = contrast >= _LEAST_CONTRAST * jnp.quantile(contrast, 0.75, method="lower")

    few = grey[:, :: max(1, grey.size // 30_000) | 1]
    black = jnp.quantile(jnp.where(has_picture[:, None], few, 1), 0.003)
    # A mean of roots, which a lamp hardly moves.
    usual = jnp.sqrt(jnp.maximum(grey - black, 0) + 1e-7).mean(1) ** 2
    middle = jnp.sort(jnp.where(has_picture, usual, jnp.inf))[has_picture.sum() // 2]
    gains = usual / middle
    is_used = has_picture & (gains > _LEAST_GAIN) & (gains < _MOST_GAIN)
    # On a black without noise, the usual level is nothing, and only the mean tells of the scene.
    mean = jnp.mean((grey - black) * (grey < _CLIPPED), where=is_used[:, None])
    return Levels(
        black, jnp.maximum(_WHITE_OVER_USUAL * middle, mean), (gains * is_used).reshape(grid)
    )
