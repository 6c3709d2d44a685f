"""The network that each view goes through. It decides what of the view's residual is noise.

With R and N the DCTs of the residual and of the noisy view in each 4x4 cell,

    noise = p · IDCT(a R + (1 - a) b N + σ c).

a = 1 trusts the prediction from all views. a = 0 falls back on the view alone, where b = 0 keeps it
as it is. The network chooses a, b and c for each coefficient, and p for each pixel.
"""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.fast.layers import CELL, CELL_DCT, Residual, fold, soft_sigmoid, squash, unfold
from lfjax.dark.fast.noise_level import NoiseCurve
from lfjax.nn import Conv

_SIZE = len(CELL_DCT)
_IS_DETAIL = (np.arange(_SIZE) >= 3).astype(np.float32)


class ViewStage(nn.Module):
    width: int
    blocks: int

    @nn.compact
    def __call__(
        self,
        noisy: Float[Array, "B H W 3"],
        predicted: Float[Array, "B H W 3"],
        context: Float[Array, "B h w n"],
        noise: NoiseCurve,
    ) -> Float[Array, "B H W 3"]:
        """The noise in each view. `context` is what the shared stage says of each cell."""
        view, residual = (
            lax.optimization_barrier(fold(image, CELL)) @ CELL_DCT
            for image in (noisy, noisy - predicted)
        )
        sigma = jnp.sqrt(noise.variance(view[..., :1] / np.sqrt(_SIZE)))
        sigma, inverse = lax.optimization_barrier((sigma, 1 / sigma))
        view *= _IS_DETAIL
        n, r = lax.optimization_barrier((squash(view * inverse), squash(residual * inverse)))

        def pointwise(x: Array, features: int, name: str, gain: float = 0.0) -> Array:
            return Conv(features, size=1, gain=gain, name=name)(x)

        x = pointwise(r, self.width, "residual_in", 0.3)
        x += pointwise(jnp.abs(r) - 0.7, self.width, "size_in", 0.5)
        x += pointwise(n, self.width, "view_in", 0.15)
        x += pointwise(context, self.width, "context_in", 0.3)
        for _ in range(self.blocks):
            x = Residual()(x)

        # The features are too few to carry every coefficient, so its own size goes round them.
        slopes = jnp.exp(3 * self.param("slopes", nn.initializers.zeros, (2, _SIZE)))
        a = soft_sigmoid(pointwise(x, _SIZE, "trust") + 3.5 - 1.5 * slopes[0] * jnp.abs(r))
        b = soft_sigmoid(pointwise(x, _SIZE, "shrink") + 2 - 1.5 * slopes[1] * jnp.abs(n))
        spectrum = a * residual + (1 - a) * b * view + sigma * pointwise(x, _SIZE, "correction") / 4
        cells = (spectrum @ CELL_DCT.T) * (1 + pointwise(x, _SIZE, "pixel_gain") / 4)
        return unfold(lax.optimization_barrier(cells), CELL)
