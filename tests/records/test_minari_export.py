import json
import signal

import gymnasium
import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.errors import InputError
from support import python

minari = pytest.importorskip("minari")
pytest.importorskip("h5py")


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def test_minari_reads_back_the_agents_episodes(tmp_path, small_tables):
    file, options = tmp_path / "set.jsonl", {"values": False, "probabilities": True}
    kb.record_games("mixed:0.5:perfect", "greedy", file, games=6, rules={"faces": 3}, **options)
    kb.to_minari(file, "knucklebones/medium-v0", author="A. Researcher")
    dataset, data = minari.load_dataset("knucklebones/medium-v0"), kb.load_arrays(file, player=0)
    assert (dataset.total_episodes, dataset.total_steps) == (6, len(data["actions"]))
    for episode, record in zip(dataset, kb.read_records(file), strict=True):
        rows, infos = data["games"] == episode.id, episode.infos
        np.testing.assert_array_equal(episode.observations[:-1], data["observations"][rows])
        np.testing.assert_array_equal(episode.observations[1:], data["next_observations"][rows])
        np.testing.assert_array_equal(episode.actions, data["actions"][rows])
        np.testing.assert_array_equal(infos["probabilities"][:-1], data["probabilities"][rows])
        exact = kb.load_judge(faces=3).move_values(episode.observations, infos["action_mask"])
        np.testing.assert_allclose(infos["values"], exact, atol=1e-6)
        assert episode.rewards.sum() == episode.rewards[-1] == record.rewards[0]
        assert episode.terminations.tolist() == [False] * (len(episode) - 1) + [True]

    env = dataset.recover_environment()
    assert (env.spec.kwargs["opponent"], env.unwrapped.rules.faces) == ("greedy", 3)
    worst, even, best = minari.get_normalized_score(dataset, np.array([-1, 0, 1]))
    assert worst < 0 < even < 1 < best


def test_estimates_keep_their_name_and_a_users_opponent_gets_no_environment(tmp_path):
    def first_legal(observation):
        return observation["action_mask"].argmax()

    kb.record_games(first_legal, "random", tmp_path / "set.jsonl", games=2, estimates=True)
    dataset = kb.to_minari(tmp_path / "set.jsonl", "random-v0", player=1)
    assert set(dataset[0].infos) == {"action_mask", "estimates"}
    assert dataset.spec.env_spec is None
    assert f"Estimates are by {kb.load_judge().name}." in dataset.storage.metadata["description"]


def test_a_refusal_leaves_minaris_folder_as_it_was(tmp_path):
    kb.record_games("random", "random", file := tmp_path / "set.jsonl", games=2, rules={"faces": 5})
    with pytest.raises(InputError, match="not a Minari id"):
        kb.to_minari(file, "../outside-v0")
    with pytest.raises(ValueError, match="same time"):
        kb.to_minari(file, "random-v0", ref_max_score=1, expert_policy=print)
    kb.to_minari(file, "random-v0")
    with pytest.raises(InputError, match="already exists"):
        kb.to_minari(file, "random-v0")
    assert minari.load_dataset("random-v0").total_episodes == 2


def test_a_name_does_not_stand_for_a_built_in_agent(tmp_path, small_tables):
    def greedy(observation):
        return observation["action_mask"].argmax()

    own, old, options = tmp_path / "own", tmp_path / "old", {"games": 1, "rules": {"faces": 2}}
    kb.record_games("random", greedy, own, **options)
    kb.record_games("random", "greedy", old, **options)
    fields = json.loads(old.read_text())
    del fields["fingerprints"]
    old.write_text(json.dumps(fields))
    for file in (own, old):
        with pytest.warns(UserWarning, match="do not show that their opponent 'greedy'"):
            assert kb.to_minari(file, f"{file.name}-v0").spec.env_spec is None
    env = gymnasium.make("Knucklebones-v0", opponent="greedy", faces=2)
    with_env = kb.to_minari(old, "told-v0", env=env)
    assert with_env.recover_environment().unwrapped.opponent == "greedy"
    assert with_env.storage.metadata["ref_min_score"] < with_env.storage.metadata["ref_max_score"]


def test_the_lower_reference_is_our_random_player_whoever_gives_the_upper(tmp_path, small_tables):
    kb.record_games("random", "greedy", file := tmp_path / "set", games=1, rules={"faces": 3})
    ours = kb.to_minari(file, "ours-v0").storage.metadata
    mixed = kb.to_minari(file, "mixed-v0", ref_max_score=0.6).storage.metadata
    assert (mixed["ref_min_score"], mixed["ref_max_score"]) == (ours["ref_min_score"], 0.6)
    even = gymnasium.make("Knucklebones-v0", opponent="random", faces=3)
    other = kb.to_minari(file, "other-v0", eval_env=even, ref_max_score=1).storage.metadata
    assert other["ref_min_score"] == pytest.approx(0, abs=0.05) != ours["ref_min_score"]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="there is no kill -9")
def test_a_killed_export_leaves_no_set_and_can_be_run_again(tmp_path):
    kb.record_games("random", lambda seen: 0, file := tmp_path / "set.jsonl", games=2)
    code = """import os, signal, knucklebones_env as kb
from minari.dataset._storages.hdf5_storage import HDF5Storage
HDF5Storage.update_episodes = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
kb.to_minari(sys.argv[1], "knucklebones/killed-v0")"""
    assert python(code, file).returncode == -signal.SIGKILL
    assert minari.list_local_datasets() == {}
    assert kb.to_minari(file, "knucklebones/killed-v0").total_episodes == 2
    assert list(minari.list_local_datasets()) == ["knucklebones/killed-v0"]
    assert minari.namespace.list_local_namespaces() == ["knucklebones"]


def test_a_set_is_replaced_only_by_force_and_a_namespace_never(tmp_path):
    for games in (1, 2):
        kb.record_games("random", lambda seen: 0, tmp_path / f"{games}.jsonl", games=games)
    kb.to_minari(tmp_path / "1.jsonl", "ours-v0/set-v0")
    with pytest.raises(InputError, match=r"already exists.*force=True"):
        kb.to_minari(tmp_path / "2.jsonl", "ours-v0/set-v0")
    with pytest.raises(InputError, match="already exists"):
        kb.to_minari(tmp_path / "2.jsonl", "ours-v0", force=True)
    assert minari.load_dataset("ours-v0/set-v0").total_episodes == 1
    assert kb.to_minari(tmp_path / "2.jsonl", "ours-v0/set-v0", force=True).total_episodes == 2
