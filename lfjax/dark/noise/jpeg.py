"""What a JPEG round trip does to an image, as a pure function for the training step."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from lfjax.geometry.filters import double
from lfjax.ops.dct import dct_matrix

_TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], np.float32
)
_DCT = dct_matrix(8)

# The example tables of ITU-T T.81, annex K, which most encoders scale by their quality setting.
_LUMA_STEPS = np.array(
    [
        [16, 11, 10, 16, 24, 40, 51, 61],
        [12, 12, 14, 19, 26, 58, 60, 55],
        [14, 13, 16, 24, 40, 57, 69, 56],
        [14, 17, 22, 29, 51, 87, 80, 62],
        [18, 22, 37, 56, 68, 109, 103, 77],
        [24, 35, 55, 64, 81, 104, 113, 92],
        [49, 64, 78, 87, 103, 121, 120, 101],
        [72, 92, 95, 98, 112, 100, 103, 99],
    ]
)
_CHROMA_STEPS = np.pad(
    [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]],
    (0, 4),
    constant_values=99,
)


def compress(image: Float[Array, "3 H W"], quality: Array) -> Float[Array, "3 H W"]:
    """RGB planes in 8-bit levels, through 4:2:0 JPEG at a quality from 50 to 100. Not rounded."""
    _, height, width = image.shape
    image = jnp.pad(image, ((0, 0), (0, -height % 16), (0, -width % 16)), mode="edge")
    planes = _mix(_TO_YCBCR, image)
    chroma = planes[1:, ::2] + planes[1:, 1::2]
    chroma = (chroma[..., ::2] + chroma[..., 1::2]) / 4
    luma = _quantise(planes[:1] - 128, _LUMA_STEPS, quality) + 128
    chroma = double(_quantise(chroma, _CHROMA_STEPS, quality))
    return _mix(np.linalg.inv(_TO_YCBCR), jnp.concatenate([luma, chroma]))[:, :height, :width]


def _mix(matrix: np.ndarray, planes: Array) -> Array:
    mixed = sum(matrix[:, i, None, None] * planes[i] for i in range(3))
    return jax.lax.optimization_barrier(mixed)


def _quantise(planes: Array, table: np.ndarray, quality: Array) -> Array:
    steps = jnp.maximum(jnp.round(table.ravel() * (2 - quality / 50)), 1)
    count, height, width = planes.shape
    blocks = planes.reshape(count, height // 8, 8, width // 8, 8).swapaxes(2, 3)
    transform = np.kron(_DCT, _DCT)
    coefficients = jnp.round(blocks.reshape(-1, 64) @ transform.T / steps) * steps
    return (coefficients @ transform).reshape(blocks.shape).swapaxes(2, 3).reshape(planes.shape)
