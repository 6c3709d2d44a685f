"""Simulated cameras, with the faults of real dark captures.

Light fields are [S, T, H, W, 3] in [0, 1]. Sensor quantities are in 8-bit levels.
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from lfjax.dark.noise import jpeg, random
from lfjax.dark.noise.sensor import Sensor, store
from lfjax.errors import InputError
from lfjax.ops.colour import OPPONENTS

Range = tuple[float, float]
Shape = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Camera:
    """A family of cameras. Each range is drawn from once a light field, evenly in its logarithm.

    Attributes:
        underexposure: how many times too dark white is.
        gamma: of the dark capture against its reference.
        photons: collected at white.
        read_noise: its standard deviation. The other faults are shares of the whole noise.
        black_level: the most by which black is raised; each channel strays a little from it.
        shared_noise: the most noise that all views have in common, which averaging leaves.
        row_noise: the most banding along sensor rows.
        hot_pixels: the largest share of pixels that are stuck bright.
        jpeg_quality: of the stored image.
        jpeg_share, demosaic_share, lenslet_share: how often the capture is a JPEG, has noise
            smeared by demosaicing, and is stored as a lenslet image and not view by view.
        decoded_share: how often it has been through a plenoptic camera's decoder, which smears
            the noise over nearby views and pixels, boosts its colour, and evens it out.
        decoded_underexposure, decoded_gamma, decoded_noise: the ranges of such a capture. Its noise
            is a share of white, and replaces `photons` and `read_noise`.
        decoded_bleed: the most, in pixels, by which such a camera blurs colours in any light.
    """

    underexposure: Range = (5.0, 200.0)
    gamma: Range = (1.0, 1.6)
    photons: Range = (6.0, 3000.0)
    read_noise: Range = (0.3, 2.5)
    black_level: float = 8.0
    shared_noise: float = 0.9
    row_noise: float = 0.5
    hot_pixels: float = 3e-4
    jpeg_quality: Range = (88.0, 100.0)
    jpeg_share: float = 0.65
    demosaic_share: float = 0.75
    lenslet_share: float = 0.7
    decoded_share: float = 0.0
    decoded_underexposure: Range = (5.0, 70.0)
    decoded_gamma: Range = (1.15, 2.0)
    decoded_noise: Range = (0.025, 0.18)
    decoded_bleed: float = 0.0

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if isinstance(value, tuple) and not 0 < value[0] <= value[1]:
                raise InputError(f"{name} must be [low, high] with 0 < low <= high, not {value}")
            most = 1 if name.endswith("_share") or name == "hot_pixels" else 255
            if not isinstance(value, tuple) and not 0 <= value <= most:
                raise InputError(f"{name} must be from 0 to {most}, not {value}")

    def sensor(self, key: Array) -> Sensor:
        draws, is_decoded = jax.random.uniform(key, (11,)), self._is_decoded(key)
        ranges = jnp.where(
            is_decoded,
            np.log([self.decoded_underexposure, self.decoded_gamma, (1, 1), self.decoded_noise]),
            np.log([self.underexposure, self.gamma, self.photons, self.read_noise]),
        )
        under, gamma, photons, read = jnp.exp(ranges[:, 0] + jnp.ptp(ranges, axis=1) * draws[:4])
        peak = 255 / under * (0.98 + 0.04 * draws[4:7])
        # A fifth of cameras subtract their black level, and so clip their noise at zero.
        black = self.black_level * jnp.maximum(1.25 * draws[7] - 0.25, 0) * (0.9 + 0.2 * draws[8:])
        # A decoder's tone curve makes shot noise nearly the same at all levels, like read noise.
        photons = jnp.where(is_decoded, 1 / (read**2 * (0.01 + draws[2] ** 3)), photons)
        read = jnp.where(is_decoded, jnp.maximum(read * 255 / under, self.read_noise[0]), read)
        # More read noise than half of white would leave no picture to restore.
        read = jnp.minimum(read, 127 / under)
        return Sensor(peak, gamma, black, 255 / under / photons, read)

    def __call__(self, lf: Float[Array, "S T H W 3"], key: Array) -> tuple[Array, Sensor]:
        draw, grain = jax.random.split(key)
        return self.capture(lf, draw, grain), self.sensor(draw)

    def well_lit(self, lf: Float[Array, "S T H W 3"], key: Array) -> Array:
        """The scene as the camera of this key would show it without noise."""
        if not self.decoded_bleed:
            return lf
        draw, _ = jax.random.split(key)
        sigma = self.decoded_bleed * jax.random.uniform(jax.random.fold_in(draw, 3), minval=0.45)
        return jax.lax.cond(self._is_decoded(draw), lambda: _bleed(lf, sigma), lambda: lf)

    def capture(self, lf: Float[Array, "S T H W 3"], draw: Array, grain: Array) -> Array:
        """The key `draw` picks the camera, and the key `grain` its noise in this exposure."""
        sensor, keys = self.sensor(draw), jax.random.split(grain, 4)
        draws = jax.random.uniform(jax.random.fold_in(draw, 1), (14,))
        is_jpeg, is_demosaiced, is_lenslet = draws[:3] < np.array(
            [self.jpeg_share, self.demosaic_share, self.lenslet_share]
        )
        is_decoded = self._is_decoded(draw)
        level = jnp.sqrt(sensor.read_noise**2 + 0.3 * sensor.peak[1] * sensor.levels_per_photon)

        signal = sensor.signal(lf)
        shared = self.shared_noise * jnp.maximum(1.25 * draws[3] - 0.25, 0) * level
        shared *= jnp.where(is_decoded, 0.5, 1)  # Decoding itself spreads noise between views.
        shared = shared * _blotches(keys[0], draws[7:10], lf.shape[2:4]) + sensor.black
        image = _pack(signal + shared, is_lenslet)
        signal = _pack(signal, is_lenslet | is_decoded)

        noise = sensor.measure(signal, keys[1]) - signal
        noise += self.row_noise * draws[4] ** 2 * level * random.normal(keys[2], (len(noise[0]), 1))
        hot = _hot_pixels(keys[3], self.hot_pixels * draws[5], noise.shape[1:], is_decoded)
        noise += 30 * level * hot
        noise = jax.lax.cond(is_demosaiced | is_decoded, _demosaic, lambda noise: noise, noise)
        image += jax.lax.cond(
            is_decoded, lambda: _decode(noise, draws[10:], is_lenslet, lf.shape), lambda: noise
        )

        low, high = self.jpeg_quality
        image = jax.lax.optimization_barrier(jnp.round(image).clip(0, 255))
        quality = low + (high - low) * draws[6]
        image = jax.lax.cond(is_jpeg, lambda: jpeg.compress(image, quality), lambda: image)
        return _unpack(store(image), is_lenslet, lf.shape)

    def _is_decoded(self, key: Array) -> Array:
        return jax.random.uniform(jax.random.fold_in(key, 2)) < self.decoded_share


def _decode(
    noise: Float[Array, "3 HS WT"], draws: Float[Array, " 4"], is_lenslet: Array, shape: Shape
) -> Float[Array, "3 SH TW"]:
    """A lenslet image's noise after resampling to a square grid and a colour correction."""
    rows, columns, height, width, _ = shape
    for axis, lens, draw in ((1, rows, draws[0]), (2, columns, draws[1])):
        side = 0.1 + 0.4 * draw
        before, after = (jnp.roll(noise, shift, axis) for shift in (lens, -lens))
        noise = (noise + side * (before + after)) * jax.lax.rsqrt(1 + 2 * side**2)
        noise = jax.lax.optimization_barrier(noise)
    grey = (noise[0] + noise[1] + noise[2]) / 3
    balance = 1 + 0.3 * draws[2] * np.array([0.3, -0.5, 1], np.float32)[:, None, None]
    noise = jax.lax.optimization_barrier(balance * (grey + (1 + draws[3]) * (noise - grey)))
    views = noise.reshape(3, height, rows, width, columns)
    return jax.lax.cond(
        is_lenslet, lambda: noise, lambda: views.transpose(0, 2, 1, 4, 3).reshape(noise.shape)
    )


