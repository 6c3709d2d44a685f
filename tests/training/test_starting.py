import flax.linen as nn
import jax
import numpy as np

from lfjax.nn import Conv
from lfjax.training.starting import widened


def test_a_widened_network_computes_what_it_did_and_its_new_channels_can_learn():
    x = np.random.default_rng(0).random((1, 5, 5, 3), np.float32)
    narrow, wide = (
        nn.Sequential([Conv(n, relu=True), Conv(n, relu=True), Conv(2)]) for n in (4, 7)
    )
    stored, fresh = (
        jax.jit(net.init)(jax.random.key(i), x) for i, net in enumerate((narrow, wide))
    )
    params = widened(stored, fresh)
    np.testing.assert_allclose(wide.apply(params, x), narrow.apply(stored, x), atol=1e-5)
    gradient = jax.jit(jax.grad(lambda p: wide.apply(p, x).sum()))(params)
    assert np.abs(gradient["params"]["layers_2"]["kernel"][:, :, 4:]).max() > 0
