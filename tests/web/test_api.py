from concurrent.futures import ThreadPoolExecutor

import pytest

from knucklebones_env import analyze
from knucklebones_env.files import shipped
from knucklebones_env.game.options import Rules
from knucklebones_env.records.format import GameRecord, parse_records
from knucklebones_env.web import limits

CHECKPOINT = str(shipped("checkpoints") / "champion-net")
UNJUDGED = {"lines": True, "open_hand": True, "faces": 5}


def start(client, **body):
    response = client.post("api/games", json=body)
    assert response.status_code == 201, response.text
    return response.json()


def move(client, game, **body):
    return client.post(f"api/games/{game['id']}/moves", json=body)


def advance(client, game):
    action = game["choices"][0]["action"] if game["choices"] else None
    return move(client, game, turn=game["turn"], action=action).json()["game"]


def finish(client, game):
    while not game["over"]:
        game = advance(client, game)
    return game


@pytest.mark.parametrize("rules", [{}, {"lines": True, "open_hand": True, "betting": True}])
def test_a_game_ends_as_its_record_replays(client, rules):
    game = finish(client, start(client, rules=rules, seed=1))
    end = next(parse_records(game["record"], "the answer")).replay()[-1]
    assert (end.over, list(end.rewards)) == (True, game["rewards"])
    assert tuple(side["score"] for side in game["board"]["sides"]) == end.scores
    assert move(client, game, action=0).status_code == 409


def test_games_played_at_once_go_as_they_would_alone(client):
    def played(seed):
        return finish(client, start(client, agents=["random", "greedy"], seed=seed))["record"]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(played, range(3))) == [played(seed) for seed in range(3)]


def test_every_agent_that_fits_can_move(client):
    for rules, judged in [
        ({}, (True, False)),
        ({"faces": 2}, (True, True)),
        (UNJUDGED, (False, False)),
    ]:
        agents = client.post("api/agents", json={"rules": rules}).json()["agents"]
        fitting = [agent["name"] for agent in agents if agent["fits"]]
        assert ("champion" in fitting, "perfect" in fitting) == judged
        for name in fitting:
            assert advance(client, start(client, rules=rules, agents=[name, name]))["turn"] == 1


def test_a_refused_move_changes_nothing(client):
    game = start(client, position="123,-,-/-,-,-")
    for body, status, cause in [
        ({"action": 0}, 400, "illegal"),
        ({"action": 3}, 400, "from 0 to 2"),
        ({"action": True}, 400, "whole number"),
        ({}, 400, "action"),
        ({"action": 1, "turn": 5}, 409, "at turn 0"),
    ]:
        response = move(client, game, **body)
        assert (response.status_code, cause in response.json()["error"]) == (status, True)
    assert client.get(f"api/games/{game['id']}").json() == game
    assert "agent's turn" in move(client, advance(client, game), action=0).json()["error"]


@pytest.mark.parametrize(("faces", "exact"), [(3, True), (6, False)])
def test_the_coach_speaks_from_the_movers_side(client, faces, exact):
    game = start(client, rules={"faces": faces}, position="11,2,-/223,-,3", first=1)
    advice = client.get(f"api/games/{game['id']}/coach").json()
    expected = analyze("223,-,3/11,2,-", game["board"]["sides"][1]["hand"][0], faces=faces)
    assert (tuple(advice["values"]), advice["exact"]) == (expected.values, exact)
    assert advice["values"][advice["best"][0]] == pytest.approx(max(expected.values[1:]), abs=1e-4)


def test_rules_without_a_judge_say_how_to_get_a_coach(client):
    game = start(client, rules=UNJUDGED)
    response = client.get(f"api/games/{game['id']}/coach")
    assert (game["coach"], response.status_code) == (False, 400)
    assert "knucklebones judge --rules faces=5" in game["no_coach"]


def test_a_record_opens_where_it_stopped_with_its_agent(client):
    game = advance(client, advance(client, start(client, agents=[None, "expectimax:2"])))
    opened = client.post("api/records", json={"record": game["record"]}).json()
    assert opened["id"] != game["id"]
    assert len(opened.pop("history")) == 2
    assert opened == game | {"id": opened["id"]}


def test_a_seeded_game_reopens_with_the_dice_and_choices_that_were_to_come(client):
    game = advance(client, advance(client, start(client, agents=["random", "ppo"], seed=3)))
    opened = client.post("api/records", json={key: game[key] for key in ("record", "seed")})
    assert finish(client, opened.json())["record"] == finish(client, game)["record"]


@pytest.mark.parametrize(
    ("agents", "side"), [([None, "greedy"], 0), (["greedy", None], 1), (["greedy", "random"], 0)]
)
def test_a_game_and_its_review_are_told_from_the_persons_side(client, agents, side):
    game = advance(client, start(client, agents=agents, rules={"faces": 2}))
    review = client.post("api/review", json={"record": game["record"]}).json()
    assert (game["side"], review["side"]) == (side, side)


@pytest.mark.parametrize(("rules", "steps"), [({"faces": 2}, [1, 2]), (UNJUDGED, [])])
def test_a_review_in_steps_ends_as_the_whole_one(client, monkeypatch, rules, steps):
    monkeypatch.setattr(limits, "REVIEW_STEP_SECONDS", 0)
    game = advance(client, advance(client, advance(client, start(client, rules=rules))))
    body, judged = {"record": game["record"]}, 0
    for expected in steps:
        answer = client.post("api/review", json=body | {"judged": judged}).json()
        assert answer == {"judged": expected, "moves": 3}
        judged = expected
    last = client.post("api/review", json=body | {"judged": judged}).json()
    assert last == client.post("api/review", json=body).json()
    assert len(last["steps"]) == 3
    assert client.post("api/review", json=body | {"judged": 4}).status_code == 400


