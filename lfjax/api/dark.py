"""`lfjax.denoise`, `lfjax.restore` and `lfjax.tone_curve`."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from lfjax import models
from lfjax.api.paper_passes import restore_by_passes
from lfjax.api.parallax import find_orientation
from lfjax.api.strips import Progress, StripRunner
from lfjax.dark import paper
from lfjax.dark.fast import restorer
from lfjax.dark.fast.levels import Levels, measure_levels, sample_rows
from lfjax.dark.noise import histogram
from lfjax.dark.tone.curve import Curve
from lfjax.dark.tone.thumbnail import Thumbnail, make_thumbnail
from lfjax.errors import InputError
from lfjax.io import as_light_field

AnyModel = str | Path | models.Model
WhiteBalance = Literal["auto"] | Sequence[float] | None

_DISPLAY_GAMMA = 2.2
_MOST_STOPS = 10
_MOST_BALANCE = 20


@dataclasses.dataclass(frozen=True)
class Findings:
    """What was found in a capture. Levels are shares of its white.

    Attributes:
        noise: the root mean square of what denoising took from the central view.
        left_out: the (row, column) of each dead or blown view.
        black_level: what was subtracted, as a mean over the colours. None after `denoise`.
        stops: how often the middle tones were doubled. None after `denoise`.
    """

    noise: float
    left_out: tuple[tuple[int, int], ...]
    black_level: float | None = None
    stops: float | None = None

    def describe(self, white: float = 255) -> str:
        """In one line, with levels on a scale that ends at `white`."""
        parts = [f"noise {self.noise * white:.3g} of {white:g}"]
        if self.black_level is not None:
            parts.append(f"black level {self.black_level * white:.4g}")
        if self.stops is not None:
            parts.append(f"{self.stops:+.1f} stops")
        places = ", ".join(f"({row}, {column})" for row, column in self.left_out)
        many = f"{len(self.left_out)} dead or blown views left out"
        few = f"dead or blown, and left out: view{'s' * (len(self.left_out) > 1)} {places}"
        return ", ".join(
            [*parts, many if len(self.left_out) > 4 else few if places else "no view left out"]
        )


def denoise(
    lf: ArrayLike,
    *,
    model: AnyModel = "fast",
    return_findings: bool = False,
    progress: Progress | None = None,
) -> Any:
    """A light field without its noise, as float32 of the same shape. Tone and colour stay.

    Args:
        lf: [S, T, H, W, C], colour or grey. One photograph is [1, 1, H, W, C].
        model: "fast", "best", "classic", a model file, or a loaded model.
        return_findings: whether to return (light field, `Findings`).
        progress: called with (done, total).
    """
    loaded, runner = load_in_two_steps(model, "only denoise"), StripRunner(progress, restorer.STEPS)
    clean, _, findings = _denoise(loaded, as_light_field(lf), runner)
    runner.finish()
    return (clean, findings) if return_findings else clean


def restore(
    lf: ArrayLike,
    *,
    model: AnyModel = "fast",
    exposure: float = 0.0,
    black_level: float | None = None,
    white_balance: WhiteBalance = None,
    curve: Curve | None = None,
    return_findings: bool = False,
    progress: Progress | None = None,
) -> Any:
    """A bright, clean light field from a dark one, as float32 of the same shape.

    Args:
        lf: [S, T, H, W, C], colour or grey. One photograph is [1, 1, H, W, C].
        model: "fast", "best", "paper", "classic", a model file, or a loaded model.
        exposure: how many stops brighter than natural the result is.
        black_level: the value of black, as a share of white, in place of the one that is found.
        white_balance: "auto", or gains for red, green and blue. By default there are none.
        curve: from `tone_curve`, in place of this light field's own.
        return_findings: whether to return (light field, `Findings`).
        progress: called with (done, total).
    """
    check_options(exposure, black_level, white_balance)
    loaded, brightness = models.load(model, job="dark"), 2 ** (exposure / _DISPLAY_GAMMA)
    is_adjusted = black_level is not None or white_balance is not None
    if is_adjusted and curve is not None:
        raise InputError("a curve has its black level and white balance: give those to tone_curve")
    if is_adjusted or curve is not None or return_findings:
        load_in_two_steps(
            loaded, "take a black level, a white balance or a curve, or give findings"
        )
    dark = as_light_field(lf)
    if isinstance(loaded.network, paper.Network):
        return restore_by_passes(loaded, dark, brightness, progress)
    if not has_two_steps(loaded):
        return StripRunner().once(_restore_whole, loaded, dark, brightness).copy()

    runner = StripRunner(progress, restorer.STEPS + 1)
    clean, thumbnail, findings = _denoise(loaded, dark, runner)
    if curve is None:
        curve = _curve(loaded, thumbnail, black_level, white_balance)
    bright = runner.by_views(_toned, [clean], curve, brightness, into=clean)
    runner.finish()
    if not return_findings:
        return bright
    stops = float(runner.once(_stops, thumbnail.colour, curve, brightness))
    return bright, dataclasses.replace(findings, black_level=float(curve.black.mean()), stops=stops)


def tone_curve(
    fields: Iterable[ArrayLike],
    *,
    model: AnyModel = "fast",
    black_level: float | None = None,
    white_balance: WhiteBalance = None,
) -> Curve:
    """One curve for several light fields, such as a video's frames, to give to `restore`.

    They are taken one at a time, so `fields` may be a generator. The options are `restore`'s.
    """
    check_options(0, black_level, white_balance)
    loaded = load_in_two_steps(model, "give several inputs one tone")
    thumbnails = [_denoise(loaded, as_light_field(lf), StripRunner())[1] for lf in fields]
    if not thumbnails:
        raise InputError("there is no light field to find a curve for")
    # An odd step, which no picture's width is likely to share.
    step = len(thumbnails) // 4 | 1
    joined = jax.tree.map(lambda *parts: np.concatenate(parts)[::step], *thumbnails)
    return _curve(loaded, joined, black_level, white_balance)


def has_two_steps(model: models.Model) -> bool:
    return isinstance(model.network, restorer.AlignedRestorer)


def load_in_two_steps(model: AnyModel, purpose: str) -> models.Model:
    loaded = models.load(model, job="dark")
    if not has_two_steps(loaded):
        raise InputError(
            f"a {models.architecture_of(loaded.network)} model denoises and brightens in one step, "
            f"so it can't {purpose}: use fast or best"
        )
    return loaded


def check_options(exposure: float, black_level: float | None, white_balance: WhiteBalance) -> None:
    if not abs(exposure) <= _MOST_STOPS:
        raise InputError(f"exposure must be from -{_MOST_STOPS} to {_MOST_STOPS}, not {exposure}")
    if black_level is not None and not 0 <= black_level < 1:
        raise InputError(
            f"black_level must be a share of white, from 0 to under 1, not {black_level}"
        )
    if white_balance is None or (isinstance(white_balance, str) and white_balance == "auto"):
        return
    gains = np.asarray(white_balance)
    is_three = gains.shape == (3,) and gains.dtype.kind in "fiu"
    if not (is_three and 0 < gains.max() <= _MOST_BALANCE * gains.min() < np.inf):
        raise InputError(
            "the white balance must be auto, or gains for red, green and blue that are above 0 and "
            f"within {_MOST_BALANCE} times each other, not {white_balance!r}"
        )


def _denoise(
    model: models.Model, lf: np.ndarray, runner: StripRunner
) -> tuple[np.ndarray, Thumbnail, Findings]:
    restorer.check_shape(lf.shape)
    levels = runner.once(measure_levels, sample_rows(lf))
    orientation = find_orientation(lf, levels.gains > 0)
    upright = levels._replace(
        gains=orientation.apply(levels.gains[..., None, None, None])[..., 0, 0, 0]
    )
    clean = restorer.denoise(model, orientation.apply(lf), upright, runner)
    clean = np.ascontiguousarray(orientation.undo(clean))

    view = tuple(runner.once(Levels.reference_view, levels))
    thumbnail = runner.once(make_thumbnail, lf[view], clean[view])
    left_out = tuple((int(s), int(t)) for s, t in np.argwhere(levels.gains == 0))
    return clean, thumbnail, Findings(float(np.sqrt(np.mean(thumbnail.noise**2))), left_out)


def _curve(
    model: models.Model, thumbnail: Thumbnail, black_level: float | None, balance: WhiteBalance
) -> Curve:
    def choose(gains: np.ndarray | None) -> Curve:
        return StripRunner().once(_tone_curve, model, thumbnail, black_level, gains)

    if balance is None:
        return choose(None)
    if isinstance(balance, str):
        gains = StripRunner().once(Thumbnail.grey_world_gains, thumbnail, choose(None).black)
    else:
        gains = np.asarray(balance, np.float32)
    # With no gain under 1, what the sensor clipped stays white.
    return choose(gains / gains.min())


def _tone_curve(model: models.Model, *arguments: Any) -> Curve:
    return model.apply("tone_curve", *arguments)


def _toned(view: jax.Array, curve: Curve, brightness: jax.Array) -> jax.Array:
    return (brightness * curve(view)).clip(0, 1)


def _stops(colour: jax.Array, curve: Curve, brightness: jax.Array) -> jax.Array:
    """Of the result's middle tones, so that neither a lamp nor a black background counts."""
    before = (colour - curve.black).clip(0).mean(-1) + 1e-9
    after = _toned(colour, curve, brightness).mean(-1) + 1e-9
    return jnp.average(jnp.log2(after / before), weights=after * (1 - after).clip(1e-9))


def _restore_whole(model: models.Model, dark: jax.Array, brightness: float) -> jax.Array:
    """Any other architecture, by the method that evaluation calls."""
    colour = jnp.broadcast_to(dark, (*dark.shape[:-1], 3))
    bright = model.apply("__call__", colour, histogram(colour[..., 1]))
    bright = (brightness * bright).clip(0, 1)
    return bright if dark.shape[-1] == 3 else bright.mean(-1, keepdims=True)
