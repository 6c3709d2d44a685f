"""The `dark.fast` of format version 1, frozen so that stored models and runs work as they did.

Its shared stage is today's, but takes all that differs between aligned views for noise. In place of
the view stage it has a `mender`, which denoises a view alone where the prediction misses it. Only
the registry in `lfjax.models` names this file.
"""

from typing import Literal

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.baselines import wiener
from lfjax.dark.fast.analysis import TERM_CHANNELS
from lfjax.dark.fast.layers import (
    LEAST_VARIANCE,
    Gate,
    Residual,
    blur,
    blur_planes,
    brightness,
    fold,
    soft_sigmoid,
    squash,
    unfold,
)
from lfjax.dark.fast.restorer import Sensing
from lfjax.dark.fast.shared_stage import SharedStage, block_levels
from lfjax.nn import Conv
from lfjax.ops.colour import OPPONENTS
from lfjax.ops.dct import dct_matrix

# A mender's change counts if it is this share of the residual's power. Real noise alone gives up
# to 0.01, and failed alignment 0.2 or more.
_LEAST_CHANGE = 0.02


class Network(SharedStage):
    view_width: int = 64
    filters: bool = False
    mender: Literal["pixels", "spectra"] = "pixels"

    def setup(self) -> None:
        super().setup()
        is_pixels = self.mender == "pixels"
        self.one_view = (PixelMender if is_pixels else SpectrumMender)(self.view_width)
        if is_pixels:
            nn.share_scope(self, self.one_view)  # Model files hold its layers at the top level.

    def denoise(self, noisy: Array, views: Array) -> Array:
        return self.clean_terms(noisy, *block_levels(noisy), views, filters=self.filters)[0]

    def mend(self, rest: Array, explained: Array) -> Array:
        """Of a noisy view that is `explained + rest`, the part of `rest` that is not noise."""
        return self.one_view(rest, explained)

    def measure_noise(self, statistics: Array, count: Array, limits: tuple[Array, Array]) -> Array:
        """Not the noise, but the level of white, since these weights know only a white near 1."""
        levels = statistics[..., :3]
        return jnp.minimum(1.2 * jnp.quantile(levels.max(-1), 0.997), 12 * levels.mean()).clip(0.5)

    def denoise_terms(self, noisy: Array, sensing: Sensing) -> tuple[Array, Array]:
        white = sensing.noise
        scaled = noisy / white ** np.where(np.arange(noisy.shape[-1]) < TERM_CHANNELS, 1, 2)
        return white * self.denoise(scaled, sensing.num_views), noisy[:, ::4, ::4, :0]

    def view_noise(self, noisy: Array, predicted: Array, context: Array, sensing: Sensing) -> Array:
        residual = noisy - predicted
        change = sensing.noise * self.mend(residual / sensing.noise, predicted / sensing.noise)
        if self.mender == "pixels":
            # Where it denoised a view alone, it blurred edges that stand well above the noise.
            left = residual - change
            moved, unexplained = blur_planes(jnp.square(jnp.stack([change, left])).mean(-1), 3)
            change += (moved / (moved + 0.3 * unexplained + 1e-12))[..., None] * wiener.signal_in(
                left
            )
        moved, unexplained = (
            jnp.square(x).mean((1, 2, 3), keepdims=True) for x in (change, residual)
        )
        counts = moved > _LEAST_CHANGE * unexplained
        # A change that doesn't count still has its gradient, so that a stored run goes on learning.
        return residual - change + ~counts * lax.stop_gradient(change)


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
        missed = soft_sigmoid(self.view_choice(x) / 2 + 4 * excess[..., :1] - 1.5)
        return unfold(missed * (alone - noisy + rest), 4)


_SIZE, _STRIDE = 8, 4
_PLACES = np.arange(_SIZE)
_COSINES = dct_matrix(_SIZE).T
# Two blocks overlap along each axis, and their weights add up to 1.
_WINDOW = np.sin(np.pi * (_PLACES[:, None] + 0.5) / _SIZE) ** 2
# For each coefficient, by opponent colour, then frequency down, then across: the two added.
_FREQUENCY = np.tile((_PLACES[:, None] + _PLACES).ravel(), 3)
_OVER_FINEST = ((_FREQUENCY > _SIZE) / (_FREQUENCY > _SIZE).sum()).astype(np.float32)[:, None]


