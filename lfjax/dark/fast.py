"""The default restorer: two small networks in the frame of `lfjax.dark.aligned`.

Each network sees its input in units of the local noise, so one set of weights serves every noise
level. It answers with a gate on that input and a correction, and starts as a Wiener filter.
The one that all views share also chooses the `local_filters` for its result.
"""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from lfjax.dark import local_filters, practice
from lfjax.dark.aligned import MULTIPLE, TERM_CHANNELS, AlignedRestorer
from lfjax.dark.example import Example
from lfjax.dark.projection import OPPONENTS
from lfjax.errors import InputError
from lfjax.geometry.filters import local_mean, neighbours
from lfjax.nn import Conv

# Noise below this is invisible, and a capture that is all zeros has none to measure.
_LEAST_VARIANCE = 1e-4
# [3, 192]: a colour, put in the mean term of each pixel of a 2x2 block.
_INTO_MEAN = np.tile(np.eye(3, TERM_CHANNELS, dtype=np.float32), 4)
# [102, 6]: from two pixels side by side, their part in the mean term and the variance of a block.
_LEVELS = np.tile(np.eye(TERM_CHANNELS + 3, dtype=np.float32)[:, np.r_[:3, -3:0]] / 4, (2, 1))
_BAND_PIXELS = 128 * 128
# [192, 48]: each term's mean over a 2x2 block.
_OVER_BLOCK = np.tile(np.eye(TERM_CHANNELS, dtype=np.float32) / 4, (4, 1))
# [48, 12]: the checkerboard in each 2x2 part of a 4x4 block, which holds little but noise.
_PAIRS = np.kron(np.eye(2), [[1], [-1]])
_CHECKS = np.kron(np.kron(_PAIRS, _PAIRS), np.eye(3)).astype(np.float32) / 2


