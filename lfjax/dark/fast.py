"""The default restorer: two small networks in the frame of `lfjax.dark.aligned`.

Each network sees its input in units of the local noise, so one set of weights serves every noise
level. It answers with a gate on that input and a correction, and starts as a Wiener filter.
The one that all views share also chooses the `local_filters` for its result.
"""

from collections.abc import Callable
from typing import Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark import local_filters, practice
from lfjax.dark.aligned import MULTIPLE, TERM_CHANNELS, AlignedRestorer
from lfjax.dark.example import Example
from lfjax.dark.layers import LEAST_VARIANCE, Gate, Residual, blur, brightness, fold, squash, unfold
from lfjax.dark.pixel_mender import PixelMender
from lfjax.dark.projection import OPPONENTS
from lfjax.dark.spectrum_mender import SpectrumMender
from lfjax.errors import InputError
from lfjax.nn import Conv

# [3, 192]: a colour, put in the mean term of each pixel of a 2x2 block.
_INTO_MEAN = np.tile(np.eye(3, TERM_CHANNELS, dtype=np.float32), 4)
# [102, 6]: from two pixels side by side, their part in the mean term and the variance of a block.
_LEVELS = np.tile(np.eye(TERM_CHANNELS + 3, dtype=np.float32)[:, np.r_[:3, -3:0]] / 4, (2, 1))
_MENDERS = {"pixels": PixelMender, "spectra": SpectrumMender}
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


class Network(AlignedRestorer):
    """Attributes:
    width: the channels of the network that all views share, at half size.
    view_width: the channels of the network that mends one view, at quarter size.
    filters: whether the shared network also chooses local filters for its result.
    mender: what the network that mends one view works on. See `pixel_mender`, `spectrum_mender`.
    """

    width: int = 64
    view_width: int = 64
    filters: bool = False
    mender: Literal["pixels", "spectra"] = "pixels"

    def __post_init__(self) -> None:
        for name in ("width", "view_width"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}")
        if self.mender not in _MENDERS:
            raise InputError(f"mender must be pixels or spectra, not {self.mender!r}")
        super().__post_init__()

    def setup(self) -> None:
        self.terms_in = Conv(self.width, size=1, gain=0.4)
        self.levels_in = Conv(self.width, size=1, gain=0.4)
        self.evidence_in = Conv(self.width, size=1, gain=0.2)
        self.body = UNet()
        self.terms_out = Gate()
        self.filters_out = Conv(local_filters.WEIGHTS, size=1, gain=0)
        self.one_view = _MENDERS[self.mender](self.view_width)
        if self.mender == "pixels":
            nn.share_scope(self, self.one_view)  # Model files hold its layers at the top level.

    def denoise(self, noisy: Array, views: Array) -> Array:
        # The mean term and the variance, of each 2x2 block.
        blocks = noisy.reshape(len(noisy), noisy.shape[1] // 2, 2, -1, 2 * noisy.shape[-1])
        means = (blocks.reshape(-1, len(_LEVELS)) @ _LEVELS).reshape(*blocks.shape[:-1], 6).sum(2)
        smooth, variance = blur(means[..., :3], 1), means[..., 3:] + LEAST_VARIANCE
        spread = jnp.sqrt(blur(variance.mean(-1, keepdims=True), 1))
        # Real noise is partly the same in all views, so averaging never removes all of it.
        unit = lax.optimization_barrier(spread * jnp.sqrt(1 / views + 0.01))

        def power(net: Network, noisy: Array, smooth: Array) -> Array:
            return jnp.square(_detail(noisy, smooth)) @ _OVER_BLOCK

        # Of each term, how far it stands above the noise nearby.
        evidence = jnp.log(blur(_in_bands(self, power, noisy, smooth), 1) / unit**2 + 0.05) - 1
        colour = smooth @ OPPONENTS
        levels = [
            brightness(colour),
            squash((smooth - blur(smooth, 2)) / unit),
            squash(colour / spread) / 2,
            jnp.log(variance / spread**2),
            jnp.log(spread) / 2 + 1,
            jnp.full_like(spread, 8 / jnp.sqrt(views) - 1.5),
        ]

        def encode(net: Network, levels: Array, *images: Array) -> Array:
            noisy, smooth, unit, evidence = images
            terms = net.terms_in(squash(_detail(noisy, smooth) / unit))
            return terms + net.levels_in(levels) + net.evidence_in(evidence)

        def decode(net: Network, x: Array, *images: Array) -> Array:
            noisy, smooth, unit, evidence = images
            evidence = evidence @ (4 * _OVER_BLOCK.T)
            clean = net.terms_out(x, _detail(noisy, smooth), unit, evidence)
            return unfold(lax.optimization_barrier(clean + smooth @ _INTO_MEAN), 2)

        images = noisy, smooth, unit, lax.optimization_barrier(evidence)
        x = _in_bands(self, encode, jnp.concatenate(levels, -1), *images)
        x = self.body(x)
        terms = _in_bands(self, decode, x, *images)
        if not self.filters:
            return terms
        return local_filters.filter_terms(terms, self.filters_out(x), smooth)

    def mend(self, rest: Array, explained: Array) -> Array:
        return self.one_view(rest, explained)

    @nn.nowrap
    def blurs_edges(self) -> bool:
        return self.mender == "pixels"

    def practise(self, example: Example, keys: jax.Array) -> tuple[Array, Array]:
        return practice.practise(self, example, keys)
