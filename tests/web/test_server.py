import os
import re
import shutil
import signal
import socket
import subprocess
import sys

import httpx
import numpy as np
import pytest
from safetensors import safe_open

from knucklebones_env.errors import InputError
from knucklebones_env.files import shipped
from knucklebones_env.game.observation import Layout
from knucklebones_env.game.options import Rules
from knucklebones_env.web import bodies
from knucklebones_env.web.api import Api
from knucklebones_env.web.roster import Roster


@pytest.fixture
def run_folder(tmp_path):
    return shutil.copytree(shipped("checkpoints") / "champion-net", tmp_path / "my-run")


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_serve_offers_ones_own_agent_on_loopback_and_stops_cleanly(run_folder):
    command = [sys.executable, "-m", "knucklebones_env", "serve", "--port", "0"]
    with subprocess.Popen(
        [*command, "--agent", str(run_folder)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            shutil.rmtree(run_folder)  # it was loaded at the start, and is never read again
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                game = client.post("api/games", json={"first": 1}).json()
                answer = client.post(f"api/games/{game['id']}/moves", json={}).json()
            assert answer["move"]["text"].startswith("my-run puts a")
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
            assert server.returncode == 0
        finally:
            server.kill()


def test_own_agents_follow_the_ladder_under_names_of_their_own(run_folder):
    twin = shutil.copytree(run_folder, run_folder.parent / "greedy")
    specs = [str(run_folder), str(run_folder / "policy.safetensors"), str(twin), "expectimax:4"]
    names = list(Roster(specs, Rules()).entries)
    assert names[0] == "random"
    assert names[-4:] == ["my-run", "my-run (2)", "greedy (2)", "expectimax:4"]


def test_a_folder_with_a_shipped_name_is_offered_only_when_spelled_as_a_path(
    run_folder, monkeypatch
):
    monkeypatch.chdir(run_folder.parent)
    run_folder.rename("quick")
    assert Roster(["./quick"], Rules()).first_opponent == "quick (2)"
    assert Roster(["shipped:quick"], Rules()).first_opponent == "quick"
    with pytest.raises(InputError, match=r"Write \./quick"):
        Roster(["quick"], Rules())


def test_rules_that_were_asked_for_outrank_an_agent_that_does_not_fit_them(run_folder):
    roster = Roster([str(run_folder)], Rules(lines=True))
    assert (roster.first_opponent, roster.rules) == ("greedy", Rules(lines=True))
    assert "my-run plays the rules 'classic'" in roster.warning


def test_an_onnx_file_and_a_run_take_their_seats_under_their_own_rules(tmp_path):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    size = Layout.of(Rules(lines=True)).size
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]>
        net (float[N, {size}] seen) => (float[N, 3] logits) {{ logits = MatMul(seen, w) }}"""
    )
    last_row = np.tile(np.float32([0, 0, 1]), (size, 1))
    model.graph.initializer.append(onnx.numpy_helper.from_array(last_row, "w"))
    with safe_open(shipped("checkpoints") / "lines" / "policy.safetensors", "np") as export:
        onnx.helper.set_model_props(model, export.metadata())
    onnx.save(model, tmp_path / "mine.onnx")
    run = shutil.copytree(shipped("checkpoints") / "betting", tmp_path / "my-run")

    api = Api(Roster([str(tmp_path / "mine.onnx"), str(run)], Rules()))
    game = api.new_game(bodies.NewGame(first=1))
    assert (game["title"], game["agents"]) == ("lines=true", (None, "mine.onnx"))
    assert api.move(bodies.MakeMove(), game["id"])["move"]["text"].endswith("in row 3.")
    offered = api.agents(bodies.WithRules({"betting": True}))["agents"]
    assert [agent["fits"] for agent in offered if agent["own"]] == [False, True]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [("expectimax:5", "up to 4"), ("expectimax", "number of moves"), ("no/such", "neither")],
)
def test_an_unusable_agent_stops_the_start(cli, agent, cause):
    outcome = cli("serve", "--port", 0, "--agent", agent)
    assert (outcome.code, cause in outcome.err) == (2, True), outcome.err


def test_a_port_in_use_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "--port", taken.getsockname()[1])
    assert (outcome.code, "Choose another --port" in outcome.err) == (2, True)
