import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knucklebones_env as kb
from knucklebones_env.errors import InputError
from knucklebones_env.records import arrays
from knucklebones_env.records.format import write_records
from support import FIXTURES, every_combination


def naive_rows(records):
    """Each move's transition, from one State at a time."""
    for game, record in enumerate(records):
        states, moves = record.replay(), len(record.actions)
        for move, action in enumerate(record.actions):
            mover = states[move].mover
            later = [state for state in states[move + 1 : moves] if state.mover == mover]
            following = (later or states[-1:])[0].observation(mover)
            result = record.rewards[mover] if record.rewards else np.nan
            yield {
                "observations": states[move].observation()["observation"],
                "masks": states[move].observation()["action_mask"],
                "actions": action,
                "players": mover,
                "games": game,
                "returns": result,
                "rewards": 0 if later or not record.rewards else result,
                "next_observations": following["observation"],
                "next_masks": following["action_mask"],
                "terminated": not later and record.rewards is not None,
                "truncated": not later and record.rewards is None,
            }


def assert_rows(found, rows):
    assert set(found) == set(rows[0])
    for key, column in found.items():
        np.testing.assert_array_equal(column, [row[key] for row in rows], err_msg=key)


@every_combination
def test_arrays_match_a_replay_one_state_at_a_time(tmp_path, monkeypatch, rules):
    monkeypatch.setattr(arrays, "_BATCH_SIZE", 2)
    kb.record_games("greedy", "random", file := tmp_path / "set.jsonl", games=5, rules=rules)
    rows = list(naive_rows(kb.read_records(file)))
    assert_rows(kb.load_arrays(file), rows)
    assert_rows(kb.load_arrays(file, player=1), [row for row in rows if row["players"] == 1])


def test_unfinished_games_and_other_starts(tmp_path):
    begun = kb.GameRecord(kb.Rules(), 1, (5, 2, 6), (0, 2), position="455,-,12/-,66,3")
    records = [begun, replace(begun, dice=(5, 2)), replace(begun, dice=(), actions=()), begun]
    write_records(tmp_path / "set.jsonl", records)
    assert_rows(kb.load_arrays(tmp_path / "set.jsonl"), list(naive_rows(records)))


def test_a_forfeit_ends_both_players_episodes(tmp_path):
    kb.record_games(lambda observation: 0, "random", tmp_path / "set.jsonl", games=3)
    data = kb.load_arrays(tmp_path / "set.jsonl")
    ends = data["terminated"]
    assert ends.sum() == 6 and not data["next_masks"][ends].any()
    np.testing.assert_array_equal(data["rewards"][ends], 2 * data["players"][ends] - 1)


def test_files_join_with_nan_for_what_one_lacks(tmp_path, small_tables):
    files = [tmp_path / "with.jsonl", tmp_path / "without.jsonl"]
    for file, values in zip(files, (True, False), strict=True):
        kb.record_games("greedy", "random", file, games=2, rules={"faces": 3}, values=values)
    data = kb.load_arrays(files)
    first = data["games"] < 2
    exact = kb.load_judge(faces=3).move_values(data["observations"], data["masks"])
    np.testing.assert_allclose(data["values"][first], exact[first], atol=1e-5)
    assert np.isnan(data["values"][~first]).all() and data["games"][-1] == 3


def test_mixed_rules_and_empty_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="line 2 has the rules 'classic faces=3'"):
        kb.load_arrays(FIXTURES / "records-v1.jsonl")
    (tmp_path / "empty.jsonl").write_text("\n")
    with pytest.raises(InputError, match="no game in"):
        kb.load_arrays(tmp_path / "empty.jsonl")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    file = tmp_path_factory.mktemp("arrays") / "set.jsonl"
    kb.record_games("greedy", "random", file, games=1, probabilities=True)
    return file, file.read_text()


@given(data=st.data(), number=st.integers(-1, 7) | st.sampled_from([2**40, 2**70, -(2**70)]))
def test_a_changed_game_is_refused_just_as_read_records_refuses_it(sample, data, number):
    file, line = sample
    fields = json.loads(line)
    key = data.draw(st.sampled_from(["dice", "actions", "rewards", "first", "forfeit"]))
    if isinstance(fields.get(key), list):
        at = data.draw(st.integers(0, len(fields[key])))
        fields[key][at : at + data.draw(st.integers(0, 1))] = [number] * data.draw(
            st.integers(0, 1)
        )
    else:
        fields[key] = True if key == "forfeit" else number
    file.write_text(line + json.dumps(fields))

    def outcome(read):
        try:
            read(file)
        except InputError as error:
            return str(error)

    assert outcome(kb.load_arrays) == outcome(lambda file: list(kb.read_records(file)))
