"""What a player does on the page, and what they can see there."""

import json

import pytest
from playwright.sync_api import expect

from knucklebones_env import load_opponent
from knucklebones_env.game.options import Rules
from knucklebones_env.records.datasets import play_records
from knucklebones_env.records.format import GameRecord, parse_records

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
SIDEWAYS = PHONE | {"viewport": {"width": 640, "height": 320}}
devices = pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
ONE_MOVE_LEFT = GameRecord(Rules(), 0, (4,), (), ("You", "greedy"), "111,222,33/-,6,44")
# Resolves once the page waits for a person, to what they can do next.
WAITING = """() => {
    const shown = (id) => !document.getElementById(id).hidden;
    if (document.querySelector("#play-board").ariaBusy !== "false") return null;
    if (shown("to-review")) return { over: true };
    if (shown("next-game")) return { between: true };
    const all = (query) => [...document.querySelectorAll(`#play-board .to-move ${query}`)];
    const faces = all(".hand button .die").map((die) => die.dataset.face);
    const rows = all("button.row").filter((row) => row.querySelector(".slot:not(:has(.die))"));
    return rows.length ? { face: faces[0], row: rows[0].dataset.number } : null;
}"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press_at(page, box, device):
    """Presses the middle of `box`, whatever is there by now. A person's click takes a moment."""
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    if device:
        page.touchscreen.tap(*spot)
    else:
        page.mouse.click(*spot, delay=300)


def show(page, view):
    page.get_by_role("tab", name=view).click()


def new_game(page, *switches, seats=("", "greedy"), faces=6, first="0", seed=5):
    button(page, "New game").click()
    for name in switches:
        page.locator(f"[name={name}]").check()
    if "betting" in switches:
        page.locator("[name=games]").fill("2")
    page.locator("[name=faces]").select_option(str(faces))
    for seat, name in enumerate(seats):
        page.locator(f"[name=seat{seat}]").select_option(name)
    page.locator("[name=first]").select_option(first)
    page.locator("[name=seed]").fill(str(seed))
    button(page, "Start").click()
    expect(page.locator("#setup")).to_be_hidden()


def match_record(wanted=lambda record: True, **rules):
    """A finished game that You, as player 1, play at random against greedy."""
    agents = (load_opponent(name, **rules) for name in ("greedy", "random"))
    record = next(filter(wanted, play_records(*agents, games=40, seed=1)))
    return GameRecord(record.rules, record.first, record.dice, record.actions, ("greedy", "You"))


def open_game(page, record, name="game.jsonl"):
    data = record if isinstance(record, bytes) else record.to_json().encode()
    expect(button(page, "Open")).to_be_enabled()
    board = page.locator("#play-board .board").element_handle()
    with page.expect_response("**/api/records") as answer:
        page.locator("#file").set_input_files(
            {"name": name, "mimeType": "text/plain", "buffer": data}
        )
    if answer.value.ok and not answer.value.json()["over"]:
        page.wait_for_function("board => !board.isConnected", arg=board)


def waiting(page):
    return page.wait_for_function(WAITING).json_value()


def take_turn(page, turn, by="keys"):
    steps = [
        (turn.get("face"), ".hand button"),
        (turn["row"], f".row[data-number='{turn['row']}']"),
    ]
    for key, query in steps[0 if turn.get("face") else 1 :]:
        if by == "keys":
            page.keyboard.press(key)
        else:
            getattr(page.locator(f"#play-board .to-move {query}").first, by)()


def play_out(page, by="keys"):
    """Plays to the end, and returns what the page said of each game that a match left behind."""
    endings = []
    while not (turn := waiting(page)).get("over"):
        if turn.get("between"):
            assert page.locator("#play-board .row .die").count() > 5
            endings.append(page.locator("#status").inner_text())
            page.keyboard.press("Enter")
        else:
            take_turn(page, turn, by)
    return endings


def follow_the_coach(page):
    """Plays the starred move to the end of an open-hand game. Gives the figures of each turn."""
    advised = []
    while not waiting(page).get("over"):
        page.locator("#play-board .to-move .hand button.best").first.click()
        advised.append(page.locator("#coach .figure").all_text_contents())
        page.locator("#play-board .to-move .row:has(.value.best)").first.click()
    return advised


def record_in(page):
    kept = json.loads(page.evaluate("sessionStorage['knucklebones.game']"))
    return next(parse_records(kept["record"], "the page"))


def grids_in(page, board="play-board"):
    rows = page.locator(f"#{board} .row").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('.die')].map(die => +die.dataset.face))"
    )
    return tuple(map(tuple, rows[:3])), tuple(map(tuple, rows[3:]))


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def in_view(page, *queries):
    for query in queries:
        expect(page.locator(query)).to_be_in_viewport(ratio=0.98)
