"""Stage III of the paper's network, from x [B, H, W, 33] to the 3x3 views [B, H, W, 27].

H and W are even. Every convolution is weight-normalised.
"""

import functools
from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array

from lfjax.nn import Conv, pixel_shuffle, pixel_unshuffle

_Conv = functools.partial(Conv, weight_norm=True)


def _join(*parts: Array) -> Array:
    return jnp.concatenate(parts, axis=-1)


class Block(nn.Module):
    """Convolutions of one width, plus their input. A 1x1 convolution first fits any other width."""

    width: int
    depth: int
    last_gain: float

    @nn.compact
    def __call__(self, x: Array) -> Array:
        if x.shape[-1] != self.width:
            x = _Conv(self.width, size=1, name="fit")(x)
        y = x
        for index in range(self.depth - 1):
            y = _Conv(self.width, relu=True, name=f"conv{index}")(y)
        return x + _Conv(self.width, gain=self.last_gain, name=f"conv{self.depth - 1}")(y)


class UnfoldedRnn(nn.Module):
    """A second-order RNN, unfolded: each step sees x and the two states before it.

    Odd steps work at full size and even steps at half size.
    """

    width: int
    steps: int
    last_gain: float

    @staticmethod
    def reach(steps: int) -> int:
        return 3 + (steps // 2) * 11

    @nn.compact
    def __call__(self, x: Array) -> Array:
        if x.shape[-1] != self.width:
            x = _Conv(self.width, size=1, name="fit")(x)
        full = Block(self.width, 2, self.last_gain, name="block1")(x)
        earlier_half: list[Array] = []
        for step in range(2, self.steps, 2):
            inputs = _join(pixel_unshuffle(full), *earlier_half, pixel_unshuffle(x))
            half = Block(8 * self.width, 4, self.last_gain, name=f"block{step}")(inputs)
            inputs = _join(pixel_shuffle(half), full, x)
            full = Block(4 * self.width, 2, self.last_gain, name=f"block{step + 1}")(inputs)
            earlier_half = [half]
        return _Conv(27, gain=self.last_gain, name="output")(full)


class UNet(nn.Module):
    """Table 5's stand-in for the RNN, with the same nine convolutions' worth of parameters."""

    width: int
    REACH: ClassVar[int] = 14

    @nn.compact
    def __call__(self, x: Array) -> Array:
        def layers(x: Array, *widths: int) -> Array:
            for width in widths:
                x = _Conv(width, relu=True)(x)
            return x

        # At width 33, these four give exactly the RNN's number of parameters.
        first, half, raised, last = (-(-n * self.width // 33) for n in (65, 261, 66, 136))
        skip = layers(x, first, first)
        x = pixel_shuffle(layers(pixel_unshuffle(skip), half, half, half, 4 * raised))
        return _Conv(27)(layers(_join(x, skip), last, last))
