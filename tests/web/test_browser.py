"""The page in headless Chromium. Each test also fails on a console error or an outside request."""

import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from knucklebones_env import analyze
from knucklebones_env.evaluation.records import GameRecord, parse_records, read_records
from knucklebones_env.game.options import Rules
from knucklebones_env.play.review import review
from knucklebones_env.web import limits

CHROMIUM = (
    os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)
pytestmark = pytest.mark.skipif(
    not CHROMIUM, reason="needs Chromium: apt-get install chromium, or set CHROMIUM to its path"
)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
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


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def faults():
    """Console errors, and requests to anywhere else."""
    seen = []
    yield seen
    assert seen == []


@pytest.fixture
def visit(browser, url, faults):
    contexts = []

    def open_page(pace="instant", beside=None, **device):
        context = beside.context if beside else browser.new_context(**device)
        contexts.append(context)
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: url in sent.url or faults.append(sent.url))
        page.goto(url)
        expect(page.locator("#play-board .row")).to_have_count(6)
        page.get_by_label("Pace").select_option(pace)
        return page

    yield open_page
    for context in contexts:
        context.close()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def new_game(page, *switches, seats=("", "greedy"), faces=6):
    button(page, "New game").click()
    for name in switches:
        page.locator(f"[name={name}]").check()
    if "betting" in switches:
        page.locator("[name=games]").fill("2")
    with page.expect_response("**/api/agents"):
        page.locator("[name=faces]").select_option(str(faces))
    for seat, name in enumerate(seats):
        page.locator(f"[name=seat{seat}]").select_option(name)
    page.locator("[name=first]").select_option("0")
    page.locator("[name=seed]").fill("5")
    button(page, "Start").click()
    expect(page.locator("dialog")).to_be_hidden()


def open_game(page, record, name="game.jsonl"):
    data = record if isinstance(record, bytes) else record.to_json().encode()
    with page.expect_response("**/api/records") as answer:
        page.locator("#file").set_input_files(
            {"name": name, "mimeType": "text/plain", "buffer": data}
        )
    if answer.value.ok:
        page.wait_for_function(
            "record => JSON.parse(sessionStorage['knucklebones.game']).record === record",
            arg=answer.value.json()["record"],
        )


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


@pytest.mark.parametrize(
    ("switches", "by"),
    [
        ([], "click"),
        (["lines"], "keys"),
        (["open_hand"], "tap"),
        (["betting"], "keys"),
        (["lines", "open_hand", "betting"], "keys"),
    ],
    ids=["classic", "lines", "open_hand", "betting", "all"],
)
def test_a_whole_game(visit, switches, by):
    page = visit(**PHONE) if by == "tap" else visit()
    new_game(page, *switches)
    endings = play_out(page, by)
    record = record_in(page)
    end = record.replay()[-1]
    assert [name for name, on in end.rules.options().items() if on is True] == switches
    assert (end.over, grids_in(page)) == (True, end.grids)
    expect(page.locator("#play-board .total")).to_have_text([f"Score {s}" for s in end.scores])
    winner = {1: "You win", -1: "greedy wins", 0: "A draw"}[end.rewards[0]]
    expect(page.locator("#status")).to_contain_text(winner)
    expect(page.locator("#moves li")).to_have_count(len(record.actions))
    assert [ending[:11] for ending in endings] == ["Game 1 of 2"] * ("betting" in switches)
    button(page, "Review the game").click()
    expect(page.locator("#chart-title")).to_contain_text("lead" if switches else "expected score")


@pytest.mark.parametrize(("faces", "kind"), [(6, "Estimate"), (3, "Exact")])
def test_the_coach_shows_each_rows_expected_score(visit, faces, kind):
    page = visit()
    open_game(page, GameRecord(Rules(faces=faces), 0, (2,), (), position="1,133,-/22,-,3"))
    page.get_by_label("Show advice").check()
    values = analyze("1,133,-/22,-,3", 2, faces=faces).values
    shown = ["full" if value is None else f"{value:.1%}" for value in values]
    expect(page.locator("#coach .figure")).to_have_text(shown)
    expect(page.locator("#coach .tag")).to_have_text(kind)
    expect(page.get_by_role("button", name=f"Scores 1. Expected score {shown[0]}")).to_be_visible()


