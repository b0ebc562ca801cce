import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knucklebones_env as kb
from knucklebones_env.errors import InputError
from knucklebones_env.records.datasets import play_records, short_fingerprint
from knucklebones_env.records.format import BY_MOVE, parse_records, write_records
from support import FIXTURES, every_combination

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["faces", "purse"]), inner)
    ),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def lines():
    greedy = kb.load_opponent("greedy")
    return [record.to_json() for record in play_records(greedy, greedy, games=3, seed=0)]


@every_combination
def test_records_replay_exactly_in_the_environment(tmp_path, rules):
    kb.record_games("greedy", "random", tmp_path / "games.jsonl", games=6, rules=rules)
    records = list(kb.read_records(tmp_path / "games.jsonl"))
    assert [record.first for record in records] == [0, 1] * 3
    for record in records:
        env, arrays = kb.raw_env(**rules), record.arrays()
        env.reset(options={"first": f"player_{record.first}", "dice": record.dice})
        for move, action in enumerate(record.actions):
            np.testing.assert_array_equal(
                env.last()[0]["observation"], arrays["observations"][move]
            )
            assert env.agent_selection == f"player_{arrays['players'][move]}"
            env.step(action)
        assert all(env.terminations.values())
        assert tuple(env.rewards.values()) == record.rewards
        assert arrays["returns"].tolist() == [record.rewards[p] for p in arrays["players"]]


def test_a_data_set_has_exact_values_where_the_table_is_there(cli, small_tables, tmp_path):
    arguments = "record", "perfect", "random", "--games", 4, "--out", tmp_path / "set.jsonl"
    assert cli(*arguments, "--rules", "faces=3").code == 0
    for record in kb.read_records(tmp_path / "set.jsonl"):
        arrays = record.arrays()
        exact = kb.move_values(arrays["observations"], faces=3)
        np.testing.assert_allclose(arrays["values"], exact, atol=1e-5)
    assert "already exists" in cli(*arguments, "--rules", "faces=3").err


def test_a_small_game_is_solved_for_its_values(tmp_path, monkeypatch):
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path))
    assert kb.record_games("random", "random", tmp_path / "set", games=1, rules={"faces": 2})[
        "values"
    ]


def test_a_stored_record_keeps_its_fingerprints_and_its_judge():
    file = FIXTURES / "records-v1-fingerprints.jsonl"
    (record,) = kb.read_records(file)
    assert record.to_json() == file.read_text().strip() and record.judge
    assert record.fingerprints == (short_fingerprint(kb.load_opponent("greedy")), None)


def test_a_forfeit_is_recorded(tmp_path):
    kb.record_games(lambda observation: 0, "random", tmp_path / "games.jsonl", games=4)
    assert {(r.forfeit, r.rewards) for r in kb.read_records(tmp_path / "games.jsonl")} == {
        (True, (-1, 1))
    }


def test_a_failed_write_leaves_the_old_file(tmp_path, lines):
    def failing():
        yield from parse_records(lines[0], "test")
        raise KeyboardInterrupt

    (path := tmp_path / "games.jsonl").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_records(path, failing(), force=True)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n\n"])
def test_records_as_editors_save_them(tmp_path, lines, encoding, ending):
    (tmp_path / "é.jsonl").write_bytes(ending.join(lines).encode(encoding))
    assert [record.to_json() for record in kb.read_records(tmp_path / "é.jsonl")] == lines


def test_names_in_any_script_and_flags_as_pandas_writes_them(tmp_path):
    kb.record_games(lambda observation: 0, "random", file := tmp_path / "games.jsonl", games=1)
    fields = json.loads(file.read_text()) | {"players": ["Zoë", "日本"], "forfeit": 1.0}
    file.write_text(json.dumps(fields | {"position": None}, ensure_ascii=False), "utf-8")
    (record,) = kb.read_records(file)
    assert (record.players, record.forfeit) == (("Zoë", "日本"), True)


