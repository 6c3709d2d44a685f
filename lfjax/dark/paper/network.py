"""The three-stage network of Lamba and Mitra (WACV 2022), with the variants of its Table 5.

Axes: B light fields, S x T views, H x W pixels. One pass restores a block of 3x3 views.
"""

from typing import Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from lfjax.dark.example import Example
from lfjax.dark.paper.stage_three import UNet, UnfoldedRnn
from lfjax.errors import InputError
from lfjax.geometry.views import central_views, view_offsets
from lfjax.nn import Conv

# In 8-bit levels. Six equal bins would put every pixel of a dark capture in the first.
_BIN_STARTS = (0, 1, 2, 4, 8, 16)
_BIN_LEVELS = (0.5, 1.5, 3, 6, 12, 64)
_TYPICAL_BRIGHTNESS = 0.4


def block_corners(views: int) -> list[int]:
    """Where blocks of three start along one view axis. The last overlaps if it has to."""
    return [min(first, views - 3) for first in range(0, views, 3)]


class Amplifier(nn.Module):
    """The gain for a whole light field: a weighted average of its six-bin histogram."""

    @nn.compact
    def __call__(self, histogram: Float[Array, "B 256"]) -> Float[Array, " B"]:
        start = _TYPICAL_BRIGHTNESS * 255 / np.array(_BIN_LEVELS, np.float32)
        # Learning the logarithm of a factor keeps the weights positive, and exact in float16.
        weights = start * jnp.exp(self.param("log_factors", lambda _: jnp.zeros(6)))
        return histogram @ weights[np.digitize(np.arange(256), _BIN_STARTS) - 1]


class Hypernetwork(nn.Module):
    """Stage II's convolution for the view at (s, t)."""

    @nn.compact
    def __call__(
        self, offset: Float[Array, "B 2"]
    ) -> tuple[Float[Array, "B 3 3 6 3"], Float[Array, "B 3"]]:
        # With He's initialisation, 19 layers give huge kernels at the corners and zero at (0, 0).
        def dense(features: int, name: str) -> nn.Dense:
            small = nn.initializers.normal(0.1)
            return nn.Dense(features, kernel_init=small, bias_init=small, name=name)

        x, filters = dense(9, "dense0")(offset), []
        for index in range(1, 19):
            filters.append(dense(9, f"dense{index}")(x))
            x = nn.relu(filters[-1])
        kernel = jnp.stack(filters, axis=1).reshape(-1, 3, 6, 3, 3)
        return kernel.transpose(0, 3, 4, 2, 1), dense(3, "bias")(x)


def _convolve_each(x: Float[Array, "B H W I"], kernel: Float[Array, "B 3 3 I O"]) -> Array:
    """A kernel for each image, as a product: XLA's grouped convolution is far slower on a CPU."""
    height, width = x.shape[1:3]
    padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    taps = [padded[:, y : y + height, z : z + width] for y in range(3) for z in range(3)]
    kernel = kernel.reshape(len(kernel), -1, kernel.shape[-1])
    return jnp.einsum("bhwi,bio->bhwo", jnp.concatenate(taps, axis=-1), kernel)


