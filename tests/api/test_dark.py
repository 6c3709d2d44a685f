import cv2
import jax
import numpy as np
import pytest

import lfjax
from lfjax import models
from lfjax.api import paper_passes
from lfjax.dark import aligned
from lfjax.dark.noise import histogram
from lfjax.data.procedural import render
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


def test_the_level_of_underexposure_does_not_matter(clean):
    mild, severe = (lfjax.restore(underexpose(clean, times)) for times in (5, 200))
    assert psnr(mild, severe) > 45


def test_a_well_lit_field_is_kept_and_exposure_is_in_stops(clean, dark, bright):
    np.testing.assert_array_equal(lfjax.restore(clean), clean)
    unclipped = bright < 1
    dimmer = lfjax.restore(dark, exposure=-1)
    np.testing.assert_allclose(dimmer[unclipped] ** 2.2, bright[unclipped] ** 2.2 / 2, atol=1e-5)


def test_black_corners_stay_black_and_do_not_darken_their_neighbours(clean, dark, bright):
    lit = np.ones(GRID, bool)
    lit[:: GRID[0] - 1, :: GRID[1] - 1] = False
    result = lfjax.restore(dark * lit[..., None, None, None])
    assert result[~lit].max() == 0
    ratios = result[lit].mean((1, 2, 3)) / bright[lit].mean((1, 2, 3))
    assert np.ptp(ratios) < 0.02
    assert quality(result[lit], clean[lit]) > quality(bright[lit], clean[lit]) - 0.7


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
    assert quality(some_views(lfjax.restore(dark)), some_views(clean)) > best_of_each_view_alone(
        dark, clean
    )


@pytest.mark.parametrize("level", [0.0, 0.01])
def test_a_blank_field_stays_blank(level):
    result = lfjax.restore(np.full((*GRID, *SIZE, 3), level, np.float32))
    assert np.ptp(result) < 0.05


@pytest.mark.parametrize(("grid", "size"), [((3, 3), (48, 40)), ((17, 17), (33, 37))])
def test_the_smallest_and_largest_grids_in_grey(grid, size):
    clean = scene(2, (-0.5, 0.5), grid, size).mean(-1, keepdims=True)
    dark = underexpose(clean)
    result = lfjax.restore(dark)
    assert result.shape == clean.shape
    assert quality(result, clean) > quality(dark, clean) + 8


@pytest.mark.parametrize("mend", [False, True])
def test_strips_give_the_unsplit_result(monkeypatch, mend):
    dark = underexpose(scene(grid=(3, 3), size=(290, 16)))
    monkeypatch.setattr(aligned, "_WORTH_MENDING", -1.0 if mend else 9.0)
    whole = lfjax.restore(dark)
    monkeypatch.setattr(aligned, "_STRIP_PIXELS", 9 * 16 * 60)
    monkeypatch.setattr(aligned, "_NETWORK_PIXELS", 16 * 220)
    assert np.abs(lfjax.restore(dark) - whole).max() < 1e-3


def test_the_pure_function_is_what_the_api_computes():
    dark, model = underexpose(scene(grid=(3, 3), size=(21, 18))), models.load("classic")
    pure = jax.jit(lambda dark: model.apply("__call__", dark))(dark)
    np.testing.assert_allclose(lfjax.restore(dark, model="classic"), pure, atol=2e-3)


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
        (lambda lf: lfjax.restore(lf[:1, :2]), "at least 4 views"),
        (lambda lf: lfjax.restore(lf[:, :, :3]), "at least 4x4 pixels"),
        (lambda lf: lfjax.restore(lf[:4], model="paper"), "at least 5x5 views, not 4x6"),
        (lambda lf: lfjax.restore(lf, model="best"), "one of classic, fast, paper"),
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