def _as_matrix(waves: Float[np.ndarray, "8 8"]) -> Float[np.ndarray, "192 192"]:
    """From a block's four folded quarters to its coefficients."""
    halves = waves.reshape(2, _STRIDE, _SIZE)
    matrix = np.einsum("ayu,bxv,oc->abyxcouv", halves, halves, OPPONENTS)
    return matrix.reshape(len(_FREQUENCY), -1).astype(np.float32)


_ANALYSIS, _SYNTHESIS = _as_matrix(_COSINES), _as_matrix(_WINDOW * _COSINES).T


def to_spectra(images: Float[Array, "B H W 3"]) -> Float[Array, "B h w 192"]:
    """Orthonormal for each block. H and W are multiples of 4; h is H / 4 + 1."""
    margin = (_STRIDE, _STRIDE)
    padded = jnp.pad(images, ((0, 0), margin, margin, (0, 0)), "symmetric")
    x = lax.optimization_barrier(fold(padded, _STRIDE))
    quarters = [x[:, :-1, :-1], x[:, :-1, 1:], x[:, 1:, :-1], x[:, 1:, 1:]]
    return lax.optimization_barrier(jnp.concatenate(quarters, -1)) @ _ANALYSIS


def from_spectra(spectra: Float[Array, "B h w 192"]) -> Float[Array, "B H W 3"]:
    a, b, c, d = jnp.split(lax.optimization_barrier(spectra @ _SYNTHESIS), 4, -1)
    overlaid = a[:, 1:, 1:] + b[:, 1:, :-1] + c[:, :-1, 1:] + d[:, :-1, :-1]
    return unfold(lax.optimization_barrier(overlaid), _STRIDE)


class SpectrumMender(nn.Module):
    width: int

    @nn.compact
    def __call__(self, rest: Array, explained: Array) -> Array:
        """Denoises the view alone, and moves toward that as far as `explained` misses it."""
        rest, noisy = to_spectra(rest), to_spectra(explained + rest)
        # Texture inflates the noise that is seen in `noisy`, and misalignment that in `rest`.
        variance = jnp.minimum(rest**2 @ _OVER_FINEST, noisy**2 @ _OVER_FINEST)
        variance = lax.optimization_barrier(blur(variance, 1) + LEAST_VARIANCE / 10)
        signal, error = lax.optimization_barrier(
            [jnp.log(spectra**2 / variance + 1) for spectra in (noisy, rest)]
        )
        colour = noisy[..., :: _SIZE**2] @ OPPONENTS / _SIZE
        levels = jnp.concatenate([jnp.log(variance) / 4 + 1, brightness(colour)], -1)
        inputs = signal - 1, error - 1, levels
        x = jnp.asarray(sum(Conv(self.width, size=1, gain=0.3)(part) for part in inputs))
        x = Residual()(Residual()(x))

        # The features are too few to carry every coefficient, so its own size goes round them.
        slopes = 3 * self.param("slopes", nn.initializers.zeros, (4, len(_FREQUENCY)))
        kept, missed = (Conv(len(_FREQUENCY), size=1, gain=0)(x) for _ in range(2))
        kept += (1 + slopes[0]) * signal + slopes[1] * error - 1.8
        missed += slopes[2] * signal + (0.5 + slopes[3]) * error
        missed += 2 * error.mean(-1, keepdims=True) - 2
        alone = _with_colours_mixed(soft_sigmoid(kept) * noisy, Conv(9, size=1, gain=0)(x) / 4)
        return from_spectra(soft_sigmoid(missed) * (alone - noisy + rest))


def _with_colours_mixed(spectra: Array, matrix: Float[Array, "B h w 9"]) -> Array:
    """Adds to each colour's detail some of the others', as an edge is the same in all three."""
    detail = jnp.split(spectra * (_FREQUENCY > 0), 3, -1)
    mixed = [sum(matrix[..., 3 * i + j, None] * detail[j] for j in range(3)) for i in range(3)]
    return spectra + jnp.concatenate(mixed, -1)