def test_the_review_plots_the_game_and_steps_to_each_mistake(visit):
    page = visit()
    new_game(page, faces=3)
    play_out(page)
    button(page, "Review the game").click()
    record = record_in(page)
    found, states = review(record), record.replay()
    mistakes = [at for at, step in enumerate(found.steps) if step.judgement.mistake]
    expect(page.locator("#chart .mistake")).to_have_count(len(mistakes))
    assert len(page.locator("#chart .curve").get_attribute("points").split()) == len(states)
    luck, regret = found.split.luck, found.split.regret
    tiles = [
        text.replace("\N{MINUS SIGN}", "-") for text in page.locator(".tiles b").all_inner_texts()
    ]
    assert tiles == [f"{100 * (luck[0] - luck[1]):+.1f}", f"{100 * (regret[1] - regret[0]):+.1f}"]
    for at in mistakes[:3]:
        button(page, "Next mistake").click()
        expect(page.locator("#review-step")).to_have_text(
            re.compile(rf"Move {at + 1}\..*A mistake")
        )
        assert grids_in(page, "review-board") == states[at].grids


def test_two_agents_can_be_watched_paused_and_stepped(visit):
    page = visit("slow")
    new_game(page, seats=("champion", "random"))
    button(page, "Pause").click()
    expect(page.locator("#play-board")).to_have_attribute("aria-busy", "false")
    page.get_by_label("Pace").select_option("instant")
    made = page.locator("#moves li").count()
    button(page, "One move").click()
    expect(page.locator("#moves li")).to_have_count(made + 1)
    button(page, "Resume").click()
    assert waiting(page) == {"over": True}
    assert record_in(page).players == ("champion", "random")


@pytest.mark.parametrize(("motion", "removals"), [("no-preference", ["4", "4"]), ("reduce", [])])
def test_removals_are_animated_unless_motion_is_unwanted(visit, motion, removals):
    page = visit("fast", reduced_motion=motion)
    page.evaluate("""() => {
        const animate = Element.prototype.animate;
        window.removals = [];
        Element.prototype.animate = function (frames, options) {
            if (options.id === "removal") removals.push(this.dataset.face);
            return animate.call(this, frames, options);
        };
    }""")
    open_game(page, GameRecord(Rules(), 0, (4,), (), position="-,-,-/-,6,424"))
    page.evaluate("removals.length = 0")
    page.get_by_role("button", name="Row 3: empty").click()
    expect(page.get_by_role("log")).to_contain_text("puts a 4 in row 3, removing two 4s.")
    assert page.evaluate("removals") == removals
    assert grids_in(page)[1] == ((), (6,), (2,))


def test_the_editor_answers_where_a_die_should_go(visit, faults):
    page = visit()
    page.get_by_role("tab", name="Position").click()
    page.get_by_label("Position text").fill("45,-,12/-,66,3")
    page.keyboard.press("Enter")
    expect(page.get_by_label("You, row 1, cell 2")).to_have_value("5")
    page.get_by_label("You, row 1, cell 3").select_option("5")
    page.get_by_role("radio", name="6").check()
    values = analyze("455,-,12/-,66,3", 6).values
    expect(page.locator("#answer .figure")).to_have_text(
        ["full", *(f"{v:.1%}" for v in values[1:])]
    )
    expect(page.locator("#answer h2")).to_have_text("The middle row")

    page.get_by_role("checkbox", name="Draw rows as columns").check()
    expect(page.locator("#answer h2")).to_have_text("The middle column")
    boxes = [row.bounding_box() for row in page.locator("#editor-board .row").all()]
    assert boxes[0]["x"] == boxes[3]["x"] < boxes[1]["x"]
    assert boxes[0]["y"] == boxes[1]["y"] > boxes[3]["y"]

    button(page, "Place it in Column 2").click()
    expect(page.get_by_label("Position text")).to_have_value("455,6,12/-,-,3")
    expect(page.locator("#answer")).to_contain_text("The opponent's expected score")
    button(page, "Place it in Column 2").click()
    expect(page.get_by_label("Position text")).to_have_value("455,-,12/-,6,3")

    page.get_by_label("Opponent, row 1, cell 1").select_option("4")
    expect(page.locator("#answer")).to_contain_text("has a 4 on both sides of a row")
    assert "400" in faults.pop()  # Chromium logs every refused request


