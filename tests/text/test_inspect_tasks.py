"""The real Inspect, with an OpenAI-compatible server of our own on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import knucklebones_env as kb
from knucklebones_env import text
from knucklebones_env.text.answers import FAULTS
from knucklebones_env.text.replies import Refused
from support import ROOT, python, solve_once
from text_models import first_legal

pytestmark = pytest.mark.slow


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        (message,) = request["messages"]
        self.server.prompts.append(message["content"])
        reply = self.server.model(message["content"])
        reason = "length" if isinstance(reply, text.CutOff) else "stop"
        reason = "content_filter" if isinstance(reply, Refused) else reason
        choice = {"index": 0, "message": {"role": "assistant", "content": reply}}
        body = {
            "model": "stand-in",
            "choices": [choice | {"finish_reason": reason if self.server.says_why else None}],
            "usage": {"prompt_tokens": 9, "completion_tokens": len(reply), "total_tokens": 99},
        }
        self.send_response(200 if reply != "fail" else 400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def listening():
    """One for all tests, since Inspect keeps a model's client from one evaluation to the next."""
    pytest.importorskip("inspect_ai")
    pytest.importorskip("openai")
    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(listening, tmp_path, monkeypatch):
    listening.model, listening.prompts, listening.says_why = first_legal, [], True
    monkeypatch.setenv("OWN_BASE_URL", f"http://127.0.0.1:{listening.server_port}/v1")
    monkeypatch.setenv("OWN_API_KEY", "none")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return listening


def run(name, arguments, **options):
    import inspect_ai

    options |= {"task_args": arguments, "display": "none", "max_retries": 0}
    (log,) = inspect_ai.eval(f"knucklebones_env/{name}", "openai-api/own/stand-in", **options)
    return log


def figures(log):
    assert log.status == "success", log.error
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def test_moves_gives_the_figures_of_score(server):
    problems = text.problems(8, seed=2)
    replies = [first_legal(each["prompt"]) for each in problems]
    replies[:4] = "Pass.", text.CutOff("Answer: 1"), "", Refused(replies[3])
    server.model = dict(zip((each["prompt"] for each in problems), replies, strict=True)).get
    log, expected = run("moves", {"problems": 8, "seed": 2}), text.score(problems, replies)
    assert {"problems": 8, **figures(log)} == pytest.approx(expected)
    assert [8 * expected[key] for key in ("cut_off", "unreadable", "refused")] == [1, 2, 1]
    assert log.samples[3].scores["fixed_positions"].reason == "refusal"
    assert log.eval.task_version == "prompt 2, problems 1"
    assert [sample.id for sample in log.samples] == [each["id"] for each in problems]


def test_a_reply_that_fills_the_token_limit_is_cut_off_though_no_reason_is_given(server):
    server.says_why, server.model = False, lambda _: "Answer: 1"
    assert figures(run("moves", {"problems": 1}, max_tokens=9))["cut_off"] == 1
    assert figures(run("moves", {"problems": 1}, max_tokens=10))["cut_off"] == 0


@pytest.mark.parametrize("rules", [None, {"faces": 3}], ids=["estimate", "table"])
def test_games_gives_the_gap(server, rules):
    if rules:
        solve_once(**rules)
    result = figures(run("games", {"games": 2, "seed": 4, "rules": rules}))
    expected = kb.gap(agent := text.agent(first_legal), rules=rules, games=2, seed=4)
    interval = [expected[key] for key in ("points", "low", "high")]
    assert [result[key] for key in ("gap", "low", "high")] == pytest.approx(interval, abs=0.01)
    assert result["exact"] == expected["exact"] == bool(rules)
    assert len(server.prompts) == agent.counts["legal"]


@pytest.mark.parametrize(
    ("fault", "reply"),
    [("unreadable", "Pass."), ("cut_off", text.CutOff("2")), ("refused", Refused("2"))],
)
def test_a_model_that_never_moves_forfeits_and_has_no_regret(server, fault, reply):
    server.model = lambda _: reply
    result = figures(run("games", {"games": 2}))
    assert (result[fault], result["score"], len(server.prompts)) == (1, 0, 2)
    assert result["low"] <= result["gap"] == result["high"] == 50
    result = figures(run("moves", {"problems": 2}, epochs=2))
    assert (next(iter(result)), result[fault]) == ("cost", 1)
    assert not result.keys() & {"regret", "low", "high", "legal_regret"}


@pytest.mark.parametrize(("name", "size"), [("moves", "problems"), ("games", "games")])
@pytest.mark.parametrize("score_on_error", [False, True])
def test_a_providers_error_is_never_charged_to_the_model(server, name, size, score_on_error):
    server.model = lambda prompt: "fail" if len(server.prompts) == 1 else first_legal(prompt)
    log = run(name, {size: 2}, max_samples=1, fail_on_error=False, score_on_error=score_on_error)
    assert log.results.scores[0].scored_samples == 1
    assert [figures(log)[fault] for fault in FAULTS] == [0] * len(FAULTS)


def test_a_game_that_a_limit_ends_is_cut_off_and_lost(server):
    result = figures(run("games", {"games": 1}, token_limit=250))
    assert (result["cut_off"], result["score"]) == (pytest.approx(1 / 3), 0)


def test_the_metrics_give_no_figure_before_anything_is_scored(server):
    from knucklebones_env.text import inspect_tasks

    assert inspect_tasks.cost_a_move()([]) == inspect_tasks.gap_over_games()([]) == {}


def test_a_providers_failure_is_not_scored_and_a_retry_finishes(server):
    import inspect_ai

    server.model = lambda prompt: "fail" if len(server.prompts) > 2 else first_legal(prompt)
    failed = run("moves", {"problems": 4}, max_samples=1)
    assert failed.status == "error"
    server.model, server.prompts = first_legal, []
    (log,) = inspect_ai.eval_retry(failed, display="none")
    assert len(server.prompts) == 2
    problems = text.problems(4)
    expected = text.score(problems, [first_legal(each["prompt"]) for each in problems])
    assert figures(log)["regret"] == pytest.approx(expected["regret"])


def test_the_module_loads_as_a_file_outside_its_package():
    pytest.importorskip("inspect_ai")
    file = ROOT / "knucklebones_env" / "text" / "inspect_tasks.py"
    done = python("import runpy; runpy.run_path(sys.argv[1])", file)
    assert done.returncode == 0, done.stderr
