"""One importer serves every command that takes a user's code."""

import sys

import pytest

from knucklebones_env.errors import InputError
from knucklebones_env.user_code import UserCode


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("file", "spec"),
    [
        ("spelled_a.py", "spelled_a:Outer.inner"),
        ("spelled_b.py", " spelled_b.py:Outer.inner "),
        ("spelled_c/module.py", "spelled_c.module:Outer.inner"),
        ("some folder/spelled_d.py", "some folder/spelled_d.py:Outer.inner"),
        ("spelled-e.py", "spelled-e:Outer.inner"),
        ("06_spelled.py", "./06_spelled.py:Outer.inner"),
    ],
)
def test_code_is_found_however_it_is_spelled(tmp_path, monkeypatch, file, spec):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(f"class Outer:\n    inner = {file!r}\n")
    code = UserCode.parse(spec)
    monkeypatch.chdir(tmp_path.parent)
    with code.loading("agent", "a function") as loaded:
        assert loaded == file


@pytest.mark.parametrize("spec", ["ppo", "expectimax:3", "runs/a.onnx", r"C:\runs\a", "net.py"])
def test_names_and_paths_are_not_code(spec):
    assert UserCode.parse(spec) is None


def test_a_failed_check_is_a_failure_to_load():
    loading = UserCode.parse("math:pi").loading("agent", "a function")
    with pytest.raises(InputError, match="math:pi did not load: TypeError"), loading as loaded:
        loaded()


@pytest.mark.parametrize(
    "command",
    [
        "evaluate leaves:act",
        "tournament leaves:act greedy",
        "record leaves:act greedy --out games.jsonl",
        "benchmark leaves:learn --out results",
        "train quick --learner leaves:Mine --out run",
        "train quick --network leaves:Mine --out run",
    ],
)
def test_a_module_that_exits_on_import_did_not_load(cli, tmp_path, command):
    if command.startswith("train"):
        pytest.importorskip("torch")
    (tmp_path / "leaves.py").write_text("import sys\nsys.exit(0)\n")
    outcome = cli(*command.split())
    assert outcome.code == 2 and "did not load: SystemExit" in outcome.err
