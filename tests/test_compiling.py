import jax
import numpy as np

from lfjax import nn


def test_barriers_and_donation_leave_results_alone():
    def doubled_in_a_loop(x):
        def step(_, x):
            return sum(jax.lax.optimization_barrier((x, x)))

        return jax.lax.fori_loop(0, 3, step, x)

    for size in (2, 100_000):  # XLA compiles a small loop by another route.
        x = np.arange(size, dtype=np.float32)
        result = nn.jit(doubled_in_a_loop, donate_argnums=0)(jax.device_put(x.copy()))
        np.testing.assert_array_equal(result, 8 * x)


def test_it_works_inside_other_transformations():
    square, x = nn.jit(lambda x: x**2), np.arange(3.0)
    np.testing.assert_array_equal(jax.jit(lambda y: square(y) + square(x))(x), 2 * x**2)
    np.testing.assert_array_equal(jax.vmap(jax.grad(square))(x), 2 * x)
