"""`mender: spectra`. It denoises one view by gains on the DCTs of overlapping 8x8 blocks.

An edge or a texture is a few large coefficients there, so it stands out from noise even to a small
network. The network also sees the noise's spectrum, which demosaicing and JPEG make uneven.
"""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.layers import LEAST_VARIANCE, Residual, blur, brightness, fold, share, unfold
from lfjax.dark.projection import OPPONENTS
from lfjax.nn import Conv

_SIZE, _STRIDE = 8, 4
_PLACES = np.arange(_SIZE)
_COSINES = np.cos(np.pi * _PLACES * (_PLACES[:, None] + 0.5) / _SIZE)
_COSINES /= np.linalg.norm(_COSINES, axis=0)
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
        alone = _with_colours_mixed(share(kept) * noisy, Conv(9, size=1, gain=0)(x) / 4)
        return from_spectra(share(missed) * (alone - noisy + rest))


def _with_colours_mixed(spectra: Array, matrix: Float[Array, "B h w 9"]) -> Array:
    """Adds to each colour's detail some of the others', as an edge is the same in all three."""
    detail = jnp.split(spectra * (_FREQUENCY > 0), 3, -1)
    mixed = [sum(matrix[..., 3 * i + j, None] * detail[j] for j in range(3)) for i in range(3)]
    return spectra + jnp.concatenate(mixed, -1)
