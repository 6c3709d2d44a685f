import json

import numpy as np
import pytest
import safetensors.numpy

from lfjax import InputError, models
from lfjax.dark import paper
from lfjax.dark.baselines import classic


def tiny_model():
    weights = np.random.default_rng(0).standard_normal((3, 4), np.float32)
    return models.Model(paper.Network(views=5, steps=5), {"a": {"kernel": weights.T}})


def with_header(path, header):
    safetensors.numpy.save_file({"a": np.zeros(1)}, path, {"lfjax": json.dumps(header)})
    return path


@pytest.mark.parametrize(("half", "tolerance"), [(False, 0), (True, 1e-3)])
def test_round_trip(tmp_path, half, tolerance):
    model = tiny_model()
    models.save(tmp_path / "m.safetensors", model, half=half)
    loaded = models.load(tmp_path / "m.safetensors", job="dark")
    assert loaded.network == model.network
    assert loaded.params["a"]["kernel"].dtype == np.float32
    np.testing.assert_allclose(loaded.params["a"]["kernel"], model.params["a"]["kernel"], tolerance)


def test_saving_replaces_nothing_unasked(tmp_path):
    (tmp_path / "m").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        models.save(tmp_path / "m", tiny_model())
    assert (tmp_path / "m").read_text() == "mine"


def test_refusals_name_the_cause(tmp_path):
    (tmp_path / "text").write_text("not a model")
    newer = with_header(tmp_path / "newer", {"format_version": 99, "model": {}})
    foreign = {"format_version": 1, "model": {"architecture": "os.path"}}
    unknown = {"format_version": 1, "model": {"architecture": "dark.paper", "wings": 2}}
    for model, cause in [
        ("fsat", "neither a model file nor one of .*fast"),
        (tmp_path / "text", "not an lfjax model file"),
        (newer, "upgrade lfjax"),
        (with_header(tmp_path / "foreign", foreign), "unknown architecture"),
        (with_header(tmp_path / "unknown", unknown), "wings"),
    ]:
        with pytest.raises(InputError, match=cause):
            models.load(model)
    with pytest.raises(InputError, match="lfjax restore"):
        models.load("paper", job="coded")


def test_a_registered_class_is_saved_and_opened_under_its_name(tmp_path, monkeypatch):
    class Mine(classic.Network):
        strength: float = 1.0

    monkeypatch.setattr(models, "_architectures", dict(models._architectures))
    model = models.Model(Mine(strength=2), {"a": np.ones(1)})
    with pytest.raises(InputError, match="register"):
        models.save(tmp_path / "m", model)
    models.register("dark.mine", Mine)
    models.save(tmp_path / "m", model)
    assert models.load(tmp_path / "m", job="dark").network == model.network
    with pytest.raises(InputError, match="another class"):
        models.register("dark.fast", Mine)


def test_a_model_has_the_shipped_curve_unless_it_has_its_own(tmp_path):
    np.testing.assert_equal(
        models.load("best").params["tone"], models.load("classic").params["tone"]
    )
    own = models.Model(classic.Network(), {"tone": {"a": np.ones(1, np.float32)}})
    models.save(tmp_path / "m", own)
    np.testing.assert_equal(models.load(tmp_path / "m").params, own.params)


@pytest.mark.parametrize("name", models.shipped_names())
def test_shipped_weights_are_small_float16_files(name):
    path = models.SHIPPED / f"{name}.safetensors"
    assert path.stat().st_size <= (7e6 if name == "paper" else 5e6)
    for tensor in safetensors.numpy.load_file(path).values():
        assert tensor.dtype == np.float16
        assert np.isfinite(tensor).all()
