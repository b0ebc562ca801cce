import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from knucklebones_env.errors import InputError
from knucklebones_env.files import shipped
from knucklebones_env.game.options import Rules
from knucklebones_env.runs import flattened
from knucklebones_env.yaml_input import parse_yaml
from knucklebones_training.config.schema import Config
from knucklebones_training.loading import load_config
from support import ROOT, python

SHIPPED = sorted(file.stem for file in shipped("configs").glob("*.yaml"))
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
        PLAIN, "seed=3", "policy.hidden=[8,4]", "opponents.fixed=expectimax:2", "ppo={epochs: 3}"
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
    dumps = [load_config("quick", each).model_dump_json() for each in (given, typed)]
    assert dumps[0] == dumps[1]


@given(st.text("ab:-[]{},&*!<>|#'\"?%@ \t\n0.e_", max_size=30) | st.text(max_size=20))
def test_any_text_is_refused_or_becomes_plain_data(text):
    with suppress(InputError):
        data = parse_yaml(text, "test").data
        assert json.loads(json.dumps(data)) == data


@given(
    key=st.sampled_from(list(flattened(Config().model_dump()))),
    value=st.text("0123456789-.e[], truefals{}:", max_size=9),
)
def test_any_override_is_refused_or_resolves_to_a_config_that_loads_again(key, value):
    with suppress(InputError):
        config = load_config("quick", [f"{key}={value}"])
        assert Config.model_validate(config.model_dump()) == config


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
        (["quick", "opponents.fixed=nobody"], "neither"),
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
