import dataclasses
import re
from pathlib import Path
from typing import get_args

import pytest
from flax.traverse_util import flatten_dict
from hypothesis import given, settings
from hypothesis import strategies as st

from lfjax.data.sources import AnySource
from lfjax.errors import InputError
from lfjax.training import config

TEXT = """\
# Für Müller's camera
steps: 1e3
model: {architecture: dark.paper, views: 5}
optimizer:
  kind: muon
  learning_rate: 1e-3
data:
  views: [5, 5x7]
  sources:
    mine:
      kind: folder
      path: C:\\Users\\Müller\\new scenes
      validation: 2
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "mine.yaml"
    path.write_text(TEXT, encoding="utf-8")
    return path


def test_a_config_holds_only_what_differs_from_the_defaults(path):
    loaded = config.load(path)
    assert (loaded.workdir, loaded.steps, loaded.data.patch) == ("runs/mine", 1000, 128)
    assert type(loaded.steps) is int
    assert loaded.optimizer.learning_rate == 0.001
    assert loaded.data.grids == [(5, 5), (5, 7)]
    assert loaded.data.sources["mine"].path == r"C:\Users\Müller\new scenes"
    assert config.parse(config.plain(loaded)) == loaded


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_a_config_saved_on_windows_is_the_same_config(path, tmp_path, encoding):
    mark = "\ufeff" if encoding.startswith("utf-16") else ""
    (tmp_path / path.name).write_text(mark + TEXT, encoding=encoding, newline="\r\n")
    assert config.load(tmp_path / path.name) == config.load(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("cp1252"), "save it as UTF-8"),
        (TEXT.replace("  kind: muon", "\tkind: muon").encode(), "takes no tabs.*line 5"),
        (TEXT.encode() + rb'workdir: "C:\Users"', "no Windows paths in double quotes.*line 14"),
        (TEXT.encode() + rb'workdir: "D:\new"', "workdir .* put backslashes in single quotes"),
        (TEXT.encode() + b"steps: 5\n", "duplicate key steps"),
        (b"- steps", "must hold keys and values"),
        (b"", "model.architecture is missing"),
        (b"extends: bad.yaml", "extends itself"),
        (b"extends: lost.yaml", "can't read the config .*lost.yaml"),
    ],
)
def test_a_file_that_is_no_config_gets_one_line(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_bytes(content)
    with pytest.raises(InputError, match=f"^[^\n]*{message}[^\n]*$"):
        config.load(tmp_path / "bad.yaml")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        (
            "optimizer.learning_rat=1",
            "optimizer.learning_rat: did you mean optimizer.learning_rate",
        ),
        ("task.camera.gama=[1,2]", "task.camera.gama: did you mean task.camera.gamma"),
        ("data.sources.mine.subset=20", "unknown key data.sources.mine.subset"),
        ("steps=many", "steps must be a whole number, not 'many'"),
        ("steps=2.5", "steps must be a whole number, not 2.5"),
        ("steps=true", "steps must be a whole number, not True"),
        ("steps=0", "steps must be 1 to"),
        ("optimizer.learning_rate=0,001", "optimizer.learning_rate must be a finite number"),
        ("optimizer.learning_rate=.nan", "optimizer.learning_rate must be a finite number"),
        ("optimizer.learning_rate=-1", "optimizer.learning_rate must be above 0"),
        ("optimizer.accumulate=3", "optimizer.accumulate must be a divisor of data.batch (2)"),
        ("optimizer=adam", "optimizer must be a section of keys"),
        ("parallel=threads", "parallel must be jit or pmap"),
        ("model.steps=4", "model.steps must be 3 or 5"),
        ("model.views=2", "model.views must be at least 3"),
        ("model.architecture=os.path", "model.architecture: unknown architecture"),
        ("task.dft=-1", "task.dft must not be negative"),
        ("data.views=9y9", "data.views must be a grid such as 9 or 3x5"),
        ("data.augment.flip=50", "data.augment.flip must be a probability"),
        ("data.augment.brightness=[0.5]", "data.augment.brightness must be a list of 2"),
        ("data.sources.mine=null", "data.sources must be at least one"),
        ("data.sources.more.path=x", "data.sources.more.kind must be folder or pairs"),
        ("data.sources.more.kind=pairs", "data.sources.more.path is missing"),
        ("data.sources.mine.test=[12]", "mine.test[0] must be text, not 12: put it in quotes"),
        ("data.sources.mine.white_level=0", "data.sources.mine.white_level must be above 0"),
        ("data.patch=${size}", "data.patch"),
        ("data.views=[5", "can't read the value of data.views"),
        ("hosts={coordinator: a, count: 2, index: 2}", "hosts.index must be 0 to 1"),
        ("workdir=gs://bucket/run", "workdir must be a folder on a local or mounted disk"),
        ("init_from=nothing", "init_from: nothing is neither a model file"),
        ("format_version=3", "upgrade lfjax"),
        ("steps", "an override must look like key.path=value"),
    ],
)
def test_a_bad_value_names_its_key(path, override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        config.load(path, [override])


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | st.floats() | st.text("x1 ", max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("kind"), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def spelled_out(path):
    return config.plain(config.load(path))


@settings(max_examples=300)
@given(data=st.data(), value=ANYTHING)
def test_any_value_of_any_key_is_taken_or_refused_by_name(spelled_out, data, value):
    keys = data.draw(st.sampled_from(list(flatten_dict(spelled_out))))
    keys = keys[: data.draw(st.sampled_from([-1, None, None, None])) if len(keys) > 1 else None]
    for key in reversed(keys):
        value = {key: value}
    try:
        loaded = config.parse(config.merge(spelled_out, value))
    except InputError as error:
        assert keys[0] in str(error)
    else:
        assert config.parse(config.plain(loaded)) == loaded


def test_a_config_extends_another_and_overrides_come_last(path, tmp_path):
    child = tmp_path / "child.yaml"
    child.write_text(f"extends: {path}\nsteps: 5\nmodel: {{width: 8}}\nseed: 1\n", encoding="utf-8")
    loaded = config.load(child, ["seed=2", "data.batch=${model.width}"])
    assert (loaded.workdir, loaded.steps, loaded.seed) == ("runs/child", 5, 2)
    assert (loaded.model.views, loaded.model.width, loaded.data.batch) == (5, 8, 8)


def test_another_optimiser_keeps_its_settings_and_another_kind_of_source_starts_afresh(path):
    loaded = config.load(path, ["optimizer.kind=adam", "data.sources.mine.kind=procedural"])
    assert (loaded.optimizer.kind, loaded.optimizer.learning_rate) == ("adam", 0.001)
    assert loaded.data.sources["mine"].validation == 0


def test_the_manual_names_every_key_of_the_trainer(spelled_out):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    keys = {keys[-1] for keys in flatten_dict(spelled_out) if keys[0] not in ("model", "task")}
    keys |= {field.name for kind in get_args(AnySource) for field in dataclasses.fields(kind)}
    assert keys - named == set()
