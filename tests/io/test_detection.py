import cv2
import numpy as np
import pytest
from skimage import data

import lfjax
from lfjax.io import load
from tests.io.scenes import assert_refused, floats, noise, pack, save_image, scene


def darkened(levels):
    grain = np.random.default_rng(0).normal(2, 1.2, levels.shape)
    return np.rint(levels / 25 + grain).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
@pytest.mark.parametrize(
    ("grid", "layout"),
    [
        *[(grid, "mosaic") for grid in [(2, 2), (3, 5), (8, 8), (9, 9)]],
        *[(grid, "lenslet") for grid in [(5, 5), (7, 7)]],
    ],
)
def test_grid_and_layout_from_content(tmp_path, grid, layout, name, dark):
    levels = scene(grid)
    levels = darkened(levels) if dark else levels
    loaded = load(save_image(tmp_path / name, pack(levels, layout)))
    assert loaded.lf.shape == levels.shape
    assert np.abs(loaded.lf - floats(levels)).mean() < 0.02
    assert loaded.findings == (
        f"found {grid[0]}x{grid[1]} views in {layout} layout, from its content",
    )


@pytest.mark.parametrize(("side", "layout"), [(14, "lenslet"), (15, "lenslet"), (15, "mosaic")])
def test_lytro_fields_with_black_corners(tmp_path, side, layout):
    radius = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) / (side / 2)
    light = np.clip(3.3 - 3 * radius, 0, 1)[..., None, None, None]
    levels = (scene((side, side), (47, 61), disparity=0) * light * 257).astype(np.uint16)
    weighted = np.concatenate([levels, levels[..., 1:2]], axis=-1)
    path = save_image(tmp_path / "x.png", pack(weighted, layout))
    np.testing.assert_array_equal(lfjax.read(path), floats(levels))


@pytest.mark.parametrize("name", ["x.png", "x.jpg", "print_4x6.jpg", "jeep_4x4.jpg"])
@pytest.mark.parametrize("photograph", [data.astronaut, data.brick, data.coffee, data.rocket])
def test_an_ordinary_photograph(tmp_path, photograph, name):
    path = save_image(tmp_path / name, np.atleast_3d(photograph())[:360, :480])
    assert_refused(path, "ordinary photograph.*--grid.*--layout")


def test_jpeg_blocks_are_no_lenslets(tmp_path):
    smooth = cv2.resize(data.microaneurysms(), (2016, 1512), interpolation=cv2.INTER_CUBIC)
    path = save_image(tmp_path / "x.jpg", smooth[..., None], cv2.IMWRITE_JPEG_QUALITY, 85)
    assert_refused(path, "ordinary photograph")


@pytest.mark.parametrize(
    ("name", "layout"), [("a_3x4.png", "mosaic"), ("a 3X4 lenslet.png", "lenslet")]
)
def test_the_name_serves_where_the_pixels_show_nothing(tmp_path, name, layout):
    levels = noise((3, 4, 20, 24, 3))
    loaded = load(save_image(tmp_path / name, pack(levels, layout)))
    np.testing.assert_array_equal(loaded.lf, floats(levels))
    assert "name alone" in loaded.findings[0]


def test_content_gives_the_layout_that_the_name_leaves_open(tmp_path):
    path = save_image(tmp_path / "a_5x5.png", pack(scene(), "lenslet"))
    np.testing.assert_array_equal(lfjax.read(path), floats(scene()))


def test_a_name_or_lone_option_that_the_pixels_contradict(tmp_path):
    image = pack(scene((3, 3)), "mosaic")
    assert_refused(save_image(tmp_path / "a_4x4.png", image), "3x3 .* name says 4x4")
    assert_refused(save_image(tmp_path / "a.png", image), "3x3 .*mosaic", layout="lenslet")
    assert_refused(tmp_path / "a.png", "don't divide into 5x5", grid=5)


def test_real_single_images_under_any_name(shared_data, tmp_path):
    paths = sorted(p for p in shared_data.rglob("*.jp*g") if "photo-pairs" not in p.parts)
    assert paths
    for path in paths:
        (tmp_path / "x.jpg").write_bytes(path.read_bytes())
        packing = f"{path.stem.rpartition('_')[2]} views in mosaic"
        if "dark-pairs" in path.parts:
            packing = "7x7 views in lenslet"
        assert packing in load(tmp_path / "x.jpg", views=1).findings[0], path


def test_real_folders(shared_data):
    pleno = load(shared_data / "formats/jpeg-pleno-10bit")
    assert (pleno.lf.shape, pleno.bit_depth) == ((3, 3, 32, 32, 3), 10)
    assert 0.9 < pleno.lf.max() <= 1
    folder = shared_data / "formats/views-3x3"
    view = cv2.imread(str(folder / "SAI_01_03.png"), cv2.IMREAD_COLOR_RGB)
    np.testing.assert_array_equal(lfjax.read(folder)[0, 2], floats(view))
