"""The network that chooses a capture's curve, from how its colours and its noise are distributed.

It finds the black level first, and then looks at the picture above that. Its inputs are means over
bands of ranks, so they change little when the scene does, and don't depend on the picture's size.
"""

import functools
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from lfjax.dark.tone.curve import KNEES, Curve
from lfjax.dark.tone.thumbnail import Thumbnail
from lfjax.nn import Conv

# In percent of the cells, from dark to bright. The ends tell most: black, highlights and lamps.
_EDGES = (
    np.array([0, 0.4, 1.5, 4, 10, 20, 35, 50, 65, 75, 82, 88, 92, 95, 97, 98.5, 99.5, 99.87, 100])
    / 100
)
_COARSE_EDGES = np.array([0, 0.05, 0.25, 0.5, 0.75, 0.9, 1])
_TINY = 3e-5
_WIDTH = 96


def band_means(ranked: Float[Array, "N C"], edges: np.ndarray) -> Float[Array, "K C"]:
    """The mean between each two edges, where a cell counts by its share in the band."""
    ranks = np.arange(len(ranked) + 1) / len(ranked)
    overlap = np.minimum(ranks[1:], edges[1:, None]) - np.maximum(ranks[:-1], edges[:-1, None])
    weights = (overlap.clip(0) / np.diff(edges)[:, None]).astype(np.float32)
    return jnp.matmul(weights, ranked, precision="highest")


class Perceptron(nn.Module):
    outputs: int
    blocks: int

    @nn.compact
    def __call__(self, *features: Array) -> Array:
        # As 1x1 convolutions, which are what Muon trains.
        dense = functools.partial(Conv, size=1)
        x = dense(_WIDTH, gain=0.7)(jnp.concatenate([f.ravel() for f in features])[None, None])
        for _ in range(self.blocks):
            x += dense(_WIDTH, gain=0.3)(nn.gelu(dense(_WIDTH)(x)))
        return dense(self.outputs, gain=0)(x)[0, 0]


def _switch(logit: Array) -> Array:
    """Like a sigmoid, but it reaches 0, so that a capture can be left exactly as it is."""
    return (1.05 * nn.sigmoid(logit + 1) - 0.05).clip(0)


def _over_colours(choose: Callable[[Array, Array], Array], colour: Array) -> Array:
    """The gradient of `max` is NaN where fusion rounds its input in two ways."""
    return functools.reduce(choose, jnp.unstack(colour, axis=-1))


def _log(x: Array) -> Array:
    return jnp.log(jnp.maximum(x, 0) + _TINY)


class ToneNetwork(nn.Module):
    @nn.compact
    def __call__(
        self,
        thumbnail: Thumbnail,
        black: Float[Array, ""] | None = None,
        balance: Float[Array, " 3"] | None = None,
    ) -> Curve:
        """`black` replaces the level that it finds. `balance` multiplies what lies above that."""
        order = jnp.argsort(thumbnail.colour.sum(-1))
        colour, noise = thumbnail.colour[order], thumbnail.noise[order, None]
        balance = jnp.ones(3) if balance is None else balance
        if black is None:
            noise = _log(band_means(noise, _COARSE_EDGES))
            black = self._black(colour, noise)
            # A black level that was guessed may be too high, unlike one of 0 or one that is given.
            light, guessed = (colour - black) * balance, black.mean()
        else:
            noise = _log(band_means(noise / (1 - black), _COARSE_EDGES))
            light, guessed = (colour - black) / (1 - black) * balance, jnp.float32(0)
            black = jnp.broadcast_to(black, 3)

        summary = jnp.stack([light.mean(-1), _over_colours(jnp.maximum, light)], 1)
        grey, brightest = _log(band_means(summary, _EDGES)).T
        coarse = band_means(light, _COARSE_EDGES).clip(0)
        hues = _log(coarse + 0.03 * coarse[:-1].mean() + 0.1 * jnp.exp(noise))
        usual = grey[4:12].mean()
        hues -= hues.mean(-1, keepdims=True)
        count = len(KNEES) + 1
        outputs = Perceptron(len(grey) + 6 + 4 * count, 3, name="curve")(
            (grey - usual).clip(-5) / 2,
            jnp.diff(grey).clip(-1, 2),
            brightest[-5:] - grey[-5:],
            jnp.diff(brightest[-5:]).clip(0, 1.5) * 3,
            brightest[-5:] / 2 + 1,
            usual / 2 + 2,
            hues,
            jnp.log1p(10 * guessed / jnp.exp(usual)) / 2,
            jnp.log1p(300 * guessed) / 2,
            (noise - usual).clip(-4, 3) / 2,
            (noise - noise.mean()),
            noise.mean() / 2 + 3,
        )
        choice, (is_dark, offset, saturation), tint, shape = jnp.split(
            outputs, np.cumsum([len(grey), 3, 3])
        )
        # White is near one of the picture's own levels, so the gain follows the exposure exactly.
        white = jax.nn.softmax(choice + np.linspace(-4, 0, len(grey))) @ brightest + offset + 0.5
        strength = _switch(is_dark)
        gain = jnp.exp(strength * (jnp.maximum(-white, 0) + tint / 10)) / (1 - black)
        straight = np.eye(count, 1, dtype=np.float32)
        common, own = jnp.split(shape.reshape(count, 4), [1], 1)
        weights = jax.nn.softmax(common + own / 5 + 2 * straight, 0)
        return Curve(
            black=black,
            gain=gain * balance,
            weights=strength * (weights - straight) + straight,
            saturation=1 + strength * jnp.tanh(saturation / 2) / 2,
        )

    def _black(self, colour: Float[Array, "N 3"], noise: Array) -> Float[Array, " 3"]:
        """Somewhat under the darkest colours, or 0."""
        least, grey = band_means(
            jnp.stack([_over_colours(jnp.minimum, colour), colour.mean(-1)], 1), _EDGES
        ).T
        floor = least[0]
        above = _log(grey - floor)
        usual = above[4:12].mean()
        spread = jnp.exp(usual)
        darkest = band_means(colour, _COARSE_EDGES)[0]
        cast = jnp.tanh(5 * (darkest - darkest.mean()) / spread) / 5
        outputs = Perceptron(3, 2, name="black")(
            (above - usual).clip(-5) / 2,
            jnp.arcsinh((least[1:8] - floor) / spread),
            5 * jnp.abs(cast).mean(),
            (_log(floor) - usual).clip(-4, 4) / 2,
            jnp.stack([_log(floor) / 2 + 2, 4 * floor, usual / 2 + 2]),
            (noise - usual).clip(-4, 3) / 2,
            noise - noise.mean(),
        )
        level = floor + spread * (0.02 - nn.softplus(outputs[1] - 2) + outputs[2] * cast)
        return _switch(outputs[0]) * level.clip(0, 0.5)
