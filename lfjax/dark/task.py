"""How a restorer is trained: darken a clean patch, or take a photographed pair, and compare.

A network provides `practise(example, keys) -> (result, truth)` on a few views for training, and
`__call__(dark, histogram)` on a whole light field.
"""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from lfjax.dark import losses
from lfjax.dark.aligned import AlignedRestorer
from lfjax.dark.example import Example
from lfjax.dark.exposure import tone
from lfjax.dark.noise import Camera, Sensor, paper_noise
from lfjax.dark.practice import restore_as_exposed
from lfjax.errors import InputError
from lfjax.geometry.views import centre_view
from lfjax.nn.batching import each
from lfjax.nn.model import Model

Batch = dict[str, Array]

_WEIGHTS = ("l1", "dft", "vgg", "psnr", "ssim")


@dataclasses.dataclass(frozen=True)
class Task:
    """Attributes:
    camera_share: the share of clean patches darkened by `camera`; the rest get the paper's noise.
    l1, dft, vgg: the weights of the paper's loss terms.
    psnr: the weight of each sample's log squared error, which values easy and hard samples alike.
    ssim: the weight of 1 - SSIM, which values the faint errors in smooth and dim places.
    follow_amplifier: for the paper's network on simulated scenes. See `_as_amplified`.
    """

    camera_share: float = 0.0
    camera: Camera = dataclasses.field(default_factory=Camera)
    l1: float = 1.0
    dft: float = 0.2
    vgg: float = 0.2
    psnr: float = 0.0
    ssim: float = 0.0
    follow_amplifier: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.camera_share <= 1:
            raise InputError(f"camera_share must be from 0 to 1, not {self.camera_share}")
        for name in _WEIGHTS:
            if getattr(self, name) < 0:
                raise InputError(f"{name} must not be negative")
        if not any(getattr(self, name) for name in _WEIGHTS):
            raise InputError(f"{', '.join(_WEIGHTS)} are all 0, which leaves nothing to learn")

    @property
    def constants_needed(self) -> tuple[str, ...]:
        return ("vgg",) if self.vgg else ()

    def init(self, network: Any, key: Array, batch: Batch) -> Any:
        keys = jax.random.split(key, len(batch["clean"]))
        example = each(self._example)(batch, keys)
        return network.init(key, example, keys, method="practise")["params"]

    def loss(
        self, network: Any, params: Any, batch: Batch, keys: Array, constants: dict[str, Any]
    ) -> tuple[Array, dict[str, Array]]:
        noise_keys, view_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
        example = each(self._example)(batch, noise_keys)
        exposure_error = jnp.float32(0)
        if self.follow_amplifier:
            example, exposure_error = _as_amplified(network, params, example)
            params = params | {"amplification": jax.lax.stop_gradient(params["amplification"])}
        result, truth = network.apply({"params": params}, example, view_keys, method="practise")
        psnr = -10 * jnp.log10(jnp.square(result - truth).mean((1, 2, 3, 4)) + 1e-5).mean()
        terms = {"l1": losses.l1(result, truth)}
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
        if isinstance(network, AlignedRestorer):
            result = restore_as_exposed(Model(network, params), example)
        else:
            result = network.apply({"params": params}, example.dark, example.histogram)
        shown = centre_view(example.dark) * example.clean.mean() / (example.dark.mean() + 1e-6)
        return {"input": shown.clip(0, 1), "result": result, "truth": example.clean}

    def _example(self, sample: Batch, key: Array) -> Example:
        clean = sample["clean"]
        if "dark" in sample:
            return _photographed(sample["dark"], clean, sample["histogram"])
        choice, noise, counts = jax.random.split(key, 3)

        def by_camera() -> tuple[Array, Array, Sensor]:
            seen = self.camera.well_lit(clean, noise)
            return seen, *self.camera(seen, noise)

        def by_paper() -> tuple[Array, Array, Sensor]:
            return clean, *paper_noise(clean, noise)

        if self.camera_share in (0, 1):
            truth, dark, sensor = by_camera() if self.camera_share else by_paper()
        else:
            is_camera = jax.random.uniform(choice) < self.camera_share
            truth, dark, sensor = jax.lax.cond(is_camera, by_camera, by_paper)
        histogram = sensor.histogram(sample["clean_histogram"], counts)
        black, white = sensor.black / 255, (sensor.black + sensor.peak) / 255
        return Example(dark, truth, histogram, black, white, sensor.gamma)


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
        return tone(gain * dark, curve)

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
    return Example(dark, clean, histogram, black, black + slopes[best], jnp.asarray(gammas)[best])
