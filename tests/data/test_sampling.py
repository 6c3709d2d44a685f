import dataclasses

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lfjax.data.config import Augment
from lfjax.data.sampling import Data, Sampler, refocus, whole_scene
from lfjax.data.sources import Folder, Kalantari, Pairs
from lfjax.errors import InputError

PLAIN = Augment(flip=0)
EVERYTHING = Augment(
    transpose=0.5, reverse=0.5, colour_swap=0.5, halve=0.5, shear=(-1, 0, 1), tone=0.5
)


def plane(disparity, views=5, size=48):
    """A random texture at one whole disparity, by the definition of disparity."""
    texture = np.random.default_rng(0).integers(0, 256, (size, size, 3), np.uint8)
    shifts = -disparity * (np.arange(views) - views // 2)
    return np.array([[np.roll(texture, (s, t), (0, 1)) for t in shifts] for s in shifts])


def disparity_of(lf):
    """The one whole disparity that explains neighbouring views, down and across."""
    inner = np.s_[4:-4, 4:-4]
    (found,) = (
        d
        for d in range(-4, 5)
        if np.array_equal(np.roll(lf[0, 0], -d, 0)[inner], lf[1, 0][inner])
        and np.array_equal(np.roll(lf[0, 0], -d, 1)[inner], lf[0, 1][inner])
    )
    return found


def addresses(lf):
    return np.rint(lf * 65535).astype(int) - 1000


@pytest.fixture(scope="module")
def root(tmp_path_factory, addressed):
    root = tmp_path_factory.mktemp("sampling")
    files = {
        "addressed/a": addressed(6, 7, 20, 40),
        "plane/a": plane(2),
        "pairs/bright/a": plane(1) // 4 * 4,
        "pairs/dark/a": plane(1) // 4,
        "levels/a": np.full((5, 5, 16, 16, 3), 10, np.uint8),
        "levels/b": np.full((3, 3, 16, 16, 3), 20, np.uint8),
        "levels/c": np.full((5, 5, 16, 16, 3), 30, np.uint8),
    }
    for name, lf in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(root / name, lf)
    return root


@pytest.fixture(scope="module")
def sampler(root):
    def make(*sources, seed=0, **options):
        named = {
            str(index): dataclasses.replace(source, path=str(root / source.path))
            for index, source in enumerate(sources)
        }
        defaults = {"views": 3, "patch": 12, "augment": PLAIN, "cache": str(root / "cache")}
        return Sampler(Data(named, **defaults | options), seed)

    return make


def test_a_patch_is_a_crop_of_the_central_views_from_anywhere_in_the_scene(sampler, addressed):
    patches = addresses(
        sampler(Folder(path="addressed"), views="3x4").batch(0, range(300))["clean"]
    )
    scene = addressed(6, 7, 20, 40).astype(int) - 1000
    corners = patches[:, 0, 0, 0, 0, 1:]
    for patch, (y, x) in zip(patches, corners, strict=True):
        np.testing.assert_array_equal(patch, scene[1:4, 1:5, y : y + 12, x : x + 12])
    assert (set(corners[:, 0]), set(corners[:, 1])) == (set(range(9)), set(range(29)))


def test_random_windows_reach_every_view(sampler):
    batch = sampler(Folder(path="addressed"), window="random").batch(0, range(200))
    assert set(addresses(batch["clean"])[..., 0, 0, 0].ravel()) == set(range(42))


def test_a_kalantari_scene_serves_ten_of_its_sixteen_windows(root, sampler, addressed):
    (root / "kalantari").mkdir()
    lenslet = addressed(14, 14, 12, 12).transpose(2, 0, 3, 1, 4).reshape(168, 168, 3)
    cv2.imwrite(root / "kalantari/a.png", lenslet[..., ::-1])
    batch = sampler(Kalantari(path="kalantari"), views=5).batch(0, range(200))
    windows = {divmod(first, 14) for first in addresses(batch["clean"])[:, 0, 0, 0, 0, 0]}
    assert len(windows) == 10
    assert windows < {(s, t) for s in range(3, 7) for t in range(3, 7)}


@pytest.mark.parametrize(
    ("augment", "disparities"),
    [
        (Augment(flip=0.5, transpose=0.5, colour_swap=0.5, tone=0.5), {2}),
        (Augment(reverse=0.5), {-2, 2}),
        (Augment(halve=0.5), {1, 2}),
        (Augment(transpose=0.5, shear=(-1, 2)), {1, 4}),
    ],
)
def test_augmentation_turns_the_view_axes_with_the_pixels(sampler, augment, disparities):
    batch = sampler(Folder(path="plane"), views="3x4", augment=augment).batch(0, range(40))
    assert batch["clean"].shape == (40, 3, 4, 12, 12, 3)
    assert set(map(disparity_of, batch["clean"])) == disparities


def test_flips_and_transposes_give_all_eight_turns(sampler):
    batch = sampler(Folder(path="addressed"), augment=Augment(transpose=0.5)).batch(0, range(80))
    views = addresses(batch["clean"])[:, 0, 0]
    assert len({(*v[1, 0] - v[0, 0], *v[0, 1] - v[0, 0]) for v in views}) == 8


@given(disparity=st.integers(-2, 2), shear=st.integers(-2, 2))
def test_refocusing_adds_to_the_disparity(disparity, shear):
    assert disparity_of(refocus(plane(disparity), shear)) == disparity + shear


def test_a_pair_is_cut_and_turned_as_one_and_keeps_its_levels(sampler):
    batch = sampler(Pairs(path="pairs"), augment=EVERYTHING).batch(0, range(30))
    np.testing.assert_allclose(4 * batch["dark"], batch["clean"], atol=1e-6)
    assert np.abs(255 * batch["dark"] - np.rint(255 * batch["dark"])).max() < 1e-4


def test_histograms_describe_the_whole_scene_and_not_the_patch(sampler):
    batch = sampler(Pairs(path="pairs")).batch(0, range(1))
    scene = whole_scene({"clean": plane(1) // 4 * 4 / 255, "dark": plane(1) // 4 / 255}, (5, 5))
    green = plane(1)[..., 1].ravel() // 4
    for key, levels in ("histogram", green), ("clean_histogram", 4 * green):
        expected = np.bincount(levels, minlength=256) / len(levels)
        np.testing.assert_allclose(batch[key][0], expected)
        np.testing.assert_allclose(scene[key], expected)


def test_a_tone_curve_moves_the_pixels_and_their_histogram_together(sampler):
    augment = Augment(tone=1, brightness=(0.3, 0.5))
    batch = sampler(Folder(path="levels"), augment=augment).batch(0, range(20))
    means = batch["clean"].mean((1, 2, 3, 4, 5))
    assert 0.29 < means.min() < means.max() < 0.51
    np.testing.assert_allclose(batch["clean_histogram"] @ np.arange(256), 255 * means, atol=0.51)


def test_softening_blurs_each_view_and_keeps_its_mean(sampler):
    sharp, soft = (
        sampler(Folder(path="plane"), augment=Augment(soften=chance)).batch(0, range(4))["clean"]
        for chance in (0, 1)
    )
    assert (soft.std((3, 4)) < 0.85 * sharp.std((3, 4))).all()
    np.testing.assert_allclose(soft.mean((3, 4)), sharp.mean((3, 4)), atol=0.03)


def test_vivid_colours_are_stronger_and_as_bright(sampler):
    plain, strong = (
        sampler(Folder(path="plane"), augment=Augment(vivid=chance)).batch(0, range(4))["clean"]
        for chance in (0, 1)
    )
    assert strong.std(-1).mean() > 1.2 * plain.std(-1).mean()
    assert strong.mean() == pytest.approx(plain.mean(), abs=0.03)
    assert strong.min() >= 0 and strong.max() <= 1


def test_bleeding_blurs_colours_and_keeps_grey(sampler):
    sharp, bled = (
        sampler(Folder(path="plane"), augment=Augment(bleed=chance)).batch(0, range(4))["clean"]
        for chance in (0, 1)
    )
    assert bled.std(-1).mean() < 0.5 * sharp.std(-1).mean()
    assert np.abs(bled.mean(-1) - sharp.mean(-1)).mean() < 0.002


def test_a_sample_depends_on_seed_step_and_place_alone(sampler):
    sources = Folder(path="plane"), Folder(path="addressed")
    one, again, other = (sampler(*sources, augment=EVERYTHING, seed=seed) for seed in (3, 3, 4))
    second_halves = list(again.batches(range(5, 9), range(2, 4)))
    for step, half in zip(range(5, 9), second_halves, strict=True):
        np.testing.assert_array_equal(one.batch(step, range(4))["clean"][2:], half["clean"])
        assert not np.array_equal(other.batch(step, range(2, 4))["clean"], half["clean"])
    assert len({half["clean"].tobytes() for half in second_halves}) == 4


def test_sources_are_drawn_by_weight_and_a_batch_says_which_samples_are_pairs(sampler):
    batch = sampler(Folder(path="plane", weight=3), Pairs(path="pairs")).batch(0, range(400))
    assert batch["paired"].mean() == pytest.approx(0.25, abs=0.06)
    dark, clean = (batch[key][batch["paired"]] for key in ("dark", "clean"))
    np.testing.assert_allclose(4 * dark, clean, atol=1e-6)
    assert "paired" not in sampler(Pairs(path="pairs")).batch(0, range(1))


def test_thumbnails_hold_the_same_cells_of_both_exposures_and_the_dark_ones_noise(sampler, root):
    rng = np.random.default_rng(0)
    clean = np.broadcast_to(rng.uniform(0.3, 1, (24, 24, 3)), (3, 3, 24, 24, 3))
    for name, lf in ("bright", clean), ("dark", rng.normal(clean / 5, 0.01)):
        (root / "noisy" / name).mkdir(parents=True)
        np.save(root / "noisy" / name / "a.npy", lf)
    swapped = dataclasses.replace(PLAIN, colour_swap=1)
    batch = sampler(Pairs(path="noisy"), thumbnail=200, augment=swapped).batch(0, range(4))
    assert batch["clean_thumbnail"].shape == (4, 200, 3)
    np.testing.assert_allclose(batch["dark_thumbnail"], batch["clean_thumbnail"] / 5, atol=0.008)
    assert batch["noise_thumbnail"].mean() == pytest.approx(0.01, rel=0.05)


def test_grids_take_turns_and_use_the_scenes_that_are_large_enough(sampler):
    turns = sampler(Folder(path="levels"), views=(3, 5))
    for step, (side, levels) in enumerate(2 * [(3, {10, 20, 30}), (5, {10, 30})]):
        clean = turns.batch(step, range(30))["clean"]
        assert clean.shape[1:3] == (side, side)
        assert set(np.rint(255 * clean).ravel()) == levels
    with pytest.raises(InputError, match="no training scene has 3x3 views of 17x17"):
        sampler(Folder(path="levels"), patch=17)


def test_held_out_scenes_are_never_trained_on(sampler):
    held = sampler(Folder(path="levels", validation=("a",), test=("c",)))
    assert set(np.rint(255 * held.batch(0, range(30))["clean"]).ravel()) == {20}
    assert [np.rint(255 * p["clean"].mean()) for p in held.validation_patches(2)] == [10, 10]


def test_validation_patches_are_the_same_for_every_seed(sampler):
    sources = Folder(path="plane", validation=1), Folder(path="levels")
    first, second = (list(sampler(*sources, seed=seed).validation_patches(2)) for seed in (0, 1))
    np.testing.assert_equal(first, second)
    assert not np.array_equal(first[0]["clean"], first[1]["clean"])
