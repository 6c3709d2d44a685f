import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lfjax.ops.fitting import ridge_fit


@given(st.integers(0, 999))
def test_it_solves_the_normal_equations(seed):
    rng = np.random.default_rng(seed)
    terms, values, ridge = rng.normal(size=(30, 4)), rng.normal(size=(30, 2)), rng.uniform(0, 1, 4)
    expected = np.linalg.solve(terms.T @ terms / 30 + np.diag(ridge), terms.T @ values / 30)
    np.testing.assert_allclose(jax.jit(ridge_fit)(terms, values, ridge), expected, atol=1e-5)
