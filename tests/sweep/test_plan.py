"""Sweep files as people write them, and what is refused before any work begins."""

import codecs
import json
import shutil
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knucklebones_env.errors import InputError
from knucklebones_env.yaml_input import to_yaml
from knucklebones_training.sweep.plan import Plan
from support import FIXTURES, ROOT

GRID = "seeds: [0, 1]\ngrid:\n  policy.kind: [mlp, rows]\n  ppo.entropy: [0.001, 0.03]\n"
SEARCH = "search:\n  trials: 4\n  space:\n    "


def test_a_grid_is_every_combination_over_the_base(sweep_file):
    plan = Plan(sweep_file(f"set: {{total_steps: 1e4}}\n{GRID}"), ["ppo.epochs=2"])
    configs = [plan.config(values) for values in plan.grid()]
    assert [(each.policy.kind, each.ppo.entropy) for each in configs] == [
        ("mlp", 0.001),
        ("mlp", 0.03),
        ("rows", 0.001),
        ("rows", 0.03),
    ]
    kept = {(each.total_steps, each.ppo.epochs, each.ppo.n_envs, each.threads) for each in configs}
    assert kept == {(10_000, 2, 64, 1)}
    assert plan.describe()["runs"] == 8


def test_a_choice_may_be_a_block_of_keys(sweep_file):
    plan = Plan(sweep_file("grid:\n  rules: [{}, {lines: true}, {faces: 3}]\n"))
    rules = [plan.config(values).rules for values in plan.grid()]
    assert [(each.lines, each.faces) for each in rules] == [(False, 6), (True, 6), (False, 3)]
    assert (plan.metric, plan.lower_is_better) == ("score/random", False)


