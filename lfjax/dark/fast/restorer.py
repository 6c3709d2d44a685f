"""Restoring by aligning the views: the method that `fast`, `best` and `classic` fill in.

Denoising changes nothing but noise:

1. `analysis` turns any grid of views into a few terms, each an image.
2. `measure_noise` finds the sensor's noise.
3. `denoise_terms`, the shared stage, cleans the terms, from which every view is predicted.
4. `view_noise`, the view stage, tells each view's own detail from its noise, which is taken away.

Views that can't be aligned at all go through these steps one by one, as photographs.
Then one curve sets tone and colour. The steps run on a `Runner`, which decides where they are cut.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from lfjax.dark.fast import analysis as analysing
from lfjax.dark.fast.analysis import Analysis, analyse, sheared, synthesise_views
from lfjax.dark.fast.layers import LEAST_VARIANCE
from lfjax.dark.fast.levels import Levels, measure_levels, sample_rows
from lfjax.dark.fast.noise_level import NO_NOISE, NoiseCurve, block_statistics, summary
from lfjax.dark.tone.curve import Curve
from lfjax.dark.tone.network import ToneNetwork
from lfjax.dark.tone.thumbnail import Thumbnail, make_thumbnail
from lfjax.errors import InputError
from lfjax.geometry.views import view_offsets
from lfjax.nn.model import Model
from lfjax.nn.running import Runner

MULTIPLE = 8  # The networks get sizes that are multiples of this, for their downsampling.
SHARED_REACH = 56
STEPS = 8  # how often `denoise` goes through the rows or the views
_MOST_MISMATCH = 1.8  # Aligned views give about 1 in noise, and less with any texture.
_NETWORK_PIXELS = 1_000_000  # of one image: about 600 MB of activations


class Sensing(NamedTuple):
    """What the networks are told of a capture as a whole, in the units of its `Levels`.

    Each is a number, or in a batch of captures [B, 1, 1, 1].
    """

    num_views: Array
    limits: tuple[Array, Array]  # where the sensor clips
    noise: Any  # from `measure_noise`: for `fast`, a `NoiseCurve`


class AlignedRestorer(nn.Module):
    """Subclasses give `denoise_terms` and `view_noise`, and may give `measure_noise`."""

    def setup(self) -> None:
        self.tone = ToneNetwork()

    def __call__(
        self, dark: Float[Array, "S T H W C"], histogram: Array | None = None
    ) -> Float[Array, "S T H W C"]:
        """A whole, upright light field, clean and bright. It has no use for the histogram."""
        levels = measure_levels(sample_rows(dark))
        if self.is_initializing():  # Weights can't be made inside a branch.
            clean = denoise(self.bound(), dark, levels, Runner(), may_separate=False)
        else:
            clean = denoise(
                Model(self.clone(), dict(self.variables["params"])), dark, levels, Runner()
            )
        view = tuple(levels.reference_view())
        return self.tone_curve(make_thumbnail(dark[view], clean[view]))(clean)

    def measure_noise(
        self, statistics: Float[Array, "h w n"], count: Array, limits: tuple[Array, Array]
    ) -> Any:
        return None

    def denoise_terms(
        self, noisy: Float[Array, "B H W 51"], sensing: Sensing
    ) -> tuple[Float[Array, "B H W 48"], Float[Array, "B h w n"]]:
        """The clean terms, and at quarter size any context for `view_noise`."""
        raise NotImplementedError

    def view_noise(
        self,
        noisy: Float[Array, "B H W 3"],
        predicted: Float[Array, "B H W 3"],
        context: Float[Array, "B h w n"],
        sensing: Sensing,
    ) -> Float[Array, "B H W 3"]:
        raise NotImplementedError

    def tone_curve(
        self, thumbnail: Thumbnail, black: Array | None = None, balance: Array | None = None
    ) -> Curve:
        return self.tone(thumbnail, black, balance)

    @nn.nowrap
    def bound(self) -> "Methods":
        return Methods(lambda method, *arguments: getattr(self, method)(*arguments))


class Methods(NamedTuple):
    """A bound module's methods, called as a `Model`'s are."""

    apply: Callable[..., Any]


def check_shape(shape: tuple[int, ...]) -> None:
    height, width = shape[2:4]
    if min(height, width) < 4:
        raise InputError(f"this model needs views of at least 4x4 pixels, not {height}x{width}")


def denoise(model: Any, lf: Any, levels: Levels, runner: Runner, may_separate: bool = True) -> Any:
    """Every view of an upright light field. Those that are left out come back as they are."""
    check_shape(lf.shape)
    analysis = analyse(lf, levels, runner)
    statistics = noise_statistics(analysis, levels, runner)
    sensing = runner.once(sense, model, statistics, levels)
    together = functools.partial(_together, model, analysis, levels, sensing, runner)
    if not may_separate or lf.shape[:2] == (1, 1) or not isinstance(sensing.noise, NoiseCurve):
        return together()
    return runner.either(
        runner.once(_is_unaligned, statistics, sensing),
        lambda: runner.by_views(_alone, [lf, levels.gains], model),
        together,
    )


def _is_unaligned(statistics: Array, sensing: Sensing) -> Array:
    """Whether there is noise, and the other views predict one worse than its own blur does."""
    level, view_detail, between_views = summary(statistics)
    mismatch = jnp.log((between_views + NO_NOISE) / (view_detail + NO_NOISE)).mean()
    return (mismatch > jnp.log(_MOST_MISMATCH)) & (
        sensing.noise.variance(level).mean() > LEAST_VARIANCE
    )


def _alone(view: Array, gain: Array, model: Any) -> Array:
    lf = view[None, None]
    clean = denoise(model, lf, measure_levels(sample_rows(lf)), Runner())[0, 0]
    return jnp.where(gain > 0, clean, view)


def _together(
    model: Any, analysis: Analysis, levels: Levels, sensing: Sensing, runner: Runner
) -> Any:
    views, shear, disparity, basis, terms = analysis
    terms, context = runner.by_rows(
        _shared_stage, [terms], model, sensing,
        pixels=_NETWORK_PIXELS, reach=SHARED_REACH, multiple=MULTIPLE,
    )  # fmt: skip
    pixels = analysing.STRIP_PIXELS // basis.gains.size
    predicted = runner.by_rows(synthesise_views, [disparity], terms, basis, pixels=pixels)
    clean = runner.by_views(
        _view_stage, [views, predicted, basis.gains], model, context, levels, sensing,
        into=predicted if predicted.shape == views.shape else None,
    )  # fmt: skip
    return sheared(clean, view_offsets(*views.shape[:2]), -shear, runner, reuse=True)


def noise_statistics(analysis: Analysis, levels: Levels, runner: Runner) -> Any:
    s, t = runner.once(Levels.reference_view, levels)
    images = [analysis.views[s, t], analysis.terms]
    # A last block that is mostly padding would look like noise of another kind.
    height, width = (n // MULTIPLE * MULTIPLE or n for n in analysis.terms.shape[:2])
    images = [image[:height, :width] for image in images]
    return runner.by_rows(_statistics, images, levels, pixels=50_000, multiple=MULTIPLE)


def sense(model: Any, statistics: Array, levels: Levels) -> Sensing:
    known = (levels.gains > 0).sum(), levels.limits
    return Sensing(*known, model.apply("measure_noise", statistics, *known))


def _padded(image: Float[Array, "H W C"]) -> Array:
    height, width, _ = image.shape
    return jnp.pad(image, ((0, -height % MULTIPLE), (0, -width % MULTIPLE), (0, 0)), "symmetric")


def _statistics(top: Array, view: Array, terms: Array, levels: Levels) -> Array:
    return block_statistics(_padded(levels.normalise(view)), _padded(terms))


def _shared_stage(top: Array, noisy: Array, model: Any, sensing: Sensing) -> tuple[Array, Array]:
    terms, context = model.apply("denoise_terms", _padded(noisy)[None], sensing)
    return terms[0, : noisy.shape[0], : noisy.shape[1]], context[0]


def _view_stage(
    view: Array,
    predicted: Array,
    gain: Array,
    model: Any,
    context: Array,
    levels: Levels,
    sensing: Sensing,
) -> Array:
    height, width, channels = view.shape
    pair = (_padded(image)[None] for image in (levels.normalise(view), predicted))
    noise = model.apply("view_noise", *pair, context[None], sensing)[0, :height, :width]
    noise = noise if channels == 3 else noise.mean(-1)
    clean = view.reshape(height, -1) - (gain > 0) * levels.scale * noise.reshape(height, -1)
    return clean.clip(0, 1).reshape(view.shape)
