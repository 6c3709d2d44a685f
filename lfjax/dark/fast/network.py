"""`fast` and `best`: the learned steps of `restorer`, which differ in their view stage's size."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from lfjax.dark.fast.layers import LEAST_VARIANCE, fold, soft_sigmoid
from lfjax.dark.fast.noise_level import NoiseCurve, NoiseLevel
from lfjax.dark.fast.restorer import Sensing
from lfjax.dark.fast.shared_stage import SharedStage, block_levels
from lfjax.dark.fast.view_stage import ViewStage
from lfjax.errors import InputError
from lfjax.geometry.filters import double
from lfjax.nn import Conv
from lfjax.ops.colour import OPPONENTS

_CONTEXT = 32


class Network(SharedStage):
    """Attributes:
    width: the channels of the shared stage, at half size.
    view_width: the channels of the view stage, at quarter size.
    view_blocks: its residual blocks.
    """

    view_width: int = 48
    view_blocks: int = 1

    def __post_init__(self) -> None:
        for name, least in (("width", 1), ("view_width", 1), ("view_blocks", 0)):
            if getattr(self, name) < least:
                raise InputError(f"{name} must be at least {least}, not {getattr(self, name)}")
        super().__post_init__()

    def setup(self) -> None:
        super().setup()
        self.noise_level = NoiseLevel()
        self.noise_in = Conv(self.width, size=1, gain=0)
        self.clipping_out = Conv(3, size=1, gain=0)
        self.context_out = Conv(_CONTEXT, size=1, gain=0.3)
        self.view_stage = ViewStage(self.view_width, self.view_blocks)

    def measure_noise(
        self, statistics: Array, count: Array, limits: tuple[Array, Array]
    ) -> NoiseCurve:
        return self.noise_level(statistics, count, limits)

    def denoise_terms(self, noisy: Array, sensing: Sensing) -> tuple[Array, Array]:
        smooth, between_views = block_levels(noisy)
        colour = smooth @ OPPONENTS
        variance = sensing.noise.variance(colour)
        at_limits = [sensing.noise.variance(limit) for limit in sensing.limits]
        features = [
            jnp.log(variance / at_limits[0]).clip(-3, 3),
            jnp.log((between_views + LEAST_VARIANCE) / (variance + LEAST_VARIANCE)).clip(-3, 6) / 2,
            LEAST_VARIANCE / (variance + LEAST_VARIANCE),
            *(1 / (1 + jnp.square(colour - limit) / variance) for limit in sensing.limits),
            jnp.full_like(colour[..., :1], 2 / sensing.num_views),
        ]
        told = self.noise_in(jnp.concatenate(features, -1))
        terms, x = self.clean_terms(noisy, smooth, variance, sensing.num_views, told)
        strength = 1.3 * soft_sigmoid(3 * self.clipping_out(x) - 1)
        terms = _unclipped(terms, strength, sensing.limits, at_limits)
        return terms, self.context_out(fold(x, 2))

    def view_noise(self, noisy: Array, predicted: Array, context: Array, sensing: Sensing) -> Array:
        return self.view_stage(noisy, predicted, context, sensing.noise)


def _unclipped(
    terms: Array, strength: Array, limits: Sequence[Array], variances: Sequence[Array]
) -> Array:
    """Takes from the views' mean what clipping its noise added. `strength` is at half size.

    Gaussian noise that is clipped at 0 leaves a mean m that is too high by σ exp(-2.33 m / σ).
    """
    mean = jnp.moveaxis(terms[..., :3] @ OPPONENTS, -1, 1)
    gaps, sigmas = (mean - limits[0], limits[1] - mean), map(jnp.sqrt, variances)
    low, high = (
        s * jnp.exp(-2.33 * (gap / s).clip(0.3)) for gap, s in zip(gaps, sigmas, strict=True)
    )
    change = jnp.moveaxis(double(jnp.moveaxis(strength, -1, 1)) * (high - low), 1, -1)
    return terms + change @ (OPPONENTS.T @ np.eye(3, terms.shape[-1], dtype=np.float32))
