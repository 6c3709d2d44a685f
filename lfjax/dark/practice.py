"""How a model in the frame of `lfjax.dark.aligned` is trained and validated."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark import aligned
from lfjax.dark.example import Example
from lfjax.dark.exposure import Exposure, measure, summarise, tone
from lfjax.dark.projection import Basis, make_basis
from lfjax.errors import InputError
from lfjax.nn.batching import each
from lfjax.nn.model import Model
from lfjax.nn.running import Runner

_GREY_SHARE = 0.05
_MISALIGNED_SHARE = 0.08
_GHOSTED_SHARE = 0.55
_LEAST_NOISE = 0.15  # of what the camera gave
_SIDE = 3  # The loss is taken on this many random rows and columns of views.


class _Lesson(NamedTuple):
    """A patch as the model meets it in use, and the views that it is judged on."""

    analysis: aligned.Analysis
    basis: Basis
    noisy: Float[Array, "n n H W 3"]
    clean: Float[Array, "n n H W 3"]
    scale: Array
    offset: Array


def practise(model: aligned.AlignedRestorer, example: Example, keys: Array) -> tuple[Array, Array]:
    """(result, truth) [4B, 3, H, W, 3]: three rows of views a patch, then three mended views."""
    _, rows, columns, *size, _ = example.dark.shape
    if any(side % aligned.MULTIPLE for side in size):
        raise InputError(f"data.patch must be a multiple of {aligned.MULTIPLE} for this model")
    lesson = each(_lesson)(example, keys)
    disparity, noisy = lesson.analysis
    terms = model.denoise(noisy, jnp.array(rows * columns))
    result = jax.vmap(aligned.explain, (None, 0, 0, 0))(0, disparity, terms, lesson.basis)

    def diagonal(views: Array) -> Array:
        return jnp.stack([views[:, i, i] for i in range(_SIDE)], axis=1)

    # The result has to stand without mending, which is skipped where it changes little.
    views = diagonal(lesson.noisy), lax.stop_gradient(diagonal(result)), diagonal(lesson.clean)
    noisy, explained, wanted = each(_to_mend)(
        *views, lesson.scale, lesson.offset, example.gamma, keys
    )
    pair = (lax.collapse(x, 0, 2) for x in (noisy - explained, explained))
    mended = explained + model.mend(*pair).reshape(explained.shape)

    result = jnp.concatenate([result, mended[:, None]], axis=1)
    clean = jnp.concatenate([lesson.clean, wanted[:, None]], axis=1)
    shape = (-1, *result.shape[2:])
    result, clean = lax.optimization_barrier((lax.collapse(result, 1), lax.collapse(clean, 1)))
    gamma = example.gamma[:, None]
    result = tone((result - lesson.offset[:, None]) / lesson.scale[:, None], gamma)
    truth = tone(jnp.exp(gamma * jnp.log(clean + 1e-12)), gamma)
    result, truth = lax.optimization_barrier((result, truth))
    return result.reshape(shape), truth.reshape(shape)


def restore_as_exposed(model: Model, example: Example) -> Array:
    """One example at its reference's own exposure, so that a score is of the denoising alone."""
    dark, one = (example.dark - example.black) / (example.white - example.black), jnp.float32(1)
    gains = measure(summarise(example.dark)).view_gains
    exposure = Exposure(jnp.zeros(3), one, example.gamma, gains, one)
    return aligned.restore(model, dark, exposure, 1.0, Runner())


def _to_mend(
    noisy: Array,
    explained: Array,
    clean: Array,
    scale: Array,
    offset: Array,
    gamma: Array,
    key: Array,
) -> tuple[Array, Array, Array]:
    """The same views [n, H, W, 3], moved a little, and half the time with less noise.

    Light noise is rare in dark patches, and a mender that has not met it takes texture for noise.
    Unmoved, a JPEG's blocks would always lie on the mender's own, which in a mosaic they don't.
    """
    level, ghosts, place = jax.random.split(jax.random.fold_in(key, 1), 3)
    move = jax.random.randint(place, (2,), 0, 4)
    noisy, explained, clean = (jnp.roll(x, move, (1, 2)) for x in (noisy, explained, clean))
    kept = jnp.minimum(1, _LEAST_NOISE ** jax.random.uniform(level, minval=-1))
    exact = lax.optimization_barrier(scale * jnp.exp(gamma * jnp.log(clean + 1e-12)) + offset)
    noisy, explained = (exact + kept * (views - exact) for views in (noisy, explained))
    return noisy, _with_ghosts(explained, ghosts), clean


def _with_ghosts(views: Float[Array, "n H W 3"], key: Array) -> Array:
    """At times, the views as failed alignment leaves them. Real failures are too rare."""
    choice, place, colour = jax.random.split(key, 3)
    chance, share, far, spread = jax.random.uniform(choice, (4,))
    # Many copies, as one sharp ghost would give away how sharp the view is, which real ones don't.
    shifts = jax.random.normal(place, (2, 5))
    shifts = jnp.round(6 * (far < 0.8) * shifts[:, :1] + 8 * spread**2 * shifts[:, 1:]).astype(int)
    ghosts = views
    for axis, moves in enumerate(shifts, 1):
        copies = [jnp.roll(ghosts, move, axis) for move in moves]
        ghosts = lax.optimization_barrier(jnp.asarray(sum(copies)) / len(copies))
    # Where the parallax is large, ghosts come from other things, with other colours.
    gain, offset = (far < 0.5) * jax.random.normal(colour, (2, 3))
    ghosts = ghosts * jnp.exp(0.4 * gain) + 0.15 * offset
    return views + (chance < _GHOSTED_SHARE) * jnp.sqrt(share) * (ghosts - views)


def _lesson(example: Example, key: Array) -> _Lesson:
    """Its levels are misjudged, and at times it is grey or its views are out of order."""
    grid = example.dark.shape[:2]
    keys = jax.random.split(key, 4)
    draws = jax.random.uniform(keys[0], (4,))
    scale = 0.75 * 2.2 ** draws[0]
    offset = 0.02 * jax.random.normal(keys[1]) * (draws[3] < 0.5)

    def vary(lf: Array) -> Array:
        lf = lax.cond(draws[1] < _GREY_SHARE, lambda: lf[..., 1:2].repeat(3, -1), lambda: lf)
        return lax.cond(draws[2] < _MISALIGNED_SHARE, lambda: lf[:, ::-1], lambda: lf)

    factor = scale / (example.white - example.black)
    factor, shift = (jnp.tile(x, example.dark.shape[3]) for x in (factor, example.black * factor))
    factor, shift = lax.optimization_barrier((factor, offset - shift))
    lf = vary((lax.collapse(example.dark, 3) * factor + shift).reshape(example.dark.shape))
    one = jnp.float32(1)
    as_it_is = Exposure(jnp.zeros(3), one, one, jnp.ones(grid), one)
    basis = make_basis(as_it_is.view_gains)
    rows, columns = (jax.random.randint(keys[2 + i], (_SIDE,), 0, grid[i]) for i in (0, 1))
    noisy, clean = (views[rows[:, None], columns] for views in (lf, vary(example.clean)))
    analysis = aligned.analyse(lf, as_it_is, basis, Runner())
    return _Lesson(analysis, basis.select(rows, columns), noisy, clean, scale, offset)
