"""The compiler settings that this package's functions are written for."""

import functools
from collections.abc import Callable
from typing import Any

import jax

_ON_CPU = {
    # This leaves matrix products to Eigen, which is faster than YNNPACK on Winograd's shapes.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
    # In JAX 0.10 the first drops `optimization_barrier` before fusion, which then repeats work.
    # The second hands small loops to a compiler that aborts on a barrier.
    "xla_disable_hlo_passes": "cse_barrier_expander,small-while-loop-hoisting",
}


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` with those settings. JAX allows it only outermost."""

    @functools.cache
    def compiled() -> Callable[..., Any]:
        settings = _ON_CPU if jax.default_backend() == "cpu" else None
        return jax.jit(function, compiler_options=settings, **options)

    # Asking for the backend starts it, which must wait until jax.distributed is set up.
    return functools.wraps(function)(lambda *args, **kwargs: compiled()(*args, **kwargs))