def _bleed(lf: Float[Array, "S T H W 3"], sigma: Array) -> Array:
    def gaussian(length: int) -> Array:
        places = jnp.arange(length)
        return jax.nn.softmax(-0.5 * ((places[:, None] - places) / sigma) ** 2)

    down, across = (gaussian(length) for length in lf.shape[2:4])
    planes = jax.lax.optimization_barrier(jnp.moveaxis(lf @ OPPONENTS[1:].T, -1, 2))
    change = jax.lax.optimization_barrier(down @ planes @ across.T - planes)
    return (lf + jnp.moveaxis(change, 2, -1) @ OPPONENTS[1:]).clip(0, 1)


def _hot_pixels(key: Array, share: Array, size: Shape, is_decoded: Array) -> Float[Array, "H W"]:
    """From 0 to 1. A single pixel demosaics to a colour, and decoders leave white spots too."""
    height, width = size

    def spots(key: Array, size: Shape, share: Array) -> Array:
        hot = random.uniform(key, size) / (share + 1e-12)
        return jax.lax.optimization_barrier(jnp.where(hot < 1, hot, 0))

    half = -(-height // 2), -(-width // 2)
    blocks = spots(jax.random.fold_in(key, 1), half, 2 * share * is_decoded) ** 2 / 2
    return spots(key, size, share) + blocks.repeat(2, 0).repeat(2, 1)[:height, :width]


def _blotches(key: Array, draws: Float[Array, " 3"], size: Shape) -> Float[Array, "H W 3"]:
    """Noise of unit size in red against blue and less in grey, blurred by 0.3 to 1.4 pixels."""
    taps = jnp.exp(-0.5 * (np.arange(-3, 4) / (0.3 + 1.1 * draws[0])) ** 2)
    taps /= jnp.linalg.norm(taps)
    planes = random.normal(key, (3, *(n + len(taps) - 1 for n in size)))
    for axis, length in enumerate(size, 1):
        moved = [jax.lax.slice_in_dim(planes, i, i + length, axis=axis) for i in range(len(taps))]
        planes = jax.lax.optimization_barrier(jnp.tensordot(taps, jnp.stack(moved), 1))
    weights = jnp.stack([0.2 + 0.7 * draws[1], 1, 0.5 + 0.5 * draws[2]])
    return jax.lax.optimization_barrier(jnp.moveaxis(planes, 0, -1) * weights @ OPPONENTS)


def _demosaic(planes: Float[Array, "3 H W"]) -> Float[Array, "3 H W"]:
    """Keep each colour at its Bayer sites, and interpolate it between them."""
    _, height, width = planes.shape
    colour = np.arange(height)[:, None] % 2 + jnp.arange(width) % 2
    kept = jnp.where(colour == np.arange(3)[:, None, None], planes, 0)
    padded = jax.lax.optimization_barrier(jnp.pad(kept, ((0, 0), (1, 1), (1, 1))))

    def around(*places: tuple[int, int]) -> Array:
        return jnp.asarray(sum(padded[:, y : y + height, x : x + width] for y, x in places))

    sides, corners = around((0, 1), (1, 0), (1, 2), (2, 1)), around((0, 0), (0, 2), (2, 0), (2, 2))
    green = np.array([0, 1, 0], np.float32)[:, None, None]
    return around((1, 1)) + sides * (0.5 - 0.25 * green) + corners * 0.25 * (1 - green)


_LENSLET, _MOSAIC = (4, 2, 0, 3, 1), (4, 0, 2, 1, 3)


def _pack(lf: Float[Array, "S T H W 3"], is_lenslet: Array) -> Float[Array, "3 SH TW"]:
    def pack(order: tuple[int, ...]) -> Array:
        return lf.transpose(order).reshape(3, lf.shape[0] * lf.shape[2], -1)

    return jax.lax.cond(is_lenslet, lambda: pack(_LENSLET), lambda: pack(_MOSAIC))


def _unpack(image: Array, is_lenslet: Array, shape: Shape) -> Float[Array, "S T H W 3"]:
    def unpack(order: tuple[int, ...]) -> Array:
        return image.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))

    return jax.lax.cond(is_lenslet, lambda: unpack(_LENSLET), lambda: unpack(_MOSAIC))
