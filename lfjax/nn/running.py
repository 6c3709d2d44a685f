"""Where the steps of an algorithm run. An algorithm written on a `Runner` is a pure function with
the one here, and works through a large field strip by strip with `lfjax.api.strips.StripRunner`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax import Array, lax


class Runner:
    """Runs each step on whole arrays, so that it can be traced."""

    def once(self, step: Callable[..., Any], *arguments: Any) -> Any:
        return step(*arguments)

    def by_rows(
        self,
        step: Callable[..., Any],
        images: Sequence[Any],
        *shared: Any,
        pixels: int,
        reach: int = 0,
        multiple: int = 1,
    ) -> Any:
        """`step(top, *images, *shared)`, where the images [..., H, W, C] may be cut into strips.

        A strip starts at row `top`, a multiple of `multiple`, and had best hold about `pixels`
        pixels of one image. A row of the result depends on `reach` rows each way. The result is
        an image or a tuple of them, each with the strip's rows or a whole fraction of them.
        """
        return step(0, *images, *shared)

    def by_views(
        self, step: Callable[..., Array], fields: Sequence[Any], *shared: Any, into: Any = None
    ) -> Any:
        """`step(*(field[s, t] for field in fields), *shared)` for each view.

        The result is shaped like the first field, and may be stored `into` that array.
        """
        of_view = jax.vmap(lambda *views: step(*views, *shared))
        return of_view(*(lax.collapse(field, 0, 2) for field in fields)).reshape(fields[0].shape)

    def either(self, condition: Array, then: Callable[[], Any], other: Callable[[], Any]) -> Any:
        return lax.cond(condition, then, other)
