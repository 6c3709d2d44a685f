import cv2
import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lfjax
from lfjax import models, nn
from lfjax.api import paper_passes
from lfjax.dark.fast import analysis, restorer
from lfjax.dark.noise import histogram
from lfjax.data.procedural import render
from lfjax.data.sampling import refocus
from lfjax.geometry.orientation import Orientation
from lfjax.geometry.views import horizontal_epis

# One shape for most tests, because compiling takes far longer than restoring.
GRID, SIZE = (5, 6), (75, 90)


def scene(seed=3, disparity=(-1.5, 1.5), grid=GRID, size=SIZE):
    return render(seed, grid=grid, size=size, disparity=disparity)[0]


def underexpose(lf, times=20, noise=0.1):
    """Independent of the noise that the models were trained on."""
    return (np.random.default_rng(0).normal(lf, noise).clip(0) / times).astype(np.float32)


def psnr(result, truth):
    return -10 * np.log10(np.square(result - truth).mean())


def matched(result, truth):
    """After the best tone curve, since a capture does not say how its reference was exposed."""
    return np.polynomial.Polynomial.fit(result.ravel()[::7], truth.ravel()[::7], 3)(result)


def quality(result, truth):
    return psnr(matched(result, truth), truth)


def some_views(lf):
    return lf.reshape(-1, *lf.shape[2:])[::7]


def best_of_each_view_alone(dark, truth):
    views, wanted = some_views(np.uint8(matched(dark, truth).clip(0, 1) * 255)), some_views(truth)
    results = [[cv2.GaussianBlur(v, (0, 0), sigma) for v in views] for sigma in (0.6, 0.9, 1.3)]
    results += [[cv2.fastNlMeansDenoising(v, None, h, 5, 11) for v in views] for h in (15, 25)]
    return max(quality(np.array(result) / 255, wanted) for result in results)


@pytest.fixture(scope="module")
def clean():
    return scene()


@pytest.fixture(scope="module")
def dark(clean):
    return lfjax.darken(clean)


@pytest.fixture(scope="module")
def bright(dark):
    return lfjax.restore(dark)


def test_each_model_restores_and_the_default_is_best(clean, dark, bright):
    results = [
        dark,
        lfjax.restore(dark, model="paper"),
        lfjax.restore(dark, model="classic"),
        bright,
    ]
    gain, paper, classic, fast = (quality(result, clean) for result in results)
    assert min(paper, classic) > gain + 4
    assert fast > max(paper, classic) + 1
    for result in results:
        assert result.shape == clean.shape and result.dtype == np.float32
        assert result.flags.writeable and result.min() >= 0 and result.max() <= 1
    assert 0.3 < bright.mean() < 0.6


def test_parallax_survives(clean, bright):
    result, truth = horizontal_epis(matched(bright, clean)), horizontal_epis(clean)
    still = truth.mean(2, keepdims=True)
    assert psnr(result, truth) > psnr(still, truth) + 3


@pytest.mark.parametrize("seed", range(4))
def test_simulated_cameras_are_restored(clean, seed):
    dark = lfjax.darken(clean, noise="camera", seed=seed)
    assert quality(lfjax.restore(dark), clean) > quality(dark, clean) + 2


@given(st.floats(2, 200), st.floats(0, 0.2))
@settings(max_examples=4)
def test_denoising_does_not_depend_on_the_gain_or_the_black_level(clean, times, black):
    noisy = np.random.default_rng(0).normal(0.3 + clean / 2, 0.04).astype(np.float32)
    usual, other = (lfjax.denoise(lf) for lf in (noisy / 2, black + noisy / times))
    assert psnr(2 * usual, (other - black) * times) > 45


def test_a_clean_field_comes_back_as_it_was(clean):
    assert psnr(lfjax.denoise(clean), clean) > 48
    assert psnr(lfjax.restore(clean), clean) > 45


@pytest.mark.parametrize("sigma", [0.03, 0.08, 0.2])
def test_denoising_measures_the_noise_and_keeps_tone_and_colour(clean, sigma):
    noisy = np.random.default_rng(0).normal(clean, sigma).clip(0, 1).astype(np.float32)
    result, findings = lfjax.denoise(noisy, return_findings=True)
    assert psnr(result, clean) > psnr(noisy, clean) + 6
    np.testing.assert_allclose(result.mean((0, 1, 2, 3)), clean.mean((0, 1, 2, 3)), atol=0.006)
    assert findings.noise == pytest.approx((noisy - clean).std(), rel=0.1)
    assert findings.left_out == () and findings.stops is None


def test_a_detail_that_only_one_view_has_stays(clean):
    glint = clean / 2
    glint[1, 4, 30:40, 40:50] += 0.4
    result = lfjax.denoise(np.random.default_rng(0).normal(glint, 0.03).clip(0, 1))
    assert np.abs(result - glint)[1, 4, 30:40, 40:50].mean() < 0.03


