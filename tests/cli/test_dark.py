from pathlib import Path

import cv2
import numpy as np
import pytest

import lfjax
from lfjax.cli.app import app
from tests.api.test_dark import scene, underexpose


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def dark():
    return underexpose(scene(), 30, 0.05)


def run(line):
    return app(line.split(), standalone_mode=False)


def test_restore_says_what_it_found_in_the_files_own_levels(dark, capsys):
    raw = np.uint16(2048 + 14335 * dark)
    raw[0, 1] = 0
    np.save("raw.npy", raw)
    run("restore raw.npy -o out.npy --white-level 16383 --black-level 2048 --white-balance 1,1,1")
    expected, findings = lfjax.restore(raw / 16383, black_level=2048 / 16383, return_findings=True)
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-3)
    line = f"raw.npy: noise {16383 * findings.noise:.3g} of 16383, black level 2048, +"
    said = capsys.readouterr().err
    assert line in said and "view (0, 1)" in said


def test_same_tone_gives_all_inputs_one_curve_and_a_bad_one_stops_nothing(dark, capsys):
    frames = [dark, dark / 2]
    for name, frame in zip("ab", frames, strict=True):
        np.save(f"{name}.npy", frame)
    Path("bad.npy").write_text("not an array")
    assert run("restore a.npy bad.npy b.npy -o {name}.out.npy --same-tone") == 1
    assert capsys.readouterr().err.count("Error: bad.npy") == 1
    curve = lfjax.tone_curve(frames)
    for name, frame in zip("ab", frames, strict=True):
        np.testing.assert_array_equal(np.load(f"{name}.out.npy"), lfjax.restore(frame, curve=curve))


def test_one_photograph_is_denoised(capsys):
    clean = scene(grid=(1, 1))[0, 0]
    noisy = np.random.default_rng(0).normal(255 * clean, 15).round().clip(0, 255)
    cv2.imwrite("photo.png", np.uint8(noisy))
    run("denoise photo.png -o out.png --grid 1x1")
    assert (cv2.imread("out.png") - 255 * clean).std() < 9
    assert "photo.png: noise 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--white-balance warm", "auto or gains"),
        ("--white-balance 1,2", "red, green and blue"),
        ("--black-level 300", r"under white \(255\)"),
        ("--black-level -1", "from 0"),
        ("--model paper --same-tone", "one step"),
    ],
)
def test_bad_options_name_their_cause_and_write_nothing(dark, options, cause):
    np.save("dark.npy", np.uint8(255 * dark))
    with pytest.raises(lfjax.InputError, match=cause):
        run(f"restore dark.npy -o out.npy {options}")
    assert not Path("out.npy").exists()