class Network(nn.Module):
    """Attributes:
    views: Stage I reads the central `views` x `views`, so that is the smallest grid served.
    width: the channels of Stage III's first block. Other than 33 adds a 1x1 convolution.
    stage_three: the unfolded RNN, or a U-net with as many layers and parameters.
    steps: how far the RNN is unfolded.
    hypernetwork: if false, all views share one convolution in Stage II.
    neighbours: if false, Stage III does not see the 3x3 views.
    amplifier: if false, the input is taken as already amplified.
    residual_gain: scales the initial weights of the last layer of each block, and of the output.
    """

    views: int = 9
    width: int = 33
    stage_three: Literal["rnn", "unet"] = "rnn"
    steps: Literal[3, 5] = 3
    hypernetwork: bool = True
    neighbours: bool = True
    amplifier: bool = True
    residual_gain: float = 1.0

    def __post_init__(self) -> None:
        if self.views < 3:
            raise InputError(f"views must be at least 3, not {self.views}")
        if self.width < 1:
            raise InputError(f"width must be at least 1, not {self.width}")
        super().__post_init__()

    def setup(self) -> None:
        self.amplification = Amplifier()
        self.stage1 = [Conv(width, weight_norm=True, relu=True) for width in (64, 3)]
        self.stage2 = Hypernetwork() if self.hypernetwork else Conv(3)
        self.stage3 = (
            UnfoldedRnn(self.width, self.steps, self.residual_gain)
            if self.stage_three == "rnn"
            else UNet(self.width)
        )

    @property
    def reach(self) -> int:
        """How many pixels each way an output pixel depends on."""
        return 4 + (UNet.REACH if self.stage_three == "unet" else UnfoldedRnn.reach(self.steps))

    @nn.nowrap
    def check_grid(self, rows: int, columns: int) -> None:
        if min(rows, columns) < self.views:
            raise InputError(
                f"this model needs at least {self.views}x{self.views} views, not {rows}x{columns}"
            )

    def gain(self, histogram: Float[Array, "B 256"]) -> Float[Array, " B"]:
        return self.amplification(histogram) if self.amplifier else jnp.ones(len(histogram))

    def embed(
        self, green: Float[Array, "B n n H W 1"], gain: Float[Array, " B"]
    ) -> Float[Array, "B H W 3"]:
        """Stage I, on the green channel of the central views."""
        x = _views_to_channels(green) * gain[:, None, None, None]
        for layer in self.stage1:
            x = layer(x)
        return x

    def restore_block(
        self,
        block: Float[Array, "B 3 3 H W 3"],
        offset: Float[Array, "B 2"],
        embedding: Float[Array, "B H W 3"],
        gain: Float[Array, " B"],
    ) -> Float[Array, "B 3 3 H W 3"]:
        """Stages II and III, on the 3x3 views around `offset`. The result is not clipped."""
        views = _views_to_channels(block) * gain[:, None, None, None]
        x = jnp.concatenate([embedding, views[..., 12:15]], axis=-1)
        if self.hypernetwork:
            kernel, bias = self.stage2(offset)
            x = _convolve_each(x, kernel) + bias[:, None, None]
        else:
            x = jnp.asarray(self.stage2(x))
        x = jnp.concatenate([views, x, embedding] if self.neighbours else [x, embedding], axis=-1)

        batch, height, width, _ = x.shape
        x = jnp.pad(x, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        y = self.stage3(x)[:, :height, :width]
        return y.reshape(batch, height, width, 3, 3, 3).transpose(0, 3, 4, 1, 2, 5)

    def _prepare(self, dark: Array, histogram: Array) -> tuple[Array, Array]:
        self.check_grid(*dark.shape[1:3])
        gain = self.gain(histogram)
        return self.embed(central_views(dark, self.views)[..., 1:2], gain), gain

    def _restore_at(self, dark: Array, corner: Int[Array, "B 2"], *prepared: Array) -> Array:
        offset = jnp.asarray(view_offsets(*dark.shape[1:3]))[corner[:, 0] + 1, corner[:, 1] + 1]
        return self.restore_block(_block_at(dark, corner), offset, *prepared)

    def practise(self, example: Example, keys: Array) -> tuple[Array, Array]:
        """One pass, around a random non-peripheral view: (result, truth) [B, 9, H, W, 3]."""
        choices = np.array(example.dark.shape[1:3]) - 2
        corner = jax.vmap(lambda key: jax.random.randint(key, (2,), 0, choices))(keys)
        prepared = self._prepare(example.dark, example.histogram)
        result = self._restore_at(example.dark, corner, *prepared)
        shape = (len(corner), 9, *result.shape[3:])
        return result.reshape(shape), _block_at(example.clean, corner).reshape(shape)

    def __call__(
        self, dark: Float[Array, "S T H W 3"], histogram: Float[Array, " 256"]
    ) -> Float[Array, "S T H W 3"]:
        """Every view, in [0, 1]. A view that two blocks hold comes from the later, row-major."""
        prepared = self._prepare(dark[None], histogram[None])
        corners = [(s, t) for s in block_corners(len(dark)) for t in block_corners(dark.shape[1])]

        def restore(network: Network, result: Array, corner: Array) -> tuple[Array, None]:
            block = network._restore_at(dark[None], corner[None], *prepared)[0].clip(0, 1)
            return jax.lax.dynamic_update_slice(result, block, (*corner, 0, 0, 0)), None

        passes = nn.scan(restore, variable_broadcast="params", split_rngs={"params": False})
        return passes(self, jnp.zeros_like(dark), jnp.array(corners))[0]


def _views_to_channels(views: Float[Array, "B S T H W C"]) -> Float[Array, "B H W STC"]:
    return views.transpose(0, 3, 4, 1, 2, 5).reshape(len(views), *views.shape[3:5], -1)


@jax.vmap
def _block_at(lf: Float[Array, "S T H W C"], corner: Int[Array, " 2"]) -> Array:
    return jax.lax.dynamic_slice(lf, (*corner, 0, 0, 0), (3, 3, *lf.shape[2:]))