def test_hot_pixels_and_row_bands_are_weakened(clean):
    rng = np.random.default_rng(0)
    truth, is_hot = 0.02 + clean / 10, rng.random((*clean.shape[:-1], 1)) < 3e-4
    bands = rng.normal(0, 0.003, (*clean.shape[:3], 1, 1))
    error = lfjax.denoise(rng.normal(truth, 0.005) + bands + 0.1 * is_hot) - truth
    assert np.abs(error[is_hot[..., 0]]).mean() < 0.1 / 2
    left = (error * bands).mean() / bands.var()
    assert left < 0.7


def test_exposure_is_in_stops(dark, bright):
    dimmer = lfjax.restore(dark, exposure=-1)
    np.testing.assert_allclose(dimmer**2.2, bright**2.2 / 2, atol=1e-5)


def test_restoring_is_denoising_and_then_one_curve_for_all_views(dark, bright):
    curve = lfjax.tone_curve([dark])
    np.testing.assert_allclose(jax.jit(curve.__call__)(lfjax.denoise(dark)), bright, atol=1e-4)


def test_one_curve_keeps_the_ratio_of_two_frames(clean):
    frames = [underexpose(clean, times, 0.03) for times in (10, 20)]
    curve = lfjax.tone_curve(iter(frames))
    own = [lfjax.restore(frame).mean() for frame in frames]
    shared = [lfjax.restore(frame, curve=curve).mean() for frame in frames]
    assert own[0] / own[1] < 1.2 and shared[0] / shared[1] > 1.35


def test_a_black_level_is_found_or_given(clean):
    dark = underexpose(clean, 30, 0.03)
    usual = lfjax.restore(dark, black_level=0)
    _, findings = lfjax.restore(dark + 0.125, return_findings=True)
    assert findings.black_level == pytest.approx(0.125, abs=0.005) and 4 < findings.stops < 6
    assert psnr(lfjax.restore(0.875 * dark + 0.125, black_level=0.125), usual) > 35


@pytest.mark.parametrize("balance", ["auto", (1, 1 / 0.7, 1 / 0.4)])
def test_white_balance_takes_out_the_lights_colour(clean, balance):
    dark = underexpose(clean.mean(-1, keepdims=True) * [1, 0.7, 0.4], noise=0.02)
    tinted, white = (
        lfjax.restore(dark, white_balance=b, black_level=0).mean((0, 1, 2, 3))
        for b in (None, balance)
    )
    assert np.ptp(white) < 0.02 and np.ptp(tinted) > 0.12


def test_a_lamp_leaves_the_rest_of_the_scene_as_it_was(clean):
    dark, (y, x) = underexpose(clean, 12, 0.05), np.indices(SIZE)
    distance = np.hypot(y - 30, x - 40)
    lit = (dark + 3 * np.exp(-(distance - 8).clip(0) / 1.5)[..., None]).clip(0, 1)
    result, usual = lfjax.restore(lit), lfjax.restore(dark)
    assert psnr(result[:, :, distance > 24], usual[:, :, distance > 24]) > 27
    assert (result - usual)[:, :, distance < 20].mean((0, 1, 3)).min() > -0.08  # no dark ring
    assert result[:, :, distance < 7].min() > 0.97


def test_a_lens_cap_stays_dark():
    noise = np.random.default_rng(0).normal(0, 1, (*GRID, *SIZE, 3)).round().clip(0)
    assert lfjax.restore(np.uint8(noise)).mean() < 0.03


@pytest.mark.parametrize(
    ("views", "value"),
    [([(0, 0), (0, 5), (4, 0), (4, 5)], 0), ([(2, 2), (2, 3)], 0), ([(2, 2)], 1)],
)
def test_dead_and_blown_views_stay_and_do_not_touch_the_others(clean, dark, bright, views, value):
    lit = np.ones(GRID, bool)
    lit[tuple(zip(*views, strict=True))] = False
    capture = np.where(lit[..., None, None, None], dark, value)
    result, findings = lfjax.restore(capture, return_findings=True)
    assert findings.left_out == tuple(views)
    np.testing.assert_allclose(result[~lit], value, atol=1e-5)
    ratios = result[lit].mean((1, 2, 3)) / bright[lit].mean((1, 2, 3))
    assert np.ptp(ratios) < 0.02 and ratios.mean() == pytest.approx(1, abs=0.05)
    assert quality(result[lit], clean[lit]) > quality(bright[lit], clean[lit]) - 0.7


def test_parallax_of_sixteen_pixels_a_view_is_followed():
    near = scene(4, (-0.5, 0.5), (3, 3), (160, 176))
    gains = []
    for clean in (near[:, :, 16:-16, 16:-16], refocus(near, 16)):
        noisy = np.random.default_rng(0).normal(clean, 0.08).clip(0, 1)
        # Further out, a view shows what the others don't.
        inner = np.s_[:, :, 34:-34, 34:-34]
        gains.append(psnr(lfjax.denoise(noisy)[inner], clean[inner]))
    assert gains[1] > gains[0] - 1.5


@pytest.mark.parametrize("turn", [Orientation(reverse_columns=True), Orientation(transpose=True)])
def test_a_turned_grid_comes_back_in_its_own_order(dark, bright, turn):
    result = lfjax.restore(turn.undo(dark))
    assert psnr(turn.apply(result), bright) > 40


