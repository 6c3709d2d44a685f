"""The plane sweep: how badly views disagree with a reference view at each trial disparity.

V views lie at `offsets` (s, t) from the reference. They are planar, [V, C, H, W], so that a shifted
view is four slices of contiguous rows, several times as quick on a CPU as a gather.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float


def plane_sweep(
    reference: Float[Array, "C H W"],
    views: Float[Array, "V C H W"],
    offsets: Float[Array, "V 2"],
    disparities: Float[Array, " D"],
    *,
    reach: int,
    penalty: Callable[[Array], Array] = lambda error: error,
    combine: Callable[[Array], Array] = lambda costs: costs.mean(axis=0),
) -> Float[Array, "D ..."]:
    """cost[d] = combine(penalty(|view(y - d*s, x - d*t) - reference(y, x)|) for each view).

    `penalty` gets one view's error [H, W], averaged over channels, and `combine` all views'
    penalties [V, H, W]. Shifts are bilinear, and stop at `reach` pixels.
    """
    channels, height, width = reference.shape
    padded = jnp.pad(views, ((0, 0), (0, 0), (reach, reach + 1), (reach, reach + 1)), mode="edge")

    def view_cost(index: Array, shift: Array) -> Array:
        top, left = jnp.floor(shift).astype(jnp.int32) + reach
        fy, fx = shift - jnp.floor(shift)
        size = (1, channels, height + 1, width + 1)
        window = lax.dynamic_slice(
            padded, (index, 0, top, left), size, allow_negative_indices=False
        )
        # JAX 0.10 doesn't vectorise arithmetic that is fused with a dynamic slice.
        window = lax.optimization_barrier(window)
        rows = window[0, :, :-1] * (1 - fy) + window[0, :, 1:] * fy
        error = jnp.abs(rows[..., :-1] * (1 - fx) + rows[..., 1:] * fx - reference)
        return penalty(sum(error[1:], error[0]) / channels)

    def plane_cost(disparity: Array) -> Array:
        shifts = jnp.clip(-disparity * offsets, -reach, reach)
        return combine(lax.map(lambda view: view_cost(*view), (jnp.arange(len(views)), shifts)))

    return lax.map(plane_cost, disparities)


def best_disparity(
    cost: Float[Array, "D ..."], disparities: Float[Array, " D"]
) -> Float[Array, "..."]:
    """Where each pixel's cost is least, between planes: the vertex of a parabola through three."""
    best = jnp.argmin(cost, axis=0)
    below, at, above = (
        jnp.take_along_axis(cost, jnp.clip(best + step, 0, len(cost) - 1)[None], axis=0)[0]
        for step in (-1, 0, 1)
    )
    position = best + (below - above) / (2 * (below + above - 2 * at) + 1e-12)
    return jnp.interp(position, jnp.arange(len(cost)), disparities)
