import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from knucklebones_env.errors import InputError
from knucklebones_env.files import shipped
from knucklebones_env.game.options import Rules
from knucklebones_env.runs import flattened
from knucklebones_env.yaml_input import parse_yaml
from knucklebones_training.loading import find_config, load_config, stored_config
from support import FIXTURES, ROOT, python

SHIPPED = sorted({f.stem for f in shipped("configs").rglob("*.yaml") if f.parent.name != "sweeps"})
PLAIN = """\
seed: 8
total_steps: 1000000
checkpoint_every: 1000000
rules:
  lines: true
policy:
  kind: mlp
optimizer:
  learning_rate: 0.0003
"""


@pytest.fixture
def load(tmp_path):
    def written(text, *overrides, encoding="utf-8"):
        (path := tmp_path / "my cönfig.yml").write_bytes(text.encode(encoding))
        return load_config(path, overrides)

    return written


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "\t# é\n\t\n"),
        (": ", ":\t"),
        (" ", "\u00a0"),
        ("0.0003", "3e-4"),
        ("0.0003", "'3E-4'"),
        ("1000000", "1e6"),
        ("1000000", "1_000_000"),
        ("1000000", '"1000000.0"'),
        ("seed: 8", "---\nseed: 08"),
        ("mlp", "MLP"),
        ("true", "Yes"),
        ("true", "'TRUE'"),
        ("1000000\ncheckpoint_every: 1000000", "&n 1e6\ncheckpoint_every: *n"),
        ("  kind: mlp", "  <<: {kind: rows, hidden: [128, 128]}\n  kind: mlp"),
        ("rules:", "ppo:\n#  epochs: 3\nrules:"),
    ],
)
def test_a_config_as_people_write_it(load, old, new):
    config = load(PLAIN.replace(old, new))
    assert config == load(PLAIN)
    assert (config.seed, config.total_steps, config.optimizer.learning_rate) == (8, 10**6, 3e-4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_config_as_editors_save_it(load, encoding):
    assert load("# café\n" + PLAIN, encoding=encoding) == load(PLAIN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: 1\ntotal_step: 5", r"line 2: 'total_step'.*Did you mean 'total_steps'"),
        ("ppo:\n  epoch: 2", r"line 2: 'ppo.epoch'.*Did you mean 'epochs'"),
        ("learning_rate: 1", "Did you mean 'optimizer.learning_rate'"),
        ("seed: 1\n\nseed: 2", "line 3: the key 'seed' is repeated from line 1"),
        ("ppo:\n\tepochs: 2", "line 2: 'epochs' is indented with a tab"),
        ("\nseed: many", "line 2: seed should be a whole number, not 'many'"),
        ("seed: 1.5", "whole number"),
        ("seed: true", "whole number"),
        ("seed:", "not nothing"),
        ("total_steps: 1,000", "whole number"),
        ("total_steps: 0", "greater than or equal to 1"),
        ("optimizer: {learning_rate: .nan}", "should be a number"),
        ("policy:\n  kind: row", r"line 2: policy.kind.*Did you mean 'rows'"),
        ("policy: mlp", r"block of keys \(kind, hidden, "),
        ("policy: {hidden: [99999]}", "less than or equal to 2048"),
        ("rules:\n  faces: 6\n  stake: 2", r"line 3: .*betting is off"),
        ("rules: {lines: true}\npolicy: {kind: afterstate}", r"classic.*lines=true"),
        ("algorithm: td\nrules: {betting: on}", r"classic.*betting=true"),
        ("opponents: {latest: 0, snapshots: 0}", "nobody to play"),
        ("seed: !!python/object/apply:os.getpid []", "tag"),
        ("", "is empty"),
        ("# seed: 1\n", "is empty"),
        ("policy: {hidden: [8,8,8,8,8,8,8,8,8]}", r"hidden lists 9 values, and takes at most 8\.$"),
        ("algorithm: os:getpid", "no algorithm.*never imports code"),
        ("- seed", "not a config"),
        ("seed: [1", "not valid YAML"),
        ("seed: 1\n---\nseed: 2", "second YAML document"),
        ("a: &a [*a]", "past the limit"),
        ("a: &a {<<: *a}", "past the limit"),
        pytest.param("a: " + "[" * 100_000, "past the limit", id="deep"),
        pytest.param("#" * 300_000, "over the limit", id="large"),
        pytest.param(
            "a0: &a0 [1]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "aliases expanded",
            id="aliases",
        ),
    ],
)
def test_a_fault_gets_its_line_key_and_fix(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


def test_overrides_win_and_their_faults_are_their_own(load):
    config = load(
        PLAIN,
        "seed=3",
        "policy.hidden=[8,4]",
        "opponents.fixed=expectimax:2",
        "ppo={epochs: 3}",
        "opponents.fixed_weight=1",
    )
    assert (config.seed, config.policy.hidden, config.ppo.epochs) == (3, [8, 4], 3)
    assert (config.opponents.fixed, config.policy.kind) == (["expectimax:2"], "mlp")
    with pytest.raises(InputError, match="In the overrides: seed"):
        load(PLAIN, "seed=x")


def test_overrides_from_python_take_any_spelling_of_their_values(tmp_path):
    given = {
        "total_steps": 5e5,
        "seed": np.int64(1),
        "policy": {"kind": "mlp", "hidden": (np.uint8(8), 4.0)},
        "ppo.entropy": np.float32(0.5),
        "ppo.average_rolls": np.True_,
        "opponents.fixed": tmp_path,
        "rules": Rules(faces=3),
    }
    typed = ["total_steps=500000", "seed=1", "policy={kind: mlp, hidden: [8, 4]}", "rules.faces=3"]
    typed += ["ppo={entropy: 0.5, average_rolls: true}", f"opponents.fixed={tmp_path}"]
    dumps = [load_config("best_response", each).model_dump_json() for each in (given, typed)]
    assert dumps[0] == dumps[1]


@given(st.text("ab:-[]{},&*!<>|#'\"?%@ \t\n0.e_", max_size=30) | st.text(max_size=20))
def test_any_text_is_refused_or_becomes_plain_data(text):
    with suppress(InputError):
        data = parse_yaml(text, "test").data
        assert json.loads(json.dumps(data)) == data


@given(
    key=st.sampled_from(list(flattened(load_config("quick").model_dump()))),
    value=st.text("0123456789-.e[], truefals{}:", max_size=9),
)
def test_any_override_is_refused_or_resolves_to_a_config_that_loads_again(key, value):
    with suppress(InputError):
        config = load_config("quick", [f"{key}={value}"])
        assert stored_config(config.model_dump()) == config


def test_every_fault_is_told_at_once(load):
    text = "rules: {faces: 9, line: on}\nseed: x\nppo: {epochs: 0, entrpy: 1}\nprecision: bfloat16"
    with pytest.raises(InputError) as refused:
        load(text, "value.explore=0.3")
    for said in (
        "faces",
        "line 2: seed",
        "ppo.epochs",
        "'entropy'",
        "line 4: prec",
        "value.explore",
    ):
        assert said in str(refused.value)
    assert len(str(refused.value).splitlines()) == 7


@pytest.mark.parametrize(
    ("name", "key", "meant"),
    [
        ("selfplay", "batch_size", "ppo.batch_size"),
        ("dqn", "batch_size", "dqn.batch_size"),
        ("selfplay", "dqn.batch_size", "ppo.batch_size"),
        ("selfplay", "ent_coef", "ppo.entropy"),
        ("sb3", "sb3.vf_coef", "sb3.value_weight"),
        ("dqn", "buffer_size", "dqn.memory"),
        ("mlp", "total_timesteps", "total_steps"),
    ],
)
def test_a_misplaced_key_is_offered_as_this_learners(name, key, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        load_config(name, {key: 64})


@pytest.mark.parametrize(
    ("name", "override"),
    [
        ("selfplay", "value.explore=0.3"),
        ("td", "ppo.epochs=2"),
        ("td", "opponents.fixed=greedy"),
        ("selfplay", "precision=bfloat16"),
        ("sb3", "precision=bfloat16"),
        ("piece-td", "precision=bfloat16"),
        ("piece-td", "device=cuda"),
        ("selfplay", "opponents.snapshot_every=1e6"),
        ("selfplay", "opponents.max_snapshots=2"),
        ("best_response", "opponents.sampling=hardest"),
        ("quick", "opponents.fixed_weight=1"),
        ("sb3", "opponents.fixed_weight=2"),
        ("mlp", "ppo.hindsight=true"),
        ("mlp", "ppo.return_weight=0.5"),
        ("open_hand", "policy.kind=flat ppo.hindsight=true"),
        ("selfplay", "ppo.average_rolls=true ppo.hindsight=true"),
    ],
)
def test_a_key_that_the_run_would_not_read_is_refused(name, override):
    key = override.split()[-1].partition("=")[0]
    with pytest.raises(InputError, match=f"{key} would not be read|would not read {key}"):
        load_config(name, override.split())


def test_start_from_does_not_replace_an_activation_that_was_given(load):
    assert load("start_from: mlp", "policy.activation=tanh").policy.activation == "tanh"
    with pytest.raises(InputError, match=r"activation is for policy\.kind mlp alone"):
        load("start_from: selfplay", "policy.activation=tanh")


def test_an_override_may_leave_a_key_of_the_file_unread():
    config = load_config("lines", ["policy.kind=flat", "opponents.snapshots=0"])
    assert (config.precision, config.opponents.max_snapshots) == ("float32", 4)
    assert "ppo" not in load_config("mlp", ["algorithm=sb3"]).model_dump()


@pytest.mark.parametrize("name", ["selfplay", "quick", "sb3"])
def test_fixed_opponents_need_a_weight_and_both_offered_forms_work(name):
    with pytest.raises(InputError, match="has no weight") as refused:
        load_config(name, ["opponents.fixed=greedy"])
    forms = [part.split(". ")[0].rstrip(".") for part in str(refused.value).split("add ")[1:]]
    configs = [load_config(name, ["opponents.fixed=greedy", *form.split()]) for form in forms]
    assert [config.opponents.shares()["greedy"] for config in configs] == [1, 0.5]


@pytest.mark.parametrize("widths", ["128,64,64", "[128,64,64]", "128, 64, 64"])
def test_widths_need_no_brackets(load, widths):
    for config in (load(f"policy:\n  hidden: {widths}"), load("{}", f"policy.hidden={widths}")):
        assert config.policy.hidden == [128, 64, 64]
    with pytest.raises(InputError, match="whole number"):
        load("{}", "policy.hidden=1,024")


@pytest.mark.parametrize("word", ["007", "1e3", "1_0", "1.50", "no", "1,2,3", "a #b", "a: b", "*a"])
def test_a_name_or_path_reaches_the_config_as_typed(load, word):
    config = load(PLAIN, "policy.hidden=8", f"start_from={word}", f"evaluation.against={word}")
    assert (config.start_from, config.evaluation.against) == (word, [word])


def test_so_it_does_from_a_file_and_in_a_list(load):
    config = load("start_from: 007\npolicy: {hidden: 8}", "evaluation={against: [010, on]}")
    assert (config.start_from, config.evaluation.against) == ("007", ["010", "on"])


def test_a_word_that_is_a_shipped_name_and_a_path_is_refused(tiny_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("quick", "greedy"):
        shutil.copytree(tiny_run, name)
    for name, override in [("quick", []), ("dqn", ["start_from=quick"])] + [
        ("best_response", [f"{key}=sample:quick"])
        for key in ("opponents.fixed", "evaluation.against")
    ]:
        with pytest.raises(InputError, match=r"\./quick for yours, or shipped:quick"):
            load_config(name, override)
    assert (load_config("./quick").total_steps, load_config("shipped:quick").total_steps) == (
        4096,
        6e6,
    )
    for start, width in (("./quick", 16), (Path("quick"), 16), ("shipped:quick", 64)):
        assert load_config("dqn", {"start_from": start}).policy.hidden == [width]
    assert load_config("best_response").teachers()[0].origin.files == ()  # our own `greedy`
    with pytest.raises(InputError, match="neither"):
        load_config("./mlp")


def test_a_name_finds_its_config_in_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(list(shipped("configs").glob("*.yaml"))) <= 10
    for name, file in {
        "selfplay": "selfplay",
        "Open-Hand": "planning/open_hand",
        "configs/quick.yaml": "planning/quick",
        "ppo-mlp": "baselines/ppo-mlp",
        "baselines/selfplay": "baselines/selfplay",
        "configs/baselines/sb3.yaml": "baselines/sb3",
    }.items():
        assert find_config(name) == shipped("configs") / f"{file}.yaml"


def test_the_defaults_are_the_selfplay_recipe_at_a_size_that_suits_the_run(load):
    recipe = load_config("selfplay")
    assert load(f"total_steps: {recipe.total_steps}") == recipe
    short = load("rules: {faces: 3}\ntotal_steps: 300000")
    assert (short.track, short.policy.kind) == ("model-free", recipe.policy.kind)
    assert short.ppo.n_envs * short.ppo.n_steps * 100 < short.total_steps
    assert short.evaluation.every == short.checkpoint_every == 30_000
    assert load("total_steps: 300000\nppo: {n_envs: 77}").ppo.n_envs == 77


@pytest.mark.parametrize(
    "text",
    [
        "policy: {kind: rows}\nopponents: {sampling: hardest}",
        "policy: {kind: mlp, activation: tanh}\nprecision: bfloat16",
        "ppo: {average_rolls: true}",
        "rules: {open_hand: true}",
        "start_from: mlp",
        "algorithm: dqn",
    ],
)
def test_the_recipe_gives_way_where_it_does_not_fit_and_the_result_loads_again(load, text):
    config = load(text)
    assert not flattened(config.model_dump()).get("ppo.hindsight")
    assert load(json.dumps(config.model_dump())) == config


RELEASED = json.loads((FIXTURES / "configs-0.2.json").read_text())


@pytest.mark.parametrize("name", sorted(set(RELEASED) - {"demo", "selfplay", "selfplay-short"}))
def test_a_shipped_config_gives_what_it_gave_in_0_2(name):
    now = load_config(name)
    assert now == stored_config(RELEASED[name])
    assert all(RELEASED[name][key] == getattr(now, key) for key in ("precision", "threads"))


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_configs_resolve_by_name(cli, name):
    assert json.loads(cli("train", name, "seed=4", "--dry-run").out)["seed"] == 4


def test_the_reference_page_has_every_key():
    page = (ROOT / "docs" / "config.md").read_text()
    keys = [key for name in SHIPPED for key in flattened(load_config(name).model_dump())]
    assert [key for key in keys if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["quik"], "Did you mean 'quick'"),
        (["quick", "seed"], "key=value"),
        (["best_response", "opponents.fixed=nobody"], "neither"),
        (["selfplay", "evaluation.exploitability=true"], "too large"),
        (["dqn", "dqn.n_envs=4e6", "dqn.memory=1e9", "policy.hidden=2048,2048"], "GB of memory"),
        (["selfplay", "device=mps" if torch.cuda.is_available() else "device=cuda"], "device=cpu"),
        (["quick", "ppo.n_envs=4e6", "ppo.n_steps=4e6"], "GB of memory"),
        (["champion"], "knucklebones solve"),
    ],
)
def test_a_bad_command_leaves_no_folder(cli, tmp_path, arguments, cause):
    outcome = cli("train", *arguments, "--out", tmp_path / "run")
    assert outcome.code == 2
    assert cause in outcome.err
    assert not (tmp_path / "run").exists()


def test_without_the_extra_train_says_how_to_install_it():
    code = "from knucklebones_env.cli import main; main(['train', 'quick', '--out', 'unused'])"
    done = python(code, without=["torch"])
    assert done.returncode == 2
    assert 'pip install "knucklebones-env[train]"' in done.stderr
