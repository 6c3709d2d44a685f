"""How the curve is learned: from photographed pairs, and from well-lit scenes on simulated sensors.

All of it works on thumbnails, whose cells are in random order. So the first few cells can stand for
a lamp, a window or a lone thing on black.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from lfjax.dark.noise import random
from lfjax.dark.tone.curve import Curve
from lfjax.dark.tone.thumbnail import Thumbnail
from lfjax.ops.fitting import ridge_fit

# For each kind of sensor: its share, then the least and the most of its gamma, of its white, of
# its photons at white, and of its read noise as a share of white. Each kind's gammas are narrow, so
# that the curve follows from the kind of data, and a scene keeps its own contrast.
_SENSORS = {
    "well exposed": (0.2, (1, 1), (1, 1), (30, 1e6), (1e-4, 0.1)),
    "underexposed": (0.25, (1, 1.15), (0.008, 0.5), (50, 5e4), (0.002, 0.1)),
    "rendered": (0.07, (1, 1.1), (0.02, 0.5), (1e5, 1e7), (1e-4, 0.003)),
    "linear": (0.1, (1.7, 1.9), (0.003, 0.3), (10, 3000), (0.002, 0.05)),
    "decoded": (0.2, (1.25, 1.55), (0.04, 0.2), (1e3, 1e5), (0.025, 0.1)),
    "the paper's": (0.18, (1.7, 1.8), (0.009, 0.035), (1, 1), (1, 1)),
}
_SCORED = np.s_[::4]  # Fewer cells tell the error than choose the curve.
_REMOVED = 0.8  # of a real pair's measured noise, which holds some misfit too, by denoising
_SHARES = np.array([row[0] for row in _SENSORS.values()])
_RANGES = np.log([row[1:] for row in _SENSORS.values()]).astype(np.float32)
_WELL_EXPOSED, _DECODED, _PAPER = (
    list(_SENSORS).index(kind) for kind in ("well exposed", "decoded", "the paper's")
)


class _Draws:
    """Random numbers, each call's from a key of its own."""

    def __init__(self, key: Array) -> None:
        self._key = key
        self._numbers = iter(jax.random.uniform(self.key(), (40,)))

    def key(self) -> Array:
        self._key, key = jax.random.split(self._key)
        return key

    def between(self, low: Array | float, high: Array | float) -> Array:
        return low + (high - low) * next(self._numbers)

    def log_between(self, low: float, high: float) -> Array:
        return jnp.exp(self.between(np.log(low), np.log(high)))

    def chance(self, probability: Array | float) -> Array:
        return next(self._numbers) < probability


def loss(curve_of: Callable[[Thumbnail], Curve], batch: dict[str, Array], keys: Array) -> Array:
    """The curve's error on each capture, and on the same with what should make no difference."""
    others = jnp.roll(batch["clean_thumbnail"], 1, 0)
    return jax.vmap(functools.partial(_loss, curve_of))(batch, others, keys).mean()


def _loss(
    curve_of: Callable[[Thumbnail], Curve], sample: dict[str, Array], other: Array, key: Array
) -> Array:
    keys = jax.random.split(key, 3)
    capture, truth, is_dark = simulate(sample["clean_thumbnail"], other, keys[0])
    is_real = jnp.asarray(sample.get("paired", "dark_thumbnail" in sample))
    if "dark_thumbnail" in sample:
        # Another exposure of the same scene.
        gain = jnp.exp(0.25 * jax.random.normal(keys[1]))
        dark = (gain * sample["dark_thumbnail"]).clip(0, 1)
        real = (
            Thumbnail(dark, _REMOVED * gain * sample["noise_thumbnail"]),
            sample["clean_thumbnail"],
            True,
        )
        capture, truth, is_dark = jax.tree.map(
            lambda *both: jnp.where(is_real, *both),
            real,
            (capture, truth, is_dark),
        )
    disturbed, counts = disturb(capture, is_dark, is_real, keys[2])
    both = jax.tree.map(lambda *x: jnp.stack(x), capture, disturbed)
    results = jax.vmap(lambda thumbnail: curve_of(thumbnail)(thumbnail.colour[_SCORED]))(both)
    truth, counts = truth[_SCORED], counts[_SCORED]
    counts = jnp.stack([jnp.ones_like(counts), counts])[..., None]
    errors = jax.vmap(_error, (0, None, 0))(results, truth, counts)
    return errors.mean() + 0.5 * _rms(results[1] - results[0], counts[1])


def _rms(error: Array, counts: Array) -> Array:
    return jnp.sqrt(jnp.square(counts * error).mean() / counts.mean() + 1e-6)


def _error(result: Float[Array, "N 3"], truth: Array, counts: Float[Array, "N 1"]) -> Array:
    """Brightness is a guess, so it counts less than tone. Tones that are lost count most."""
    level = ((counts * truth).mean() + 0.01) / ((counts * result).mean() + 0.01)

    def lost(x: Array, y: Array) -> Array:
        """What no cubic can bring back."""
        x = 2 * x - 1
        terms = counts * jnp.stack([jnp.ones_like(x), x, x**2, x**3], 1)
        fit = ridge_fit(*jax.lax.stop_gradient((terms, counts * y[:, None])), 1e-6)
        return (terms @ fit)[:, 0] - y

    unmatched = jax.vmap(lost, 1, 1)(result, truth)
    return (
        0.35 * _rms(result - truth, counts)
        + _rms(level * result - truth, counts)
        + 4 * _rms(unmatched, counts)
    )


