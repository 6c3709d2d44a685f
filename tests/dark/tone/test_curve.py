import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lfjax.dark.tone.curve import KNEES, Curve

apply = jax.jit(lambda curve, image: curve(image))
GREYS = np.linspace(0, 1, 501, dtype=np.float32)[:, None].repeat(3, 1)


def random_curve(seed):
    rng = np.random.default_rng(seed)
    black, saturation = rng.uniform(0, 0.2), rng.uniform(0.5, 1.5)
    gain = np.exp(rng.uniform(0, 5)) / (1 - black)
    weights = rng.dirichlet(np.ones(len(KNEES) + 1))[:, None].repeat(3, 1)
    return Curve(*map(np.float32, (np.full(3, black), np.full(3, gain), weights, saturation)))


@given(st.integers(0, 999))
def test_it_rises_from_black_to_white_and_keeps_greys_grey(seed):
    curve = random_curve(seed)
    result = np.asarray(apply(curve, GREYS))
    assert np.diff(result[:, 1]).min() > -1e-6
    assert result[curve.black >= GREYS].max() == 0
    np.testing.assert_allclose(result[-1], 1, atol=1e-5)
    assert np.ptp(result, axis=1).max() < 1e-5


@given(st.integers(0, 999))
def test_it_is_the_formula_in_its_docstring(seed):
    curve, x = random_curve(seed), np.random.default_rng(seed).random((7, 5, 3)) ** 3

    def lifted(x):
        u, c = curve.gain * np.maximum(x - curve.black, 0), np.array(KNEES)
        bent = u[..., None] * (1 + c) / (u[..., None] + c) @ curve.weights[1:, 0]
        return curve.weights[0] * u + bent

    y = lifted(x) / (1 + (1 - lifted(np.ones(3)) ** -8) * lifted(x) ** 8) ** (1 / 8)
    grey = y.mean(-1, keepdims=True)
    np.testing.assert_allclose(
        apply(curve, x), (grey + curve.saturation * (y - grey)).clip(0, 1), atol=1e-4
    )


def test_at_rest_it_changes_nothing_in_colour_or_grey():
    curve = Curve(np.zeros(3), np.ones(3), np.eye(len(KNEES) + 1, 1).repeat(3, 1), 1.0)
    image = np.random.default_rng(0).random((9, 11, 3), np.float32)
    np.testing.assert_array_equal(apply(curve, image), image)
    np.testing.assert_allclose(apply(curve, image[..., :1]), image[..., :1], atol=1e-6)