def _fold(x: Float[Array, "*B H W C"], factor: int) -> Array:
    """Like `pixel_unshuffle`, but with whole pixels kept together, which is quicker to copy."""
    *batch, height, width, channels = x.shape
    x = x.reshape(*batch, height // factor, factor, width // factor, factor * channels)
    return x.swapaxes(-3, -2).reshape(*batch, height // factor, width // factor, -1)


def _unfold(x: Float[Array, "*B h w c"], factor: int) -> Array:
    *batch, height, width, _ = x.shape
    x = x.reshape(*batch, height, width, factor, -1)
    return x.swapaxes(-3, -2).reshape(*batch, height * factor, width * factor, -1)


def _squash(x: Array) -> Array:
    """Linear over the noise's range, and a square root beyond, so edges don't swamp the rest."""
    return x * lax.rsqrt(1 + jnp.abs(x) / 2)


def _share(x: Array) -> Array:
    """From 0 to 1 like a sigmoid, but cheaper, and with a slope that lasts."""
    return 0.5 + 0.5 * x * lax.rsqrt(1 + x**2)


def _blur(image: Float[Array, "B H W C"], radius: int) -> Array:
    if image.shape[-1] >= 16:  # With fewer channels, XLA vectorises planes better.
        for axis in (1, 2):
            image = jnp.asarray(sum(neighbours(lax.optimization_barrier(image), radius, axis)))
        return lax.optimization_barrier(image / (2 * radius + 1) ** 2)
    planes = lax.optimization_barrier(jnp.moveaxis(image, -1, 1))
    return jnp.moveaxis(lax.optimization_barrier(local_mean(planes, radius)), 1, -1)


def _block_means(folded: Float[Array, "B h w n3"]) -> Float[Array, "B h w 3"]:
    count = folded.shape[-1] // 3
    return folded @ np.tile(np.eye(3, dtype=np.float32) / count, (count, 1))


def _detail(noisy: Float[Array, "B H W 51"], smooth: Float[Array, "B h w 3"]) -> Array:
    return lax.optimization_barrier(_fold(noisy[..., :TERM_CHANNELS], 2)) - smooth @ _INTO_MEAN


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


def _brightness(colour: Array) -> Array:
    return 4 * jnp.sqrt(colour.clip(0) + 0.01) - 2


class Residual(nn.Module):
    @nn.compact
    def __call__(self, x: Array) -> Array:
        width = x.shape[-1]
        return x + Conv(width, gain=0.2)(Conv(width, relu=True)(x))


class UNet(nn.Module):
    """Three levels, each twice as coarse as the one before, at its input's width."""

    @nn.compact
    def __call__(self, x: Array) -> Array:
        width = x.shape[-1]
        top = Residual()(x)
        middle = Residual()(Conv(3 * width // 2, size=1, gain=0.7)(_fold(top, 2)))
        bottom = Residual()(Conv(2 * width, size=1, gain=0.7)(_fold(middle, 2)))
        middle += _unfold(Conv(4 * middle.shape[-1], size=1, gain=0.3)(bottom), 2)
        top += _unfold(Conv(4 * width, size=1, gain=0.3)(Residual()(middle)), 2)
        return Residual()(Residual()(top))


class Gate(nn.Module):
    """noisy * gate + unit * correction, both read from the features.

    `evidence` for signal is what the gate goes by before training: 0 opens it half way.
    """

    @nn.compact
    def __call__(self, features: Array, noisy: Array, unit: Array, evidence: ArrayLike) -> Array:
        gate, correction = (Conv(noisy.shape[-1], size=1, gain=0)(features) for _ in range(2))
        return noisy * _share(gate / 2 + evidence) + unit * correction / 4


class Network(AlignedRestorer):
    """Attributes:
    width: the channels of the network that all views share, at half size.
    view_width: the channels of the network that mends one view, at quarter size.
    filters: whether the shared network also chooses local filters for its result.
    """

    width: int = 64
    view_width: int = 64
    filters: bool = False

    def __post_init__(self) -> None:
        for name in ("width", "view_width"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}")
        super().__post_init__()

    def setup(self) -> None:
        self.terms_in = Conv(self.width, size=1, gain=0.4)
        self.levels_in = Conv(self.width, size=1, gain=0.4)
        self.evidence_in = Conv(self.width, size=1, gain=0.2)
        self.body = UNet()
        self.terms_out = Gate()
        self.filters_out = Conv(local_filters.WEIGHTS, size=1, gain=0)
        self.view_in = Conv(self.view_width, size=1, gain=0.5)
        self.view_body = nn.Sequential([Residual(), Residual()])
        self.view_out = Gate()
        self.view_choice = Conv(48, size=1, gain=0)

    def denoise(self, noisy: Array, views: Array) -> Array:
        # The mean term and the variance, of each 2x2 block.
        blocks = noisy.reshape(len(noisy), noisy.shape[1] // 2, 2, -1, 2 * noisy.shape[-1])
        means = (blocks.reshape(-1, len(_LEVELS)) @ _LEVELS).reshape(*blocks.shape[:-1], 6).sum(2)
        smooth, variance = _blur(means[..., :3], 1), means[..., 3:] + _LEAST_VARIANCE
        spread = jnp.sqrt(_blur(variance.mean(-1, keepdims=True), 1))
        # Real noise is partly the same in all views, so averaging never removes all of it.
        unit = lax.optimization_barrier(spread * jnp.sqrt(1 / views + 0.01))

        def power(net: Network, noisy: Array, smooth: Array) -> Array:
            return jnp.square(_detail(noisy, smooth)) @ _OVER_BLOCK

        # Of each term, how far it stands above the noise nearby.
        evidence = jnp.log(_blur(_in_bands(self, power, noisy, smooth), 1) / unit**2 + 0.05) - 1
        colour = smooth @ OPPONENTS
        levels = [
            _brightness(colour),
            _squash((smooth - _blur(smooth, 2)) / unit),
            _squash(colour / spread) / 2,
            jnp.log(variance / spread**2),
            jnp.log(spread) / 2 + 1,
            jnp.full_like(spread, 8 / jnp.sqrt(views) - 1.5),
        ]

        def encode(net: Network, levels: Array, *images: Array) -> Array:
            noisy, smooth, unit, evidence = images
            terms = net.terms_in(_squash(_detail(noisy, smooth) / unit))
            return terms + net.levels_in(levels) + net.evidence_in(evidence)

        def decode(net: Network, x: Array, *images: Array) -> Array:
            noisy, smooth, unit, evidence = images
            evidence = evidence @ (4 * _OVER_BLOCK.T)
            clean = net.terms_out(x, _detail(noisy, smooth), unit, evidence)
            return _unfold(lax.optimization_barrier(clean + smooth @ _INTO_MEAN), 2)

        images = noisy, smooth, unit, lax.optimization_barrier(evidence)
        x = _in_bands(self, encode, jnp.concatenate(levels, -1), *images)
        x = self.body(x)
        terms = _in_bands(self, decode, x, *images)
        if not self.filters:
            return terms
        return local_filters.filter_terms(terms, self.filters_out(x), smooth)

    def mend(self, rest: Array, explained: Array) -> Array:
        """Denoises the view alone, and moves toward that as far as `explained` misses it."""
        noisy = explained + rest
        rest, noisy, smooth = lax.optimization_barrier(
            [_fold(image, 4) for image in (rest, noisy, _blur(noisy, 1))]
        )
        # Texture inflates the noise that is seen in `noisy`, and misalignment that in `rest`.
        squares = [jnp.square(x).mean(-1) for x in (rest, rest @ _CHECKS, noisy @ _CHECKS)]
        powers = _blur(jnp.stack(squares, -1), 1) + _LEAST_VARIANCE
        variance = _blur(powers[..., 1:].min(-1, keepdims=True), 1)
        unit, excess = lax.optimization_barrier((jnp.sqrt(variance), jnp.log(powers / variance)))
        colour = _block_means(noisy)
        features = [
            _squash(rest / unit),
            _squash((noisy - jnp.tile(colour, 16)) / unit),
            _squash((colour - _blur(colour, 1)) / unit),
            _brightness(colour),
            excess,
            jnp.log(unit) / 2 + 1,
        ]
        x = self.view_body(self.view_in(jnp.concatenate(features, -1)))
        alone = smooth + self.view_out(x, noisy - smooth, unit, excess[..., 2:] - 1)
        missed = _share(self.view_choice(x) / 2 + 4 * excess[..., :1] - 1.5)
        return _unfold(missed * (alone - noisy + rest), 4)

    def practise(self, example: Example, keys: jax.Array) -> tuple[Array, Array]:
        return practice.practise(self, example, keys)