@pytest.mark.parametrize(("name", "runs"), [("grid", 12), ("search", 40), ("snapshots", 10)])
def test_shipped_sweeps_are_found_from_anywhere(name, runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quick").mkdir()  # which a shipped sweep's config never means
    assert Plan(name).describe()["runs"] == runs


@pytest.mark.parametrize(
    "text",
    [
        GRID.replace("0.001", "1e-3").replace("0.03", "'3E-2'").replace("[0, 1]", '["0", 1.0]'),
        GRID.replace("mlp", "MLP") + "metric: Regret\t# lower is better\nset:\n  # seed: 1\n",
        "seeds:\n- 0\n- 1\ngrid:\n  policy:\n    kind: [mlp, rows]\n  ppo: {entropy: [.001, .03]}",
        GRID.replace("[0, 1]", "[&zero 0, 1]") + "gpus: *zero\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_spelling_and_encoding_change_nothing(text, encoding, sweep_file):
    expected = Plan(sweep_file(GRID)).describe()
    file = sweep_file(text)
    saved = file.with_name("my swéep.yml")
    saved.write_bytes(codecs.encode(file.read_text().replace("\n", "\r\n"), encoding))
    assert Plan(saved).describe() == expected


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("seds: [1]", 2, "Did you mean 'seeds'"),
        ("seeds: 3", 2, "[0, 1, 2]"),
        ("seeds: [1, 1]", 2, "twice"),
        ("seeds: [-1]", 2, "seeds.0"),
        ("grid:\n\tppo.epochs: [1]", 3, "tab"),
        ("grid: [1, 2]", 2, "block of config keys"),
        ("grid:\n  ppo.epochs: [1]\n  ppo.entrpy: [0.1]", 4, "Did you mean 'entropy'"),
        ("grid:\n  learning_rate: [0.1]", 3, "Did you mean 'optimizer.learning_rate'"),
        ("grid:\n  ppo.epochs: [1, many]\n  ppo.entropy: [0]", 3, "whole number, not 'many'"),
        ("grid:\n  ppo.epochs: 1, 2", 3, "brackets"),
        ("grid:\n  ppo.epochs: []", 3, "no values"),
        ("grid:\n  seed: [1, 2]", 3, "seeds: [0, 1, 2]"),
        ("grid:\n  ppo.entropy: {low: 0, high: 1}", 3, "in a search"),
        ("grid:\n  algorithm: [ppo, td]", 3, "cannot train"),
        ("set: {ppo.epochs: 1}\ngrid:\n  ppo: {epochs: [2]}", 4, "also given on line 2"),
        ("set:\n  evaluation.against: [gredy]", 3, "Did you mean 'greedy'"),
        ("metric: exploitability", 2, "evaluation.exploitability: true"),
        ("set:\n  evaluation.exploitability: true", 3, "too large"),
        ("set: {rules.lines: true}\nmetric: regret", 3, "score/random"),
        (f"{SEARCH}ppo.entropy: {{low: 1, high: 0}}", 5, "Make low the lesser"),
        (f"{SEARCH}ppo.entropy: {{low: 0, high: 1, log: yes}}", 5, "above 0"),
        (f"{SEARCH}ppo.entropy: {{low: 0}}", 5, "'high' is missing"),
        (f"{SEARCH}ppo.entropy:\n      low: 0\n      hihg: 1", 7, "Did you mean 'high'"),
        (f"{SEARCH}ppo.entrpy: {{low: 0, high: 1}}", 5, "Did you mean 'entropy'"),
        (f"{SEARCH}policy.kind: {{low: 0, high: 1}}", 5, "needs a list"),
        (f"{SEARCH}ppo.gae_lambda: {{low: 0.5, high: 2}}", 5, "less than or equal to 1"),
        (f"{SEARCH}ppo.epochs: {{low: 1, high: 2.5}}", 5, "whole number"),
        (f"{GRID}{SEARCH}ppo.epochs: [1]", 3, "cannot be combined"),
        ("grid:\n" + "".join(f"  k{n}: [1, 2, 3]\n" for n in range(200)), 2, "10,000 runs"),
    ],
)
def test_a_fault_is_told_with_its_line_and_fix(text, line, said, sweep_file):
    with pytest.raises(InputError) as refused:
        Plan(sweep_file(text))
    assert f"sweep.yaml, line {line}:" in str(refused.value)
    assert said in str(refused.value)


def test_a_fault_in_the_base_config_is_told_with_that_file(sweep_file, tmp_path):
    file = sweep_file(GRID)
    (tmp_path / "tiny.yaml").write_text("seed: 1\ntotal_step: 5\n")
    with pytest.raises(InputError, match=r"tiny.yaml, line 2.*total_steps"):
        Plan(file)


@pytest.mark.parametrize("override", ["seed=1", "ppo.entropy=0", "ppo={entropy: 0}"])
def test_an_override_cannot_hide_what_the_sweep_varies(override, sweep_file):
    with pytest.raises(InputError, match="The sweep varies"):
        Plan(sweep_file(GRID), [override])


def test_an_override_cannot_hide_a_key_of_a_varied_block(sweep_file):
    file = sweep_file("grid:\n  rules: [{}, {faces: 3}]\n")
    with pytest.raises(InputError, match=r"The sweep varies rules\.faces"):
        Plan(file, ["rules.faces=2"])
    assert Plan(file, ["rules.lines=true"]).describe()["first_config"]["rules"]["lines"]


@pytest.mark.parametrize("metric", ["gap", "exploitability"])
def test_a_small_game_can_rank_by_an_exact_figure(metric, sweep_file):
    file = sweep_file(f"metric: {metric}")
    plan = Plan(file, ["rules.faces=2", "evaluation.exploitability=true"])
    assert (plan.metric, plan.lower_is_better) == (metric, True)


def test_paths_reach_the_configs_as_typed(sweep_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["007", "7", "1e3", "1.10", "no"]
    for name in names:
        shutil.copytree(FIXTURES / "run-v1", name)
    plan = Plan(sweep_file(f"grid:\n  start_from: [{', '.join(names)}]"))
    assert plan.describe()["varied"] == {"start_from": names}
    for plan in (
        Plan(sweep_file("set: {start_from: 007}")),
        Plan(sweep_file(""), ["start_from=007"]),
    ):
        assert plan.config({}).start_from == "007"


def test_a_base_config_is_found_beside_the_file_and_never_guessed(tmp_path):
    def base(word):
        (tmp_path / "sweep.yaml").write_text(f"config: {word}")
        return Plan(tmp_path / "sweep.yaml").config({}).total_steps

    for name in ("007", "quick"):
        (tmp_path / name).write_text("total_steps: 1234")
    assert base("007") == base("./quick") == 1234 != base("shipped:quick")
    with pytest.raises(InputError, match=r"line 1.*\./quick.*shipped:quick"):
        base("quick")


def test_without_ray_the_command_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    refused = cli("sweep", "grid", "--out", "unused")
    assert refused.code == 2 and "knucklebones-env[ray]" in refused.err


_KEYS = st.sampled_from(
    [
        "ppo",
        "ppo.epochs",
        "ppo.epochs.x",
        "epochs",
        "entropy",
        "ppo.entropy",
        "policy.hidden",
        "policy.kind",
        "rules",
        "rules.stake",
        "evaluation.against",
        "total_steps",
        "threads",
        "low",
        "high",
        "log",
        ".",
        "ppo.",
    ]
)
_VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2, 0.5, -1, 1e30, "mlp", "greedy", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)
_BLOCKS = st.dictionaries(_KEYS, _VALUES, max_size=2)
_SEARCHES = st.fixed_dictionaries({"trials": st.just(2), "space": _BLOCKS})
_PARTS = {"set": _BLOCKS, "grid": _BLOCKS, "search": _SEARCHES | _VALUES}


@given(st.fixed_dictionaries({}, optional=_PARTS))
def test_any_file_is_a_plan_or_a_clear_refusal(tmp_path, data):
    file = tmp_path / "any.yaml"
    file.write_text(to_yaml(data), "utf-8")
    with suppress(InputError):
        assert json.loads(json.dumps(Plan(file).describe()))["runs"] >= 1


def test_the_experiments_page_shows_the_sweep_that_it_runs():
    _comment, body = (ROOT / "configs/sweeps/snapshots.yaml").read_text().split("\n", 1)
    assert body in (ROOT / "docs/experiments.md").read_text("utf-8")
