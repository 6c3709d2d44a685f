import cv2
import jax
import numpy as np
import pytest
import scipy.ndimage
import scipy.stats

from lfjax import InputError
from lfjax.dark.noise import Camera, histogram, jpeg, paper_noise, random

KEY = jax.random.key(0)


@pytest.mark.parametrize("mean", [0.0, 0.05, 1.0, 3.9, 4.1, 17.0, 900.0])
def test_poisson_counts_follow_the_distribution(mean):
    counts = np.asarray(jax.jit(random.poisson)(KEY, np.full(200_000, mean, np.float32)))
    values = np.arange(counts.max() + 1)
    seen = np.searchsorted(np.sort(counts), values, side="right") / len(counts)
    assert np.abs(seen - scipy.stats.poisson.cdf(values, mean)).max() < 0.005


def test_normal_values_are_independent_across_places_and_keys():
    draw = jax.jit(random.normal, static_argnums=1)
    x, y = (np.asarray(draw(jax.random.key(seed), (100_000,))) for seed in (0, 1))
    assert scipy.stats.kstest(x, "norm").pvalue > 0.01
    for other in (y, *(np.roll(x, lag) for lag in (1, 2, 3, 256))):
        assert abs(np.corrcoef(x, other)[0, 1]) < 0.012


def test_the_papers_noise_is_poisson_around_the_darkened_scene():
    clean = np.full((3, 3, 64, 64, 3), 0.9, np.float32)
    for seed in range(5):
        dark, sensor = jax.jit(paper_noise)(clean, jax.random.key(seed))
        divisor = (255 / sensor.peak[0]) ** (1 / sensor.gamma)
        assert 9 <= divisor <= 11 and 1.5 <= sensor.gamma <= 2
        photons = np.random.default_rng(0).poisson(
            1000 * (clean / float(divisor)) ** float(sensor.gamma)
        )
        expected = np.round(photons * 0.255) / 255
        assert np.abs(histogram(dark) - histogram(expected)).max() < 0.01


def test_a_scenes_histogram_can_be_told_from_its_clean_one():
    clean = np.round(np.random.default_rng(0).beta(2, 3, (3, 3, 64, 64, 3)) * 255).astype("f") / 255
    dark, sensor = jax.jit(paper_noise)(clean, KEY)
    told = jax.jit(sensor.histogram)(histogram(clean[..., 1]), KEY)
    assert np.abs(told - histogram(dark[..., 1])).max() < 0.03


@pytest.mark.parametrize("quality", [75, 95])
def test_jpeg_agrees_with_a_real_codec(quality):
    image = np.random.default_rng(0).normal(100, 8, (48, 64, 3)).astype(np.uint8)
    stored = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    real = cv2.imdecode(stored, cv2.IMREAD_COLOR)[..., ::-1].astype(float)
    ours = jax.jit(jpeg.compress)(np.moveaxis(image, -1, 0).astype(np.float32), quality)
    assert (np.moveaxis(ours, 0, -1) - real).std() < 0.3 * (image - real).std()


def test_cameras_follow_their_sensor_and_range_from_independent_to_shared_noise():
    clean, camera = np.full((5, 5, 32, 32, 3), 0.6, np.float32), jax.jit(Camera())
    shares, exposures = [], []
    for seed in range(40):
        dark, sensor = jax.device_get(camera(clean, jax.random.key(seed)))
        levels = 255 * dark[..., 1]
        np.testing.assert_allclose(levels, levels.round(), atol=1e-3)
        expected = sensor.black[1] + sensor.peak[1] * 0.6**sensor.gamma
        assert levels.mean() == pytest.approx(expected, rel=0.05, abs=0.4)
        shares.append(levels.mean((0, 1)).var() / levels.var())
        exposures.append(255 / sensor.peak[1])
    assert min(shares) < 0.06 and max(shares) > 0.3
    assert min(exposures) < 8 and max(exposures) > 120


def test_a_decoder_spreads_noise_over_views_and_pixels_and_evens_it_out():
    clean = np.full((5, 5, 32, 64, 3), 0.2, np.float32)
    clean[:, :, :, 32:] = 0.8
    plain = {"shared_noise": 0, "row_noise": 0, "hot_pixels": 0, "jpeg_share": 0}
    ranges = {"decoded_underexposure": (5, 6), "decoded_noise": (0.04, 0.05)}
    camera = jax.jit(Camera(decoded_share=1, lenslet_share=0.5, **plain, **ranges))
    for seed in range(6):
        dim, bright = np.split(np.asarray(camera(clean, jax.random.key(seed))[0])[..., 1], 2, -1)
        assert bright.std() < 1.5 * dim.std()
        for axis, least in enumerate((0.3, 0.3, 0.1, 0.1)):
            assert np.corrcoef(bright.ravel(), np.roll(bright, 1, axis).ravel())[0, 1] > least


def test_only_a_decoder_blurs_colours_and_it_leaves_grey_alone():
    clean = np.random.default_rng(0).uniform(0.35, 0.65, (2, 2, 24, 20, 3)).astype(np.float32)
    colours = clean - clean.mean(-1, keepdims=True)
    blurs = [
        scipy.ndimage.gaussian_filter(colours, sigma, axes=(2, 3))[:, :, 6:-6, 6:-6]
        for sigma in np.linspace(0.6, 1.5, 91)
    ]
    camera = Camera(decoded_share=0.5, decoded_bleed=1.5, decoded_gamma=(3, 3))
    both = jax.jit(lambda key: (camera.well_lit(clean, key), camera(clean, key)[1].gamma > 2))
    draws = [jax.device_get(both(jax.random.key(seed))) for seed in range(8)]
    assert {bool(is_decoded) for _, is_decoded in draws} == {False, True}
    for seen, is_decoded in draws:
        np.testing.assert_allclose(seen.mean(-1), clean.mean(-1), atol=1e-5)
        if is_decoded:
            inner = (seen - seen.mean(-1, keepdims=True))[:, :, 6:-6, 6:-6]
            assert min(np.abs(inner - blur).max() for blur in blurs) < 1e-3
        else:
            np.testing.assert_array_equal(seen, clean)


def test_a_camera_out_of_range_names_the_key():
    with pytest.raises(InputError, match="photons"):
        Camera(photons=(10, 5))
    with pytest.raises(InputError, match="jpeg_share"):
        Camera(jpeg_share=2)
