import cv2
import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lfjax.dark.fast.local_filters import WEIGHTS, filter_terms

AROUND = [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]


def brute_force(terms, weights, smooth):
    height, width, _ = terms.shape
    terms, result = terms.reshape(height, width, 16, 3), np.empty((height, width, 16, 3))
    smooth = cv2.resize(smooth, (width, height))
    for y, x, term in np.ndindex(height, width, 16):
        first, taps = (0, 8) if term == 0 else (25, 4) if term < 6 else (42, 4)
        own = weights[y // 2, x // 2, first:]
        value = terms[y, x, term].copy()
        for tap, (down, right) in enumerate(AROUND[:taps]):
            other = terms[np.clip(y + down, 0, height - 1), np.clip(x + right, 0, width - 1), term]
            value += own[[tap, taps + tap, taps + tap]] / 8 * (other - terms[y, x, term])
        detail = value - (term == 0) * smooth[y, x]
        result[y, x, term] = value + detail @ own[2 * taps :][:9].reshape(3, 3) / 4
    return result.reshape(height, width, -1)


def inputs(height, width):
    shapes = (2 * height, 2 * width, 48), (height, width, WEIGHTS), (height, width, 3)
    return [np.random.default_rng(0).standard_normal((1, *shape), np.float32) for shape in shapes]


@settings(max_examples=3)
@given(st.integers(1, 3), st.integers(1, 3))
def test_each_pixel_gets_its_blocks_filter(height, width):
    batches = inputs(height, width)
    expected = brute_force(*(batch[0] for batch in batches))
    np.testing.assert_allclose(jax.jit(filter_terms)(*batches)[0], expected, atol=1e-5)


def test_no_weights_can_change_a_flat_scene():
    terms, weights, smooth = inputs(1, 1)
    terms[..., :3], terms[..., 3:] = smooth, 0
    np.testing.assert_allclose(jax.jit(filter_terms)(terms, weights, smooth), terms, atol=1e-6)
