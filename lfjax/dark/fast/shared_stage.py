"""The network that cleans the terms, which all views share.

It sees them in units of the noise, so one set of weights serves every noise level. It answers with
a gate on each term and a correction, and then chooses `local_filters` for that result.
"""

from collections.abc import Callable

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from lfjax.dark.fast import local_filters
from lfjax.dark.fast.analysis import TERM_CHANNELS
from lfjax.dark.fast.layers import (
    LEAST_VARIANCE,
    Gate,
    Residual,
    blur,
    brightness,
    fold,
    squash,
    unfold,
)
from lfjax.dark.fast.restorer import MULTIPLE, AlignedRestorer
from lfjax.nn import Conv
from lfjax.ops.colour import OPPONENTS

# [3, 192]: a colour, put in the mean term of each pixel of a 2x2 block.
_INTO_MEAN = np.tile(np.eye(3, TERM_CHANNELS, dtype=np.float32), 4)
# [102, 6]: from two pixels side by side, their part in the mean term and the variance of a block.
_LEVELS = np.tile(np.eye(TERM_CHANNELS + 3, dtype=np.float32)[:, np.r_[:3, -3:0]] / 4, (2, 1))
_BAND_PIXELS = 128 * 128
# [192, 48]: each term's mean over a 2x2 block.
_OVER_BLOCK = np.tile(np.eye(TERM_CHANNELS, dtype=np.float32) / 4, (4, 1))


def _detail(noisy: Float[Array, "B H W 51"], smooth: Float[Array, "B h w 3"]) -> Array:
    return lax.optimization_barrier(fold(noisy[..., :TERM_CHANNELS], 2)) - smooth @ _INTO_MEAN


def _in_bands(net: nn.Module, step: Callable[..., Array], *images: Array) -> Array:
    """A pointwise step on images [B, H, W, C], a few rows at a time so that it stays in cache."""
    batch, height, width, _ = max(image.shape for image in images)
    if net.is_initializing() or height * width <= _BAND_PIXELS:
        return step(net, *images)
    count = batch * height // MULTIPLE
    bands = [image.reshape(count, 1, -1, *image.shape[2:]) for image in images]
    each = nn.scan(
        lambda net, _, band: (None, step(net, *band)),
        variable_broadcast="params",
        split_rngs={"params": False},
    )
    result = each(net, None, bands)[1]
    return result.reshape(batch, -1, *result.shape[3:])


class UNet(nn.Module):
    """Three levels, each twice as coarse as the one before, at its input's width."""

    @nn.compact
    def __call__(self, x: Array) -> Array:
        width = x.shape[-1]
        top = Residual()(x)
        middle = Residual()(Conv(3 * width // 2, size=1, gain=0.7)(fold(top, 2)))
        bottom = Residual()(Conv(2 * width, size=1, gain=0.7)(fold(middle, 2)))
        middle += unfold(Conv(4 * middle.shape[-1], size=1, gain=0.3)(bottom), 2)
        top += unfold(Conv(4 * width, size=1, gain=0.3)(Residual()(middle)), 2)
        return Residual()(Residual()(top))


def block_levels(
    noisy: Float[Array, "B H W 51"],
) -> tuple[Float[Array, "B h w 3"], Float[Array, "B h w 3"]]:
    """For each 2x2 block: the mean term, smoothed, and the variance between views."""
    blocks = noisy.reshape(len(noisy), noisy.shape[1] // 2, 2, -1, 2 * noisy.shape[-1])
    halves = (blocks.reshape(-1, len(_LEVELS)) @ _LEVELS).reshape(*blocks.shape[:-1], 6)
    means = halves[:, :, 0] + halves[:, :, 1]
    return blur(means[..., :3], 1), means[..., 3:]


class SharedStage(AlignedRestorer):
    width: int = 64

    def setup(self) -> None:
        super().setup()
        self.terms_in = Conv(self.width, size=1, gain=0.4)
        self.levels_in = Conv(self.width, size=1, gain=0.4)
        self.evidence_in = Conv(self.width, size=1, gain=0.2)
        self.body = UNet()
        self.terms_out = Gate()
        self.filters_out = Conv(local_filters.WEIGHTS, size=1, gain=0)

    def clean_terms(
        self,
        noisy: Float[Array, "B H W 51"],
        smooth: Float[Array, "B h w 3"],
        variance: Float[Array, "B h w 3"],
        views: Array,
        told: ArrayLike = 0.0,
        filters: bool = True,
    ) -> tuple[Float[Array, "B H W 48"], Float[Array, "B h w width"]]:
        """The terms, and the features that chose them. `told` is added to the first features."""
        variance += LEAST_VARIANCE
        spread = jnp.sqrt(blur(variance.mean(-1, keepdims=True), 1))
        # Real noise is partly the same in all views, so averaging never removes all of it.
        unit = lax.optimization_barrier(spread * jnp.sqrt(1 / views + 0.01))

        def power(net: SharedStage, noisy: Array, smooth: Array) -> Array:
            return jnp.square(_detail(noisy, smooth)) @ _OVER_BLOCK

        # Of each term, how far it stands above the noise nearby.
        evidence = jnp.log(blur(_in_bands(self, power, noisy, smooth), 1) / unit**2 + 0.05) - 1
        colour = smooth @ OPPONENTS
        levels = [
            brightness(colour),
            squash((smooth - blur(smooth, 2)) / unit),
            squash(colour / spread).clip(-10, 10) / 2,
            jnp.log(variance / spread**2),
            jnp.log(spread) / 2 + 1,
            jnp.full_like(spread, 8 / jnp.sqrt(jnp.maximum(views, 4)) - 1.5),
        ]

        def encode(net: SharedStage, levels: Array, *images: Array) -> Array:
            noisy, smooth, unit, evidence = images
            terms = net.terms_in(squash(_detail(noisy, smooth) / unit))
            return terms + net.levels_in(levels) + net.evidence_in(evidence)

        def decode(net: SharedStage, x: Array, *images: Array) -> Array:
            noisy, smooth, unit, evidence = images
            evidence = evidence @ (4 * _OVER_BLOCK.T)
            clean = net.terms_out(x, _detail(noisy, smooth), unit, evidence)
            return unfold(lax.optimization_barrier(clean + smooth @ _INTO_MEAN), 2)

        images = noisy, smooth, unit, lax.optimization_barrier(evidence)
        x = _in_bands(self, encode, jnp.concatenate(levels, -1), *images)
        x = self.body(x + told)
        terms = _in_bands(self, decode, x, *images)
        if filters:
            terms = local_filters.filter_terms(terms, self.filters_out(x), smooth)
        return terms, x
