import jax
import jax.numpy as jnp
import numpy as np
import pytest

from lfjax import InputError
from lfjax.dark.noise import histogram
from lfjax.dark.paper import network as paper


def shapes(network):
    def init():
        return network.init(jax.random.key(0), jnp.zeros((9, 9, 4, 4, 3)), jnp.zeros(256))

    return jax.eval_shape(init)["params"]


def count(params):
    return sum(leaf.size for leaf in jax.tree.leaves(params))


def test_the_published_size_and_a_unet_with_as_many_layers_and_parameters():
    rnn = shapes(paper.Network(amplifier=False))
    unet = shapes(paper.Network(amplifier=False, stage_three="unet"))
    assert count(rnn) == count(unet) == 2_927_387
    assert len(jax.tree.leaves(rnn)) == len(jax.tree.leaves(unet))
    assert count(shapes(paper.Network())) == 2_927_387 + 6


@pytest.mark.parametrize("views", range(3, 18))
def test_blocks_cover_any_grid_in_the_fewest_passes(views):
    corners = paper.block_corners(views)
    assert {corner + i for corner in corners for i in range(3)} == set(range(views))
    assert len(corners) == -(-views // 3)


def test_the_amplifier_starts_near_the_inverse_of_the_level():
    amplifier = paper.Amplifier()
    for level in (1.4, 3, 6, 12):
        shares = histogram(jnp.full(9, level / 255))[None]
        gain = amplifier.init_with_output(jax.random.key(0), shares)[0]
        assert gain[0] * level / 255 == pytest.approx(0.4, rel=0.1)


def test_the_hypernetwork_starts_with_moderate_kernels_that_depend_on_the_view():
    offsets = jnp.array([[0.0, 0], [3, 3], [-3, 3]])
    (kernels, _), _ = jax.jit(paper.Hypernetwork().init_with_output)(jax.random.key(0), offsets)
    assert all(0.03 < kernel.std() < 0.3 for kernel in kernels)
    assert np.abs(kernels[1] - kernels[2]).max() > 0.01


@pytest.mark.parametrize("options", [{}, {"steps": 5}, {"stage_three": "unet"}])
def test_no_output_depends_on_pixels_beyond_the_stated_reach(options):
    network = paper.Network(views=3, width=2, hypernetwork=False, **options)
    rng = np.random.default_rng(0)
    lf = rng.random((3, 3, 72, 2, 3), np.float32)
    layout = jax.eval_shape(lambda: network.init(jax.random.key(0), jnp.asarray(lf), jnp.ones(256)))
    params = jax.tree.map(lambda leaf: rng.random(leaf.shape, np.float32), layout)
    run = jax.jit(lambda lf: network.apply(params, lf, jnp.ones(256)))
    for row in (36, 37):
        marked = lf.copy()
        marked[:, :, row] = np.nan
        distances = np.abs(np.flatnonzero(np.isnan(run(marked)).any((0, 1, 3, 4))) - row)
        assert network.reach - 2 <= distances.max() <= network.reach


def test_too_small_a_grid_is_refused():
    with pytest.raises(InputError, match="at least 5x5 views, not 9x4"):
        paper.Network(views=5).check_grid(9, 4)
