import hashlib
import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.playout import Batch
from knucklebones_env.benchmark import folder
from knucklebones_env.benchmark.folder import Folder
from knucklebones_env.benchmark.protocol import CURRENT, PROTOCOLS
from knucklebones_env.benchmark.results import Results
from knucklebones_env.errors import InputError
from support import FIXTURES

SMALL = ("classic-2", "classic-3", "classic-4", "lines-3", "open_hand-2", "betting-2")


def test_the_protocol_is_frozen():
    first = PROTOCOLS[1]
    assert asdict(first) == {
        "version": 1,
        "suite": (*SMALL[:3], "classic-6", *SMALL[3:]),
        "small": SMALL,
        "tuning": ("classic-5", "lines-2"),
        "budget": 2**20,
        "seeds": 5,
        "first_tuning_seed": 100,
        "halvings": 5,
        "mark_games": 500,
        "final_games": 4000,
        "first_dice": 2**40,
        "tracks": ("model-free", "planning"),
        "references": ("random", "greedy", "expectimax:3"),
    }
    assert first.marks(first.budget) == [2**n for n in range(15, 21)]
    assert first.measuring_seed(3) == 2**40 + 3
    assert [str(first.rules(task)) for task in first.chosen(None)] == [
        "classic faces=2",
        "classic faces=3",
        "classic faces=4",
        "classic",
        "faces=3 lines=true",
        "faces=2 open_hand=true",
        "faces=2 betting=true",
    ]
    gaps = first.reference_gaps()
    assert all(set(each) == set(first.tasks) for each in gaps.values())
    assert (
        hashlib.sha256(json.dumps(gaps, sort_keys=True).encode()).hexdigest()[:12] == "8a1a99cce93a"
    )


def test_the_games_that_measure_are_those_of_the_published_figures(small_tables):
    result = kb.gap("greedy", rules={"faces": 3}, games=500, seed=PROTOCOLS[1].measuring_seed(0))
    assert result["points"] == pytest.approx(34.6491, abs=1e-3)


@pytest.mark.parametrize("agent", ["random", "greedy"])
def test_stored_gaps_are_what_the_references_play(small_tables, agent):
    stored = CURRENT.reference_gaps()[agent]["classic-3"]
    measured = kb.gap(agent, rules={"faces": 3}, games=1000, seed=1)
    assert stored == pytest.approx(measured["points"], abs=measured["high"] - measured["low"])
    assert CURRENT.score("classic-3", 0) == 1
    assert CURRENT.score("classic-3", CURRENT.reference_gaps()["random"]["classic-3"]) == 0


def test_tasks_are_chosen_by_name_and_by_group():
    assert CURRENT.chosen(["small"]) == list(SMALL)
    assert CURRENT.chosen(["Lines-2, tuning", "classic-2"]) == ["lines-2", "classic-5", "classic-2"]


def test_no_training_game_has_the_dice_of_another_or_of_a_match():
    trained = [CURRENT.training_seeds(s, stream, 64) for s in range(3) for stream in range(300)]
    matches = [0, 1, 2, *map(CURRENT.measuring_seed, range(3))]
    played = [Batch(kb.Rules(), np.arange(4000), seed, paired=False).seeds for seed in matches]
    seeds = np.concatenate(trained + played)
    assert len(np.unique(seeds)) == len(seeds)


def test_a_folder_keeps_its_protocol_once_there_is_a_later_one(monkeypatch, tmp_path):
    later = replace(CURRENT, version=2, halvings=2)
    monkeypatch.setattr(folder, "PROTOCOLS", {1: CURRENT, 2: later})
    monkeypatch.setattr(folder, "CURRENT", later)
    old = Folder.open(shutil.copytree(FIXTURES / "benchmark-v1", tmp_path / "old"))
    assert Results(old).summary()["protocol"] == 1 and len(old.runs()[0]["marks"]) > 3
    with pytest.raises(InputError, match="protocol is 1, not 2"):
        replace(old, protocol=later).begin()
    replace(old, path=tmp_path / "new", protocol=later).begin()
    assert Folder.open(tmp_path / "new").protocol is later
    monkeypatch.undo()
    with pytest.raises(InputError, match="newer"):
        Folder.open(tmp_path / "new")
