"""The terms of the paper's loss, and SSIM, on images [..., H, W, 3]. Every L1 is a mean."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from lfjax import metrics
from lfjax.nn import conv

# (kernel HWIO, bias) for each convolution of VGG-16 up to relu3_3.
VggWeights = list[tuple[Array, Array]]

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def l1(result: Array, truth: Array) -> Array:
    return jnp.abs(result - truth).mean()


def dissimilarity(result: Array, truth: Array) -> Array:
    return 1 - metrics.ssim(result, truth).mean()


def dft_amplitude(result: Array, truth: Array) -> Array:
    """L1 between the amplitudes of the orthonormal 2D DFTs, which small shifts hardly change."""

    def amplitude(image: Array) -> Array:
        spectrum = jnp.fft.rfft2(jnp.moveaxis(image, -1, -3), norm="ortho")
        return jnp.sqrt(spectrum.real**2 + spectrum.imag**2 + 1e-16)

    # A real image's spectrum is symmetric, so most columns of the half stand for two.
    width = result.shape[-2]
    counts = np.where(2 * np.arange(width // 2 + 1) % width == 0, 1, 2)
    return (jnp.abs(amplitude(result) - amplitude(truth)) @ (counts / width)).mean()


def vgg_features(weights: VggWeights, image: Array) -> tuple[Array, Array]:
    """VGG-16's relu2_2 and relu3_3."""

    def layers(x: Array, first: int, stop: int) -> Array:
        for kernel, bias in weights[first:stop]:
            x = conv(x, kernel, bias, relu=True)
        return x

    def pool(x: Array) -> Array:
        *batch, height, width, channels = x.shape
        x = x[..., : height // 2 * 2, : width // 2 * 2, :]
        x = x.reshape(*batch, height // 2, 2, width // 2, 2, channels)
        # Two maxima of halves have a cheaper gradient than one reduction.
        return jnp.maximum(*jnp.unstack(jnp.maximum(*jnp.unstack(x, axis=-4)), axis=-2))

    x = layers((image - _IMAGENET_MEAN) / _IMAGENET_DEVIATION, 0, 2)
    relu2_2 = layers(pool(x), 2, 4)
    return relu2_2, layers(pool(relu2_2), 4, 7)


def perceptual(weights: VggWeights, result: Array, truth: Array) -> Array:
    """The sum of the L1 distances at relu2_2 and relu3_3."""
    fixed = jax.lax.stop_gradient(weights)
    ours, theirs = vgg_features(fixed, result), vgg_features(fixed, truth)
    return l1(ours[0], theirs[0]) + l1(ours[1], theirs[1])
