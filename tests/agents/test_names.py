"""Which agent a word or a file gives, under which rules, and with what origin."""

import shutil
from dataclasses import replace

import pytest

import knucklebones_env as kb
from knucklebones_env.agents import checkpoints
from knucklebones_env.agents.checkpoints import checkpoint_file, checkpoint_names
from knucklebones_env.files import shipped
from knucklebones_env.networks.export import Export

CHECKPOINTS = shipped("checkpoints")


@pytest.fixture
def twins(tmp_path, monkeypatch):
    """A working folder in which `quick`, `greedy` and `random` hold the `beginner` policy."""
    monkeypatch.chdir(tmp_path)
    for name in ("quick", "greedy", "random"):
        shutil.copytree(CHECKPOINTS / "beginner", tmp_path / name)


@pytest.mark.parametrize("word", ["quick", "sample:quick", "mixed:0.1:greedy"])
def test_a_word_that_is_a_name_and_a_path_is_refused_with_both_spellings(twins, cli, word):
    name = word.split(":")[-1]
    for command in (
        ["evaluate", word],
        ["evaluate", "ppo", "--against", word],
        ["tournament", "ppo", word],
    ):
        outcome = cli(*command)
        assert outcome.code == 2 and f"./{name}" in outcome.err and f"shipped:{name}" in outcome.err
    for call in (kb.load_opponent, kb.evaluate, kb.gap, kb.regret_by_stage, kb.TreeSearch):
        with pytest.raises(ValueError, match=f"shipped:{name}"):
            call(word)


def test_each_spelling_gives_its_own_agent(twins):
    own, ours, beginner = map(kb.load_opponent, ("./quick", "shipped:quick", "beginner"))
    assert own.fingerprint() == beginner.fingerprint() != ours.fingerprint()
    for word in ("sample:shipped:quick", "shipped:sample:quick"):
        assert kb.load_opponent(word).name == "sample:quick"


def test_a_cards_own_baselines_never_come_from_the_working_folder(twins, small_tables):
    card = kb.evaluate("expectimax:1", rules={"faces": 3}, games=2)
    assert [result["opponent"] for result in card["results"]][:2] == ["random", "greedy"]


def test_with_no_rules_an_opponent_takes_those_in_its_file():
    for spec in ("lines", "sample:lines", CHECKPOINTS / "lines" / "policy.safetensors"):
        assert kb.load_opponent(spec).rules == kb.Rules(lines=True)
    with pytest.raises(ValueError, match="plays the rules"):
        kb.load_opponent("lines", lines=False)


def test_selfplay_is_the_checkpoint_for_the_rules_in_play(tmp_path, monkeypatch):
    shutil.copytree(CHECKPOINTS / "beginner", tmp_path / "selfplay")
    shutil.copytree(CHECKPOINTS / "betting", tmp_path / "selfplay-anything")
    expected = [kb.load_opponent(name).fingerprint() for name in ("beginner", "betting")]
    monkeypatch.setattr(checkpoints, "shipped", lambda _: tmp_path)
    found = [kb.load_opponent("selfplay", **rules) for rules in ({}, {"betting": True})]
    assert [agent.fingerprint() for agent in found] == expected
    assert checkpoint_names() == ["selfplay"]
    for rules in ({"faces": 3}, {"betting": True, "stake": 2}, {"lines": True}):
        with pytest.raises(ValueError, match=r"shipped for .*betting=true.*train selfplay --rules"):
            kb.load_opponent("selfplay", **rules)
    start = checkpoint_file("selfplay", kb.Rules(betting=True, faces=3))
    assert start.parent.name == "selfplay-anything"


@pytest.mark.parametrize(
    ("origin", "answer_key"),
    [
        ({"config": {}, "answer_key": True}, True),
        ({"config": {"start_from": "champion-net"}}, True),
        ({"config": {"opponents": {"fixed": ["greedy", "sample:champion-2"]}}}, True),
        ({"config": {"start_from": "runs/champion"}, "answer_key": False}, False),
        ({"config": {"start_from": "quick"}}, False),
    ],
)
def test_an_export_keeps_its_teachers_origin(tmp_path, origin, answer_key):
    file = tmp_path / "pupil.safetensors"
    replace(Export.load(CHECKPOINTS / "beginner"), origin=origin).save(file)
    assert kb.load_opponent(file).origin.answer_key == answer_key


@pytest.mark.slow
def test_the_origin_survives_export_to_onnx_and_back(tmp_path):
    from knucklebones_training.networks.onnx_export import read_onnx, write_onnx

    export, file = Export.load(CHECKPOINTS / "champion-net"), tmp_path / "net.onnx"
    write_onnx(export, file)
    found, expected = kb.load_opponent(file).origin, kb.load_opponent("champion-net").origin
    assert found.answer_key and replace(found, files=()) == replace(expected, files=())
    assert read_onnx(file).origin == export.origin
    with pytest.raises(ValueError, match="force=True"):
        write_onnx(export, file)