def simulate(
    clean: Float[Array, "N 3"], other: Float[Array, "N 3"], key: Array
) -> tuple[Thumbnail, Array, Array]:
    """A capture of the scene after denoising, what it should become, and whether it is dark."""
    draw = _Draws(key)
    truth = _varied(clean, other, draw)
    kind = jax.random.choice(draw.key(), len(_SHARES), p=_SHARES)
    gamma, white, photons, read = (jnp.exp(draw.between(*r)) for r in jnp.asarray(_RANGES)[kind])
    is_paper = kind == _PAPER
    photons = jnp.where(is_paper, 1000 * white, photons)
    read = jnp.where(is_paper, 12**-0.5 / 255, read * white)

    signal = white * jnp.exp(gamma * jnp.log(truth + 1e-9))
    sigma = jnp.sqrt(signal.mean(-1) * white / photons + read**2)
    # A decoder leaves a little black in, and so does noise that was clipped at zero.
    stray = 1 + 0.08 * jax.random.normal(draw.key(), (3,))
    black = jnp.where(kind == _DECODED, draw.between(0, 8 / 255) * stray, 0)
    black += read * draw.between(-0.3, 0.4).clip(0) * ~is_paper
    left = draw.between(0, 0.08) * sigma[:, None] * random.normal(draw.key(), truth.shape)
    colour = (signal + black + left).clip(0, 1)
    # Rounding to 8 bits hides the first photon, so the darkest places show less noise.
    sigma *= jnp.where(is_paper, jnp.tanh(0.3 + 700 * signal.mean(-1)), 1)
    # Some captures are well exposed or rendered, and then what is left of the noise stays too.
    return (
        Thumbnail(colour, sigma),
        jnp.where(kind == _WELL_EXPOSED, colour, truth),
        kind != _WELL_EXPOSED,
    )


def _varied(clean: Array, other: Array, draw: _Draws) -> Array:
    """At times under a coloured light, in haze, as one thing on black, or behind a lens cap.

    Part of it is from another scene, or the network would learn the few that there are by heart.
    """
    is_other = random.uniform(draw.key(), (len(clean), 1)) < draw.between(-0.2, 0.6)
    clean = jnp.where(is_other, other, clean)
    vivid = clean + draw.between(0, 1) * (clean - clean.mean(-1, keepdims=True))
    clean = jnp.where(draw.chance(0.25), vivid.clip(0, 1), clean)
    tint = jnp.exp(0.25 * jax.random.normal(draw.key(), (3,)))
    clean = jnp.where(draw.chance(0.2), clean * tint / tint.max(), clean)
    haze = draw.between(0.3, 0.7) + draw.between(0.2, 0.7) * (clean - clean.mean())
    clean = jnp.where(draw.chance(0.08), haze.clip(0, 1), clean)
    # Too few to show in a small thumbnail by chance, and so put where they are scored.
    is_glint = np.zeros((len(clean), 1), bool)
    is_glint[len(clean) // 2 // _SCORED.step * _SCORED.step] = True
    glinting = jnp.where(is_glint, draw.between(0.85, 1), draw.between(0.55, 1) * clean)
    clean = jnp.where(draw.chance(0.35), glinting, clean)
    is_thing = jnp.arange(len(clean))[::-1, None] < len(clean) * draw.log_between(0.015, 0.6)
    background = draw.between(-0.05, 0.05).clip(0) * clean[::-1]
    clean = jnp.where(draw.chance(0.12) & ~is_thing, background, clean)
    return jnp.where(draw.chance(0.025), 0, clean)


def disturb(
    capture: Thumbnail, is_dark: Array, is_real: Array, key: Array
) -> tuple[Thumbnail, Array]:
    """With a lamp or a window, and a pedestal, at times. Also which cells are as they were."""
    draw, (colour, noise) = _Draws(key), capture
    place = jnp.arange(len(colour)) / len(colour)
    is_window = draw.chance(0.25)
    share = jnp.where(is_window, draw.between(0.03, 0.25), draw.log_between(0.001, 0.14))
    share *= draw.chance(jnp.where(is_dark, 0.6, 0.2))
    # A lamp's glow fades over a rim, which is the larger part of a small one.
    rim = draw.log_between(0.01, 0.12) * jnp.sqrt(share) + 1e-9
    tint = jnp.exp(0.3 * draw.chance(0.5) * jax.random.normal(draw.key(), (3,)))
    lamp = draw.log_between(0.5, 8) * tint * jnp.exp(-(place - share).clip(0) / rim)[:, None]
    window = (
        (place < share)[:, None] * colour[::-1] / (colour.mean() + 1e-4) * draw.log_between(0.6, 5)
    )
    glare = jnp.where(is_window, window, lamp) * (share > 0)
    colour = (colour + glare).clip(0, 1)
    is_untouched = (glare.max(-1) < 0.02 * capture.colour.mean() + 1e-6) | (share == 0)
    noise *= jnp.where(colour.min(-1) < 1, 1, draw.between(0, 1))

    # A camera that renders its own pictures has dealt with its pedestal.
    pedestal = (
        draw.chance(0.45)
        * (is_dark & ~is_real)
        * jnp.where(draw.chance(0.6), draw.between(0.01, 0.07), draw.between(0.05, 0.2))
    )
    # What the denoiser takes away is only roughly the noise.
    noise *= (1 - pedestal) * jnp.exp(0.2 * jax.random.normal(draw.key()))
    return Thumbnail(pedestal + (1 - pedestal) * colour, noise), is_untouched.astype(jnp.float32)