def test_whole_numbers_may_have_a_decimal_point(lines):
    (record,) = parse_records(json.dumps(json.loads(lines[0], parse_int=float)), "games")
    assert record.to_json() == lines[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda line: line[:-9], "line 2 is cut off"),
        (lambda line: '{"a": 1}', "not a Knucklebones game record"),
        (lambda line: '{"a":' + "[" * 100_000, "not valid JSON"),
        (lambda line: f"[{line}]", "JSON array"),
        (lambda line: "x" * 2**21, "over the limit"),
        (lambda line: line.replace('"version":1', '"version":3'), "newer format"),
        (lambda line: line.replace('"dice":[', '"dice":[9,'), "1 to 6"),
        (lambda line: line.replace('"actions":[', '"actions":[3,'), "move 1, the action 3"),
        (lambda line: json.dumps(json.loads(line) | {"rewards": [1, 1]}), "rewards"),
        (lambda line: line.replace('"first":1', '"first":"me"'), "Expected `int`.*first"),
        (lambda line: line.replace('"dice":[', '"dice":[2.5,'), r"Expected `int`.*dice\[0\]"),
        (lambda line: json.dumps(json.loads(line) | {"forfeit": "maybe"}), "forfeit"),
        (lambda line: line.replace('"rules"', '"rule"'), "missing required field `rules`"),
    ],
)
def test_a_bad_record_is_named_as_such(lines, change, cause):
    with pytest.raises(InputError, match=cause):
        list(parse_records(f"{lines[0]}\n{change(lines[1])}", "games"))


@given(data=st.data(), value=JSON)
def test_any_value_in_any_field_is_refused_or_replays(lines, data, value):
    fields = json.loads(lines[0])
    fields[data.draw(st.sampled_from([*fields, "position", "forfeit", "judge", *BY_MOVE]))] = value
    with suppress(InputError):
        (record,) = parse_records(json.dumps(fields), "games")
        assert len(record.arrays()["actions"]) == len(record.actions)


def test_an_estimate_is_never_stored_or_read_as_a_value(cli, tmp_path):
    out = tmp_path / "set.jsonl"
    plain = cli("record", "greedy", "random", "--games", 2, "--out", out)
    assert "--estimates" in plain.out
    assert [record.by_move() for record in kb.read_records(out)] == [{}, {}]

    done = cli("record", "greedy", "random", "--games", 2, "--out", out, "--estimates", "--force")
    assert "learned judge" in done.out
    for line, record in zip(out.read_text().splitlines(), kb.read_records(out), strict=True):
        assert "values" not in json.loads(line) and json.loads(line)["version"] == 1
        arrays = record.arrays()
        assert record.values is None and "values" not in arrays
        assert record.judge == kb.load_judge().name
        guessed = kb.load_judge().move_values(arrays["observations"], arrays["masks"])
        np.testing.assert_allclose(arrays["estimates"], guessed, atol=1e-5)


@every_combination
def test_probabilities_are_the_movers_own_and_change_no_game(tmp_path, rules):
    players, options = ("mixed:0.3:greedy", "random"), {"games": 4, "rules": rules}
    kb.record_games(*players, tmp_path / "with.jsonl", probabilities=True, **options)
    kb.record_games(*players, tmp_path / "without.jsonl", **options)
    for seat, name in enumerate(players):
        data = kb.load_arrays(tmp_path / "with.jsonl", player=seat)
        own = kb.load_opponent(name, **rules).probabilities(data["observations"], data["masks"])
        np.testing.assert_allclose(data["probabilities"], own, atol=1e-7)
        plain = kb.load_arrays(tmp_path / "without.jsonl", player=seat)
        np.testing.assert_array_equal(data["actions"], plain["actions"])


def test_probabilities_are_refused_for_an_agent_that_hides_its_dice(tmp_path):
    rng = np.random.default_rng(0)

    def agent(observation):
        return rng.choice(np.flatnonzero(observation["action_mask"]))

    with pytest.raises(InputError, match="probabilities"):
        kb.record_games(agent, "random", tmp_path / "set.jsonl", games=20, probabilities=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("key", "row", "cause"),
    [
        ("probabilities", [0.5, 0.2, 0.2], "add up to 1"),
        ("probabilities", [1, 0, None], "got `null`"),
        ("estimates", [0.5, 0.5], "3 values for each move"),
        ("values", [0.5, 1.5, None], "<= 1.0"),
        ("values", [0.5, float("nan"), None], "not valid JSON"),
    ],
)
def test_bad_numbers_for_a_move_are_refused(lines, key, row, cause):
    fields = json.loads(lines[0])
    with pytest.raises(InputError, match=cause):
        list(parse_records(json.dumps(fields | {key: [row] * len(fields["actions"])}), "games"))
