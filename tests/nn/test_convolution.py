import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lfjax.nn import Conv, conv, pixel_shuffle, pixel_unshuffle, winograd


def brute_force(x, kernel, dilation=1):
    size, (height, width) = len(kernel), x.shape[1:3]
    border = size // 2 * dilation
    padded = jnp.pad(x, ((0, 0), (border, border), (border, border), (0, 0)))
    return sum(
        padded[:, i * dilation :][:, :height, j * dilation :][:, :, :width] @ kernel[i, j]
        for i in range(size)
        for j in range(size)
    )


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@settings(max_examples=6)
@given(st.integers(1, 3), st.integers(1, 30), st.integers(1, 30), st.integers(1, 5))
def test_winograd_is_a_convolution_at_any_size(batch, height, width, channels):
    x, kernel = normal(0, batch, height, width, channels), normal(1, 3, 3, channels, 4) / 3
    expected = jax.jit(brute_force)(x, kernel)
    np.testing.assert_allclose(
        winograd.winograd(x, kernel, np.ones(4, "f")), expected + 1, atol=2e-4
    )


@pytest.mark.parametrize(("size", "tile", "outputs"), [((7, 8), 4, 2), ((119, 299), 6, 3)])
def test_winograd_and_its_gradients_for_each_tile(size, tile, outputs):
    plan = winograd._plan(2, *size)
    assert (plan.tile, plan.strips > 1) == (tile, tile == 6)
    x, kernel = normal(0, 2, *size, 3), normal(1, 3, 3, 3, outputs) / 5
    bias, dy = normal(2, outputs), normal(3, 2, *size, outputs)
    # Where the ReLU's input is within rounding of zero, its gradient may go either way.
    dy *= np.abs(jax.jit(brute_force)(x, kernel) + bias) > 1e-3

    def with_gradients(function):
        y, backward = jax.vjp(function, x, kernel, bias)
        return y, *backward(dy)

    functions = (
        lambda *arguments: winograd.winograd(*arguments, relu=True),
        lambda x, kernel, bias: jax.nn.relu(brute_force(x, kernel) + bias),
    )
    results = (jax.jit(with_gradients, static_argnums=0)(function) for function in functions)
    for ours, expected in zip(*results, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("size", "dilation", "channels"), [(1, 1, 5), (3, 2, 3), (3, 3, 24), (5, 1, 2)]
)
def test_every_route_of_conv(size, dilation, channels):
    x, kernel = normal(0, 2, 13, 17, channels), normal(1, size, size, channels, channels) / 10
    ours = jax.jit(conv, static_argnames="dilation")(x, kernel, dilation=dilation)
    np.testing.assert_allclose(
        ours, jax.jit(brute_force, static_argnums=2)(x, kernel, dilation), atol=2e-4
    )


@pytest.mark.parametrize(("channels", "dilation"), [((3, 24), 1), ((24, 2), 2)])
def test_thin_layers_and_their_gradients(channels, dilation):
    x, kernel = normal(0, 2, 5, 7, channels[0]), normal(1, 3, 3, *channels) / 10

    def with_gradients(function):
        y, backward = jax.vjp(lambda *both: function(*both, dilation=dilation), x, kernel)
        return y, *backward(normal(2, *y.shape))

    results = (jax.jit(with_gradients, static_argnums=0)(f) for f in (conv, brute_force))
    for ours, expected in zip(*results, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_the_accelerators_route_agrees_within_bfloat16(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    x, kernel = normal(0, 1, 12, 12, 24), normal(1, 3, 3, 24, 24) / 15
    ours = conv(x, kernel)
    assert ours.dtype == np.float32
    assert 1e-4 < np.abs(ours - jax.jit(brute_force)(x, kernel)).max() < 0.05


def test_weight_norm_starts_as_he_and_ignores_the_length_of_the_kernel():
    layer, x = Conv(16, weight_norm=True), normal(0, 1, 6, 6, 20)
    params = layer.init(jax.random.key(0), x)["params"]
    assert params["kernel"].std() == pytest.approx((2 / 180) ** 0.5, rel=0.05)
    longer = params | {"kernel": params["kernel"] * np.arange(1, 17)}
    expected = jax.jit(brute_force)(x, params["kernel"])
    np.testing.assert_allclose(layer.apply({"params": longer}, x), expected, atol=1e-5)


def test_pixel_shuffle_order_and_inverse():
    x = normal(0, 2, 4, 6, 3)
    folded = np.asarray(pixel_unshuffle(x))
    for c, dy, dx in np.ndindex(3, 2, 2):
        np.testing.assert_array_equal(folded[..., 4 * c + 2 * dy + dx], x[:, dy::2, dx::2, c])
    np.testing.assert_array_equal(pixel_shuffle(folded), x)