def test_a_path_in_a_record_is_only_a_name(client):
    record = GameRecord(Rules(), 0, (), (), (CHECKPOINT, "expectimax:6")).to_json()
    assert client.post("api/records", json={"record": record}).json()["agents"] == [None, None]


def test_someones_own_agent_does_not_lend_its_seat_to_a_namesake(client):
    record = GameRecord(Rules(), 0, (1,), (), ("greedy", "random"), fingerprints=(None, "ab"))
    game = client.post("api/records", json={"record": record.to_json()}).json()
    assert game["agents"] == [None, "random"]
    assert "fingerprints" not in advance(client, game)["record"]


def test_a_forfeited_game_opens_before_its_illegal_move(client):
    record = GameRecord(Rules(), 0, (1,), (0,), position="234,-,-/-,-,-", forfeit=True)
    game = client.post("api/records", json={"record": record.to_json()}).json()
    assert (game["turn"], len(game["choices"])) == (0, 2)


def test_the_game_idle_longest_is_dropped(client, monkeypatch):
    monkeypatch.setattr(limits, "STORED_GAMES", 2)
    used, idle = start(client), start(client)
    client.get(f"api/games/{used['id']}")
    start(client)
    assert [client.get(f"api/games/{g['id']}").status_code for g in (used, idle)] == [200, 404]


def test_a_game_stops_at_the_limit_of_moves(client, monkeypatch):
    monkeypatch.setattr(limits, "GAME_MOVES", 1)
    game = advance(client, start(client, agents=["random", "random"]))
    assert "limit of 1 moves" in move(client, game).json()["error"]


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("games", {"agents": [None, CHECKPOINT]}, "not an agent of this server"),
        ("games", {"agents": [None, "os:getcwd"]}, "not an agent of this server"),
        ("games", {"agents": [None, "expectimax:6"]}, "not an agent of this server"),
        ("games", {"agents": [None, "champion"], "rules": UNJUDGED}, "lines=true"),
        ("games", {"agents": [None, "ppo"], "rules": {"lines": True}}, "lines=true"),
        ("games", {"agents": "greedy"}, "two seats"),
        ("games", {"agents": [None, ["greedy"]]}, "two seats"),
        ("games", {"rules": {"line": True}}, "Did you mean 'lines'"),
        ("games", {"rules": []}, "must be an object"),
        ("games", {"rules": {"betting": True, "purse": [[1], 2]}}, "purse"),
        ("games", {"seed": -1}, "seed"),
        ("games", {"first": 2}, "first"),
        ("games", {"position": 5}, "must be position text"),
        ("games", {"opponent": "greedy"}, "unknown field `opponent`"),
        ("records", {}, "text of a saved game"),
        ("records", {"record": " "}, "holds no game"),
        ("records", {"record": "{}"}, "not a Knucklebones game record"),
        ("records", {"record": "[1]"}, "begins a JSON array"),
        ("review", {"record": GameRecord(Rules(), 0, (), ()).to_json()}, "needs 1 to"),
        ("analysis", {"die": 1}, "missing required field `position`"),
        ("analysis", {"position": "5,-,-/5,-,-", "die": 1}, "on both sides"),
        ("analysis", {"position": "5,-,-/-,-,-", "die": 7}, "from 1 to 6"),
        ("analysis", {"position": "1,-,-/-,-,-", "die": 1, "faces": 5}, "knucklebones solve"),
        ("analysis", {"position": "1,-,-/-,-,-"}, "die is missing"),
        ("analysis", {"position": "1,-,-/-,-,-", "rules": {"open_hand": True}}, "hands is missing"),
        ("analysis", {"position": "1,-,-/-,-,-", "die": 1, "mine": "no"}, "true or false"),
        ("analysis", {"position": "", "faces": 3, "rules": {"faces": 2}}, "given twice"),
        ("position", {"position": "1,-,-/-,-,-", "purses": [[1], [1]]}, "betting is off"),
    ],
)
def test_a_bad_request_gets_400_and_its_cause(client, route, body, cause):
    response = client.post(f"api/{route}", json=body)
    assert (response.status_code, cause in response.json()["error"]) == (400, True), response.text


@pytest.mark.parametrize(
    ("content", "kind", "status"),
    [
        (b"{}", "text/plain", 415),
        (b"{", "application/json", 400),
        (b"\xff\xff", "application/json", 400),
        (b"[]", "application/json", 400),
        (b"[" * 100_000, "application/json", 400),
        (b'{"rules": {"a": ' + b"[" * 100_000, "application/json", 400),
        (b'{"position": "\xff"}', "application/json", 400),
        (b'{"\\ud800": 1}', "application/json", 400),
        (b" " * (limits.BODY_BYTES + 1), "application/json", 413),
        (iter([b" " * limits.BODY_BYTES, b"{}"]), "application/json", 413),
    ],
    ids=[
        "type",
        "cut",
        "bytes",
        "list",
        "deep",
        "deep field",
        "bad text",
        "surrogate",
        "large",
        "chunked",
    ],
)
def test_a_bad_body_is_refused(client, content, kind, status):
    response = client.post("api/games", content=content, headers={"content-type": kind})
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_unknown_routes_and_methods_are_refused_in_json(client):
    assert "not a route" in client.get("api/nothing").json()["error"]
    assert "does not take GET" in client.get("api/games").json()["error"]
    assert client.get("static/%2e%2e/app.py").status_code == 404
