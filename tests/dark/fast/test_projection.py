import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lfjax.dark.fast import projection
from lfjax.dark.fast.disparity import find_disparity, halve
from lfjax.data.procedural import render
from lfjax.geometry import warp

GRID, SIZE = (4, 5), (12, 14)
make_basis = jax.jit(projection.make_basis)


def scene(seed):
    rng = np.random.default_rng(seed)
    gains = rng.uniform(0.5, 1.2, GRID).astype(np.float32)
    gains[0, 0] = 0
    return rng.random((*GRID, *SIZE, 3), np.float32), make_basis(gains)


@jax.jit
def align(lf, disparity, basis):
    partial = projection.align_x(lf, disparity, basis)
    return projection.align_y(partial, disparity, basis, 0)


@pytest.mark.parametrize(("grid", "terms"), [((2, 2), 4), ((3, 3), 8), ((1, 9), 4), (GRID, 10)])
def test_the_basis_is_orthonormal_and_leaves_out_what_the_grid_cannot_tell(grid, terms):
    weights = np.asarray(make_basis(np.linspace(0.5, 1, np.prod(grid)).reshape(grid)).weights)
    gram = weights.T @ weights / len(weights)
    np.testing.assert_allclose(gram, np.diag(gram.diagonal().round()), atol=1e-4)
    assert gram.trace().round() == terms


@given(st.integers(0, 99))
def test_projecting_is_least_squares_over_the_lit_views(seed):
    lf, basis = scene(seed)
    fitted = jax.jit(lambda lf, b: projection.expand(projection.project(lf, b), b))(lf, basis)
    s, t = np.indices(GRID).reshape(2, -1)
    powers = np.stack([s**a * t**b for a in range(4) for b in range(4 - a)], axis=1)
    design = powers * np.asarray(basis.gains).reshape(-1, 1)
    expected = design @ np.linalg.lstsq(design, lf.reshape(len(s), -1))[0]
    np.testing.assert_allclose(np.reshape(fitted, expected.shape), expected, atol=1e-4)


@given(st.integers(0, 99), st.floats(-9, 9, width=32))
def test_on_a_plane_two_warps_equal_one_warp_of_each_view(seed, disparity):
    lf, basis = scene(seed)
    plane = np.full(SIZE, disparity, np.float32)
    move = jax.jit(warp.align, static_argnums=2)
    expected = np.array(jax.jit(projection.project)(move(lf, plane, "cubic"), basis))
    np.testing.assert_allclose(align(lf, plane, basis), expected[..., :18], atol=1e-4)

    expected[..., 18:] = 0
    views = move(jax.jit(projection.expand)(expected, basis), -plane, "cubic")
    np.testing.assert_allclose(
        jax.jit(projection.render)(expected, plane, basis, 0), views, atol=1e-4
    )


def test_a_strip_of_some_views_is_part_of_the_whole():
    rng, (_, basis) = np.random.default_rng(0), scene(0)
    terms, disparity = rng.random((*SIZE, 30), np.float32), rng.normal(0, 2, SIZE).astype("f")
    whole = np.asarray(jax.jit(projection.render)(terms, disparity, basis, 0))
    rows, columns = np.array([3, 0]), np.array([1, 1, 4])
    part = jax.jit(projection.render)(terms, disparity[5:9], basis.select(rows, columns), 5)
    np.testing.assert_allclose(part, whole[rows][:, columns, 5:9], atol=1e-5)


def test_disparity_is_found_in_noise_that_hides_a_single_view():
    basis, find = make_basis(np.ones((7, 7))), jax.jit(lambda g, b: find_disparity(halve(g), b))
    errors = []
    for seed in range(3):
        lf, truth = render(seed, grid=(7, 7), size=(192, 192), disparity=(-3, 3))
        noisy = np.random.default_rng(0).normal(lf.mean(-1), 0.1).astype(np.float32)
        errors.append(np.median(np.abs(find(noisy, basis) - truth)))
    assert np.mean(errors) < 0.1
