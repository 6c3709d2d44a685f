"""A baseline whose denoising has no learned weights: Wiener gains in the frame of `dark.fast`."""

from jax import Array

from lfjax.dark.baselines import wiener
from lfjax.dark.fast.layers import blur_planes
from lfjax.dark.fast.restorer import AlignedRestorer, Sensing


class Network(AlignedRestorer):
    def denoise_terms(self, noisy: Array, sensing: Sensing) -> tuple[Array, Array]:
        variance = blur_planes((noisy[..., -3:] / sensing.num_views).mean(-1), 2)
        return wiener.shrink(noisy[..., :-3], variance), noisy[:, ::4, ::4, :0]

    def view_noise(self, noisy: Array, predicted: Array, context: Array, sensing: Sensing) -> Array:
        return noisy - predicted - wiener.signal_in(noisy - predicted)