def test_the_scorecard_counts_each_game_once_across_tabs_and_a_reload(visit):
    page = visit()
    other = visit(beside=page)
    for tab in (page, other):
        open_game(tab, ONE_MOVE_LEFT)
        play_out(tab)
    page.reload()
    expect(page.locator("#running-tally")).to_have_text("Games won: You 2, greedy 0.")
    page.get_by_role("tab", name="Scorecard").click()
    expect(page.locator("#tally td")).to_have_text(["2", "0", "0"])
    expect(page.locator("#history tbody tr")).to_have_count(2)
    page.get_by_role("button", name="Review the game of").first.click()
    expect(page.locator("#review-step")).to_have_text("You win.")


def test_a_game_outlasts_a_reload_another_tab_and_the_servers_memory(visit, faults, monkeypatch):
    page = visit()
    new_game(page, seats=("", ""))
    take_turn(page, waiting(page))
    waiting(page)
    before = record_in(page)
    page.reload()
    turn = waiting(page)
    monkeypatch.setattr(limits, "STORED_GAMES", 1)
    other = visit(beside=page)
    waiting(other)
    assert (record_in(page), grids_in(page)) == (before, before.replay()[-1].grids)
    take_turn(page, turn)
    expect(page.locator("#moves li")).to_have_count(2)
    assert record_in(page).actions == (0, 0)
    assert "404" in faults.pop()


def test_a_saved_game_opens_again_and_names_stay_text(visit, faults, tmp_path):
    page = visit()
    named = GameRecord(Rules(lines=True), 0, (1, 2, 3), (0, 1), ("<img src=x>", "<b>Zoë"))
    open_game(page, (named.to_json() + "\r\n").encode("utf-16"))
    expect(page.locator("#play-board .name")).to_have_text(list(named.players))
    with page.expect_download() as download:
        button(page, "Save").click()
    assert list(read_records(download.value.path())) == [named]

    open_game(page, b"a shopping list", "list.txt")
    expect(page.locator("#notice")).to_contain_text("not a Knucklebones game record")
    assert "400" in faults.pop()
    assert record_in(page) == named


def test_every_view_fits_a_small_phone_and_names_its_controls(visit):
    page = visit(**PHONE)
    open_game(page, GameRecord(Rules(), 0, (4,), (), ("W" * 40, "M" * 40), ONE_MOVE_LEFT.position))
    play_out(page, "tap")
    page.get_by_role("tab", name="Play").focus()
    for ready in ("#chart .curve", "#answer h2", "#history table", "#again"):
        page.keyboard.press("ArrowRight")
        expect(page.locator(ready)).to_be_attached()
        assert fits(page), ready
        tree = page.locator("main").aria_snapshot()
        assert not re.findall(
            r"- (?:button|combobox|checkbox|radio|slider|img|textbox)\b(?! \")", tree
        )
    assert 'button "Row 3: 3 in a double, 3 in a double, 4. Scores 16"' in tree


def test_unreadable_storage_is_passed_over(visit):
    page = visit()
    page.evaluate("""() => {
        localStorage["knucklebones.settings"] = "{";
        localStorage["knucklebones.scorecard"] = '{"games": [null, {}], "tallies": 3}';
    }""")
    page.reload()
    expect(page.locator("#play-board .row")).to_have_count(6)
    page.get_by_role("tab", name="Scorecard").click()
    expect(page.locator("#tally")).to_have_text("Finish a game, and it is counted here.")