@pytest.mark.parametrize("noise", [0.04, 0.1])
@pytest.mark.parametrize("fault", ["far beyond the search", "shuffled"])
def test_without_alignment_it_is_no_worse_than_denoising_each_view(fault, noise):
    clean = scene(5, disparity=(12, 20) if fault == "far beyond the search" else (2, 5))
    if fault == "shuffled":
        clean = (
            np.random.default_rng(0).permutation(clean.reshape(-1, *SIZE, 3)).reshape(clean.shape)
        )
    dark = underexpose(clean, noise=noise)
    assert quality(some_views(lfjax.denoise(dark)), some_views(clean)) > best_of_each_view_alone(
        dark, clean
    )


@pytest.mark.parametrize("level", [0.0, 0.01])
def test_a_blank_field_stays_blank(level):
    result = lfjax.restore(np.full((*GRID, *SIZE, 3), level, np.float32))
    assert np.ptp(result) < 0.05


@pytest.mark.parametrize("grid", [(1, 1), (1, 2)])
def test_one_photograph_and_a_stereo_pair(grid):
    clean = scene(2, (-2, 2), grid)
    dark = underexpose(clean)
    assert quality(some_views(lfjax.restore(dark)), some_views(clean)) > best_of_each_view_alone(
        dark, clean
    )


def test_best_denoises_better_than_fast(clean):
    noisy = np.random.default_rng(0).normal(clean, 0.05).clip(0, 1)
    assert psnr(lfjax.denoise(noisy, model="best"), clean) > psnr(lfjax.denoise(noisy), clean)


@pytest.mark.parametrize(("grid", "size"), [((3, 3), (48, 40)), ((17, 17), (33, 37))])
def test_small_and_large_grids_in_grey(grid, size):
    clean = scene(2, (-0.5, 0.5), grid, size).mean(-1, keepdims=True)
    dark = underexpose(clean)
    result = lfjax.restore(dark)
    assert result.shape == clean.shape
    assert quality(result, clean) > quality(dark, clean) + 8


def test_strips_and_the_pure_function_give_what_the_api_does(monkeypatch):
    dark, model = underexpose(scene(grid=(2, 3), size=(291, 18))), models.load("fast")
    pure = nn.jit(lambda model, dark: model.apply("__call__", dark))(model, dark)
    monkeypatch.setattr(analysis, "STRIP_PIXELS", 6 * 18 * 60)
    monkeypatch.setattr(restorer, "_NETWORK_PIXELS", 18 * 220)
    reports = []
    split = lfjax.restore(dark, progress=lambda *report: reports.append(report))
    assert np.abs(split - pure).max() < 1e-3
    assert reports == sorted(reports) and reports[-1][0] == reports[-1][1]


def test_the_papers_passes_and_strips_equal_its_pure_function(monkeypatch):
    dark, model = lfjax.darken(scene(grid=(5, 7), size=(91, 5))), models.load("paper")
    pure = jax.jit(lambda m, x: m.apply("__call__", x, histogram(x[..., 1])))(model, dark)
    monkeypatch.setattr(paper_passes, "STRIP_PIXELS", 5 * 70)
    reports = []
    split = lfjax.restore(dark, model=model, progress=lambda *report: reports.append(report))
    np.testing.assert_allclose(split, pure, atol=2e-4)
    assert reports == sorted(reports) and len(reports) > 12 and reports[-1][0] == reports[-1][1]


def test_darkening_depends_on_the_seed_alone(clean, dark):
    np.testing.assert_array_equal(lfjax.darken(clean, seed=0), dark)
    assert not np.array_equal(lfjax.darken(clean, seed=1), dark)
    np.testing.assert_allclose(dark * 255, np.round(dark * 255), atol=1e-4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda lf: lfjax.denoise(lf, model="paper"), "can't only denoise"),
        (lambda lf: lfjax.restore(lf, model="paper", black_level=0), "can't take a black level"),
        (lambda lf: lfjax.restore(lf, black_level=2048), "share of white"),
        (lambda lf: lfjax.restore(lf, white_balance="warm"), "white balance"),
        (lambda lf: lfjax.restore(lf, white_balance=(1, 0, 1)), "white balance"),
        (lambda lf: lfjax.tone_curve([]), "no light field"),
        (lambda lf: lfjax.restore(lf[:, :, :3]), "at least 4x4 pixels"),
        (lambda lf: lfjax.restore(lf[:4], model="paper"), "at least 5x5 views, not 4x6"),
        (lambda lf: lfjax.restore(lf, model="worst"), "one of best, classic, fast, paper"),
        (lambda lf: lfjax.restore(lf, model="thesis"), "lfjax reconstruct"),
        (lambda lf: lfjax.restore(lf, exposure=float("nan")), "exposure"),
        (lambda lf: lfjax.restore(lf[0, 0]), "shape"),
        (lambda lf: lfjax.darken(lf, noise="loud"), "paper or camera"),
        (lambda lf: lfjax.darken(lf, seed=-1), "seed"),
    ],
)
def test_bad_input_names_its_cause(dark, call, cause):
    with pytest.raises(lfjax.InputError, match=cause):
        call(dark)
