import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.errors import InputError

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
