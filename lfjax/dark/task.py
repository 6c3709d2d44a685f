"""How a restorer is trained: darken a clean patch, or take a photographed pair, and compare.

A network provides `practise(example, keys) -> (result, truth)` on a few views for training, and
`__call__(dark, histogram)` on a whole light field. An `AlignedRestorer` needs only its own steps.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from lfjax.dark import losses
from lfjax.dark.example import Example, encode_gamma
from lfjax.dark.fast.restorer import AlignedRestorer
from lfjax.dark.fast.training import restore_as_exposed, training_pair
from lfjax.dark.noise import Camera, Sensor, gaussian_noise, paper_noise
from lfjax.dark.noise.lamp import with_lamp
from lfjax.dark.noise.sensor import store
from lfjax.dark.tone import training as tone_training
from lfjax.dark.tone.thumbnail import Thumbnail
from lfjax.errors import InputError
from lfjax.geometry.views import centre_view
from lfjax.nn.batching import each
from lfjax.nn.model import Model

Batch = dict[str, Array]

_WEIGHTS = ("l1", "dft", "vgg", "psnr", "ssim")
_SHARES = ("camera_share", "plain_share", "gaussian_share", "clean_share")


@dataclasses.dataclass(frozen=True)
class Task:
    """Attributes:
    camera_share: the share of clean patches darkened by `camera`.
    plain_share: the share darkened by its sensor alone, with shot and read noise.
    gaussian_share: the share that get white noise of `gaussian_sigma` levels, and stay bright.
    clean_share: the share that stay as they are. Those in no share get the paper's noise.
    lamp_share: the share of all these that have a lamp in them.
    l1, dft, vgg: the weights of the paper's loss terms.
    psnr: the weight of each sample's log squared error, which values easy and hard samples alike.
    ssim: the weight of 1 - SSIM, which values the faint errors in smooth and dim places.
    noise_level: the weight of the error in the noise that a model measures.
    tone: the weight of the tone curve's error. At 0 the model gets no curve of its own.
    follow_amplifier: for the paper's network on simulated scenes. See `_as_amplified`.
    """

    camera_share: float = 0.0
    camera: Camera = dataclasses.field(default_factory=Camera)
    plain_share: float = 0.0
    gaussian_share: float = 0.0
    gaussian_sigma: tuple[float, float] = (4.0, 60.0)
    clean_share: float = 0.0
    lamp_share: float = 0.0
    l1: float = 1.0
    dft: float = 0.2
    vgg: float = 0.2
    psnr: float = 0.0
    ssim: float = 0.0
    noise_level: float = 0.0
    tone: float = 0.0
    follow_amplifier: bool = False

    def __post_init__(self) -> None:
        for name in (*_SHARES, "lamp_share"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")
        if sum(getattr(self, name) for name in _SHARES) > 1 + 1e-6:
            raise InputError(f"{', '.join(_SHARES)} add up to more than 1")
        if not 0 < self.gaussian_sigma[0] <= self.gaussian_sigma[1]:
            raise InputError("gaussian_sigma must be [low, high] with 0 < low <= high")
        for name in (*_WEIGHTS, "noise_level", "tone"):
            if getattr(self, name) < 0:
                raise InputError(f"{name} must not be negative")
        if not (self._learns_pixels or self.noise_level or self.tone):
            raise InputError(f"{', '.join(_WEIGHTS)} are all 0, which leaves nothing to learn")

    @property
    def _learns_pixels(self) -> bool:
        return any(getattr(self, name) for name in _WEIGHTS)

    @property
    def constants_needed(self) -> tuple[str, ...]:
        return ("vgg",) if self.vgg else ()

    def init(self, network: Any, key: Array, batch: Batch) -> Any:
        keys = jax.random.split(key, len(batch["clean"]))

        def everything(network: Any) -> None:
            # Layers that this task does not train are made too, so that they stay in the model.
            _training_pair(network, each(self._example)(batch, keys), keys)
            if self.tone:
                cells = _thumbnails(network, batch)["clean_thumbnail"][0]
                network.tone_curve(Thumbnail(cells, cells[:, 0]))

        return network.init(key, method=everything)["params"]

    def loss(
        self, network: Any, params: Any, batch: Batch, keys: Array, constants: dict[str, Any]
    ) -> tuple[Array, dict[str, Array]]:
        total = jnp.float32(0)
        terms: dict[str, Array] = {}
        if self._learns_pixels or self.noise_level:
            total, terms = self._patch_loss(network, params, batch, keys, constants)
        if self.tone:
            curve_of = functools.partial(Model(network, params).apply, "tone_curve")
            terms["tone"] = tone_training.loss(curve_of, _thumbnails(network, batch), keys)
            total += self.tone * terms["tone"]
        return total, terms

    def _patch_loss(
        self, network: Any, params: Any, batch: Batch, keys: Array, constants: dict[str, Any]
    ) -> tuple[Array, dict[str, Array]]:
        noise_keys, view_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
        example = each(self._example)(batch, noise_keys)
        exposure_error = jnp.float32(0)
        if self.follow_amplifier:
            example, exposure_error = _as_amplified(network, params, example)
            params = params | {"amplification": jax.lax.stop_gradient(params["amplification"])}
        result, truth, noise_error = network.apply(
            {"params": params}, example, view_keys, method=_training_pair
        )
        measuring = {"noise_level": noise_error} if self.noise_level else {}
        if not self._learns_pixels:
            return self.noise_level * noise_error, measuring
        psnr = -10 * jnp.log10(jnp.square(result - truth).mean((1, 2, 3, 4)) + 1e-5).mean()
        terms = {"l1": losses.l1(result, truth), **measuring}
        if self.dft:
            terms["dft"] = losses.dft_amplitude(result, truth)
        if self.vgg:
            terms["vgg"] = losses.perceptual(constants["vgg"], result, truth)
        if self.ssim:
            # It costs more than the other terms, and a sample's views are much alike.
            terms["ssim"] = losses.dissimilarity(result[:, 0], truth[:, 0])
        total = sum(getattr(self, name) * term for name, term in terms.items())
        # The floor on the error above caps the PSNR at 50 dB, so the loss stays positive.
        return total + exposure_error + self.psnr * (50 - psnr), {**terms, "psnr": psnr}

    def predict(self, network: Any, params: Any, scene: Batch, key: Array) -> Batch:
        example = self._example(scene, key)
        if (
            isinstance(network, AlignedRestorer)
            and "clean_thumbnail" not in scene
            and "tone" in params
        ):
            result = Model(network, params).apply("__call__", example.dark)
        elif isinstance(network, AlignedRestorer):
            result = restore_as_exposed(Model(network, params), example)
        else:
            result = network.apply({"params": params}, example.dark, example.histogram)
        shown = centre_view(example.dark) * example.clean.mean() / (example.dark.mean() + 1e-6)
        return {"input": shown.clip(0, 1), "result": result, "truth": example.clean.clip(0, 1)}

    def _example(self, sample: Batch, key: Array) -> Example:
        if "dark" not in sample:
            return self._simulated(sample, key)
        photographed = functools.partial(
            _photographed, sample["dark"], sample["clean"], sample["histogram"]
        )
        if "paired" not in sample:
            return photographed()
        return jax.lax.cond(sample["paired"], photographed, lambda: self._simulated(sample, key))

    def _simulated(self, sample: Batch, key: Array) -> Example:
        choice, noise, counts = jax.random.split(key, 3)
        lamp, draw = (jax.random.fold_in(choice, index) for index in (1, 2))
        # The paper's noise comes last, and takes what the others leave.
        shares = np.array([getattr(self, name) for name in _SHARES])
        shares = np.append(shares, max(round(1 - shares.sum(), 6), 0))
        kinds = np.flatnonzero(shares)
        index = (jax.random.uniform(choice) >= np.cumsum(shares[kinds])[:-1]).sum()

        truth = sample["clean"]
        if self.camera_share:
            truth = jax.lax.cond(index == 0, self.camera.well_lit, lambda lf, _: lf, truth, noise)
        if self.lamp_share:
            has_lamp = jax.random.uniform(jax.random.fold_in(choice, 3)) < self.lamp_share
            truth = jax.lax.cond(has_lamp, with_lamp, lambda lf, _: lf, truth, lamp)

        def plain(lf: Array, key: Array) -> tuple[Array, Sensor]:
            sensor = dataclasses.replace(self.camera, decoded_share=0).sensor(draw)
            return store(sensor.measure(sensor.signal(lf), key) + sensor.black), sensor

        low, high = np.log(self.gaussian_sigma)
        sigma = jnp.exp(jax.random.uniform(draw, minval=low, maxval=high))
        ways: list[Callable[..., tuple[Array, Sensor]]] = [
            self.camera,
            plain,
            functools.partial(gaussian_noise, sigma=sigma),
            functools.partial(gaussian_noise, sigma=jnp.float32(0)),
            paper_noise,
        ]
        dark, sensor = jax.lax.switch(index, [ways[kind] for kind in kinds], truth, noise)
        histogram = sensor.histogram(sample["clean_histogram"], counts)
        black, white = sensor.black / 255, (sensor.black + sensor.peak) / 255
        # A camera demosaics and compresses its noise, after which its size is not known.
        read_noise = jnp.where((index == 0) & (self.camera_share > 0), 0, sensor.read_noise / 255)
        return Example(
            dark, truth, histogram, black, white, sensor.gamma, read_noise, jnp.bool(False)
        )


def _training_pair(network: Any, example: Example, keys: Array) -> tuple[Array, Array, Array]:
    """The result and the truth on a few views, and the error of any noise that was measured."""
    if isinstance(network, AlignedRestorer):
        return training_pair(network, example, keys)
    return *network.practise(example, keys), jnp.float32(0)


def _thumbnails(network: Any, batch: Batch) -> Batch:
    if not isinstance(network, AlignedRestorer):
        raise InputError("task.tone needs a model with a tone curve, such as dark.fast")
    if "clean_thumbnail" not in batch:
        raise InputError("task.tone needs data.thumbnail, such as 1024")
    return {key: x for key, x in batch.items() if key.endswith("_thumbnail") or key == "paired"}


def _as_amplified(network: Any, params: Any, example: Example) -> tuple[Example, Array]:
    """The example with its reference exposed as the amplifier sees fit, and that exposure's error.

    A patch can't tell how its scene was exposed. A network that is asked for the reference's own
    tones guesses them from what it sees nearby, and so flattens the light across the picture.
    """
    if "amplification" not in params:
        raise InputError("task.follow_amplifier needs dark.paper with its amplifier")
    gain = network.apply({"params": params}, example.histogram, method="gain")
    # The paper's simulation is the one that has a gamma of 1.5 or more, and looks unlike a camera.
    curve = jnp.where(example.gamma >= 1.5, 1.75, 1.0)

    @jax.vmap
    def expose(example: Example, gain: Array, curve: Array) -> Array:
        dark = example.black + (example.white - example.black) * example.clean**example.gamma
        return encode_gamma(gain * dark, curve)

    centre = example._replace(clean=centre_view(example.clean))
    exposed = expose(centre, gain, curve)
    # Highlights that clip are lost, whereas a dim picture can be brightened.
    error = losses.l1(exposed, centre.clean) + 3 * nn.relu(exposed - 1).mean()
    return example._replace(clean=expose(example, jax.lax.stop_gradient(gain), curve)), error


def _photographed(dark: Array, clean: Array, histogram: Array) -> Example:
    """A pair, with the curve from clean to dark that fits it best, by least squares."""
    x, y = (lf.mean((0, 1)).reshape(-1, 3) for lf in (clean, dark))
    gammas = np.linspace(1, 2.2, 7, dtype=np.float32)
    curves = x ** gammas[:, None, None]
    means = curves.mean(1)
    deviations = curves - means[:, None]
    # A flat patch says nothing of the slope, so it leans toward a line through zero.
    through_zero = y.mean() / (means.mean(1, keepdims=True) + 1e-3)
    slopes = ((deviations * y).mean(1) + 1e-4 * through_zero) / (deviations.var(1) + 1e-4)
    slopes = jnp.maximum(slopes, 1e-4)
    best = jnp.argmin((y - slopes[:, None] * deviations).var(1).sum(1))
    black = y.mean(0) - slopes[best] * means[best]
    curve = black, black + slopes[best], jnp.asarray(gammas)[best]
    return Example(dark, clean, histogram, *curve, jnp.float32(0), jnp.bool(True))
