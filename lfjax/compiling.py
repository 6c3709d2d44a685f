"""The compiler settings that this package's functions are written for."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

_ON_CPU = {
    # This leaves matrix products to Eigen, which is faster than YNNPACK on Winograd's shapes.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
    # In JAX 0.10 the first drops `optimization_barrier` before fusion, which then repeats work.
    # The second hands small loops to a compiler that aborts on a barrier.
    "xla_disable_hlo_passes": "cse_barrier_expander,small-while-loop-hoisting",
}


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` with those settings."""

    @functools.cache
    def compiled(with_settings: bool) -> Callable[..., Any]:
        return jax.jit(function, compiler_options=_ON_CPU if with_settings else None, **options)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        # Asking for the backend starts it, which must wait until jax.distributed is set up.
        on_cpu = jax.default_backend() == "cpu"
        # JAX allows settings only outermost. Inside another jit, even a constant's sum is traced.
        values = jax.tree.leaves((jnp.add(0, 0), args, kwargs))
        is_outermost = not any(isinstance(value, jax.core.Tracer) for value in values)
        return compiled(on_cpu and is_outermost)(*args, **kwargs)

    return call
