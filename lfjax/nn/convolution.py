"""The one convolution of every network: stride 1, zero-padded to keep the size."""

import itertools
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from lfjax.nn.winograd import winograd

# Below these, Winograd's transforms or its longer compilation cost more than it saves.
_WINOGRAD_CHANNELS = 24
_WINOGRAD_PIXELS = 128
# With this few inputs or outputs, XLA's convolution or its gradient leaves most vector lanes idle.
_THIN_CHANNELS = 4


def conv(
    x: Float[Array, "*B H W I"],
    kernel: Float[Array, "k k I O"],
    bias: Float[Array, " O"] | None = None,
    *,
    dilation: int = 1,
    relu: bool = False,
) -> Float[Array, "*B H W O"]:
    """Cross-correlation: in float32 on a CPU, where 3x3 goes by Winograd, else in bfloat16."""
    images = x.reshape(-1, *x.shape[-3:])
    size, _, inputs, outputs = kernel.shape
    bias = jnp.zeros(outputs) if bias is None else bias
    on_cpu = jax.default_backend() == "cpu"
    if (
        on_cpu
        and size == 3
        and min(inputs, outputs) >= _WINOGRAD_CHANNELS
        and x.shape[-3] * x.shape[-2] >= _WINOGRAD_PIXELS
    ):
        y = _dilated(lambda x: winograd(x, kernel, bias, relu), images, dilation)
    else:
        if not on_cpu:
            y = _direct(images.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16), dilation)
        elif size == 1:
            y = images @ kernel[0, 0]
        elif min(inputs, outputs) <= _THIN_CHANNELS < max(inputs, outputs) // 4:
            y = _dilated(lambda x: _thin(x, kernel), images, dilation)
        else:
            y = _direct(images, kernel, dilation)
        y = y.astype(x.dtype) + bias
        y = nn.relu(y) if relu else y
    return y.reshape(*x.shape[:-1], outputs)


def _direct(images: Array, kernel: Array, dilation: int) -> Array:
    return lax.conv_general_dilated(
        images,
        kernel,
        window_strides=(1, 1),
        padding="SAME",
        rhs_dilation=(dilation, dilation),
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )


def _thin(images: Array, kernel: Array) -> Array:
    """One matrix product, with the taps side by side on whichever side has fewer channels."""
    size, _, inputs, outputs = kernel.shape
    _, height, width, _ = images.shape
    padding = ((0, 0), (size // 2, size // 2), (size // 2, size // 2), (0, 0))
    places = list(itertools.product(range(size), repeat=2))

    def moved(x: Array, down: int, right: int) -> Array:
        # Whole rows, because XLA vectorises the last axis only.
        rows, channels = lax.collapse(jnp.pad(x, padding), 2), x.shape[-1]
        window = rows[:, down : down + height, right * channels : (right + width) * channels]
        return window.reshape(x.shape)

    if inputs < outputs:
        patches = jnp.concatenate([moved(images, *place) for place in places], -1)
        return lax.optimization_barrier(patches) @ kernel.reshape(-1, outputs)
    taps = lax.optimization_barrier(images @ kernel.transpose(2, 0, 1, 3).reshape(inputs, -1))
    parts = zip(jnp.split(taps, size**2, -1), places, strict=True)
    return jnp.asarray(sum(moved(part, *place) for part, place in parts))


def _dilated(convolve: Callable[[Array], Array], images: Array, step: int) -> Array:
    """A dilated convolution is a plain one on each of the step² interleaved sub-images."""
    batch, height, width, channels = images.shape
    rows, columns = -(-height // step), -(-width // step)
    x = jnp.pad(images, ((0, 0), (0, -height % step), (0, -width % step), (0, 0)))
    x = x.reshape(batch, rows, step, columns, step, channels).transpose(0, 2, 4, 1, 3, 5)
    y = convolve(x.reshape(-1, rows, columns, channels))
    y = y.reshape(batch, step, step, rows, columns, -1).transpose(0, 3, 1, 4, 2, 5)
    return y.reshape(batch, rows * step, columns * step, -1)[:, :height, :width]


class Conv(nn.Module):
    """A convolution with bias, He-initialised and scaled by `gain` (0 starts as a constant).

    With `weight_norm`, each output channel uses scale * kernel / |kernel|. `relu` is
    quicker than applying one afterwards.
    """

    features: int
    size: int = 3
    dilation: int = 1
    weight_norm: bool = False
    gain: float = 1.0
    relu: bool = False

    @nn.compact
    def __call__(self, x: Float[Array, "*B H W I"]) -> Float[Array, "*B H W O"]:
        shape = (self.size, self.size, x.shape[-1], self.features)

        def he(key: Array) -> Array:
            return jax.random.normal(key, shape) * (2 / (self.size**2 * x.shape[-1])) ** 0.5

        if self.weight_norm:
            direction = self.param("kernel", he)
            norm = jnp.sqrt(jnp.square(direction).sum((0, 1, 2)))
            kernel = direction * (self.param("scale", lambda _: self.gain * norm) / norm)
        else:
            kernel = self.param("kernel", lambda key: self.gain * he(key))
        bias = self.param("bias", lambda _: jnp.zeros(self.features))
        return conv(x, kernel, bias, dilation=self.dilation, relu=self.relu)
