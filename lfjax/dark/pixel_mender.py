"""`mender: pixels`. It denoises one view by a gate on each pixel, and blurs sharp colours."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.layers import (
    LEAST_VARIANCE,
    Gate,
    Residual,
    blur,
    brightness,
    fold,
    share,
    squash,
    unfold,
)
from lfjax.nn import Conv

# [48, 12]: the checkerboard in each 2x2 part of a 4x4 block, which holds little but noise.
_PAIRS = np.kron(np.eye(2), [[1], [-1]])
_CHECKS = np.kron(np.kron(_PAIRS, _PAIRS), np.eye(3)).astype(np.float32) / 2


def _block_means(folded: Float[Array, "B h w n3"]) -> Float[Array, "B h w 3"]:
    count = folded.shape[-1] // 3
    return folded @ np.tile(np.eye(3, dtype=np.float32) / count, (count, 1))


class PixelMender(nn.Module):
    width: int

    def setup(self) -> None:
        self.view_in = Conv(self.width, size=1, gain=0.5)
        self.view_body = nn.Sequential([Residual(), Residual()])
        self.view_out = Gate()
        self.view_choice = Conv(48, size=1, gain=0)

    def __call__(self, rest: Array, explained: Array) -> Array:
        """Denoises the view alone, and moves toward that as far as `explained` misses it."""
        noisy = explained + rest
        rest, noisy, smooth = lax.optimization_barrier(
            [fold(image, 4) for image in (rest, noisy, blur(noisy, 1))]
        )
        # Texture inflates the noise that is seen in `noisy`, and misalignment that in `rest`.
        squares = [jnp.square(x).mean(-1) for x in (rest, rest @ _CHECKS, noisy @ _CHECKS)]
        powers = blur(jnp.stack(squares, -1), 1) + LEAST_VARIANCE
        variance = blur(powers[..., 1:].min(-1, keepdims=True), 1)
        unit, excess = lax.optimization_barrier((jnp.sqrt(variance), jnp.log(powers / variance)))
        colour = _block_means(noisy)
        features = [
            squash(rest / unit),
            squash((noisy - jnp.tile(colour, 16)) / unit),
            squash((colour - blur(colour, 1)) / unit),
            brightness(colour),
            excess,
            jnp.log(unit) / 2 + 1,
        ]
        x = self.view_body(self.view_in(jnp.concatenate(features, -1)))
        alone = smooth + self.view_out(x, noisy - smooth, unit, excess[..., 2:] - 1)
        missed = share(self.view_choice(x) / 2 + 4 * excess[..., :1] - 1.5)
        return unfold(missed * (alone - noisy + rest), 4)
