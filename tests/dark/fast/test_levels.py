import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lfjax.dark.fast.levels import measure_levels

RAMP = np.broadcast_to(np.linspace(-0.1, 1, 64).clip(0)[:, None], (5, 5, 32, 64, 3))
_measure = jax.jit(measure_levels)


def levels_of(lf):
    return jax.device_get(_measure(np.float32(lf)))


@given(st.floats(2, 200), st.floats(0, 0.3))
def test_the_units_undo_any_gain_and_pedestal(times, pedestal):
    dark = np.float32(pedestal + RAMP / times)
    np.testing.assert_allclose(
        levels_of(dark).normalise(dark), levels_of(RAMP).normalise(np.float32(RAMP)), atol=0.01
    )


def test_gains_follow_vignetting():
    gains = np.ones((5, 5))
    gains[0, :3] = 0, 0.5, 0.2
    found = levels_of(RAMP / 20 * gains[..., None, None, None])
    np.testing.assert_allclose(found.gains, gains, atol=1e-3)


@given(st.integers(0, 24), st.sampled_from([0, 0.1, 1]), st.sampled_from([1, 20]))
def test_a_blank_view_is_left_out_wherever_it_is_and_changes_nothing(index, value, times):
    usual, view = 0.1 + 0.9 * RAMP / times, divmod(index, 5)
    lf = usual.copy()
    lf[view] = value
    found, expected = levels_of(lf), levels_of(usual)
    assert np.argwhere(found.gains == 0).tolist() == [list(view)]
    np.testing.assert_allclose(found[:2], expected[:2], rtol=1e-3)
    assert tuple(found.reference_view()) != view


def test_a_view_that_is_far_too_bright_is_left_out():
    lf = RAMP / 30
    lf[1, 2] *= 20
    assert np.argwhere(levels_of(lf).gains == 0).tolist() == [[1, 2]]


@pytest.mark.parametrize("value", [0, 0.5, 1])
def test_a_blank_field_keeps_all_its_views(value):
    found = levels_of(np.full(RAMP.shape, value))
    assert found.gains.min() == 1 and found.scale > 0
