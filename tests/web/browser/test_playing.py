"""Making moves, and being told what came of them."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from knucklebones_env.game.options import Rules
from knucklebones_env.records.format import GameRecord
from knucklebones_env.web.ladder import strengths
from web.browser.steps import (
    ONE_MOVE_LEFT,
    PHONE,
    SIDEWAYS,
    button,
    devices,
    fits,
    grids_in,
    in_view,
    match_record,
    new_game,
    open_game,
    play_out,
    press_at,
    record_in,
    show,
    take_turn,
    waiting,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("switches", "by"),
    [
        ([], "click"),
        (["open_hand"], "tap"),
        (["lines", "open_hand", "betting"], "keys"),
    ],
    ids=["classic", "open_hand", "all"],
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
    expect(page.locator("#reason")).to_contain_text("which ends the game")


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


@pytest.mark.parametrize("device", [{}, PHONE], ids=["mouse", "touch"])
def test_pause_keeps_its_place_and_every_quick_press_counts(visit, device):
    page = visit("slow", **device)
    new_game(page, seats=("random", "greedy"))

    def presses(query, times):
        box = page.locator(query).bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(*spot)
        for clicks in range(1, times + 1):
            if device:
                page.touchscreen.tap(*spot)
            else:
                page.mouse.down(click_count=clicks)
                page.mouse.up(click_count=clicks)
            yield page.locator(query).inner_text()

    assert list(presses("#pause", 3)) == ["Resume", "Pause", "Resume"]
    page.get_by_label("Pace").select_option("fast")
    expect(page.locator("#play-board")).to_have_attribute("aria-busy", "false")
    made = page.locator("#moves li").count()
    page.locator("#step").scroll_into_view_if_needed()
    assert list(presses("#step", 4)) == ["One move"] * 4
    expect(page.locator("#moves li")).to_have_count(made + 4)
    expect(page.locator("#pause")).to_have_text("Resume")


def test_with_open_hand_every_key_and_tap_gets_a_move_or_a_hint(visit):
    page = visit(**PHONE)
    rules, position = Rules(open_hand=True), "123,45,1/65,112,33"
    open_game(page, GameRecord(rules, 0, (2, 6, 6, 4, 5), (), ("You", "greedy"), position))
    for row, hint in [(2, "First choose a die."), (1, "Row 1 is full.")]:
        page.locator(f"#play-board .near .row[data-number='{row}']").tap(force=True)
        expect(page.locator("#status")).to_have_text(hint)
    page.keyboard.press("3")
    expect(page.locator("#status")).to_have_text("You hold no 3.")

    # A face that is also a row's number picks the die first, as it does in a mixed hand.
    for face, keys in [(6, "3"), (2, "23")]:
        open_game(page, GameRecord(rules, 0, (face, face, face, 4, 5), (), position=position))
        page.keyboard.type(keys)
        expect(page.locator("#moves li")).to_contain_text([f"puts a {face} in row 3"])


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


def test_a_match_says_why_a_game_ended_and_what_the_purses_hold(visit):
    page = visit(**PHONE)
    rules = Rules(betting=True, purse=(1, 1, 1, 2, 2, 2, 2, 2, 9), stake=2)
    open_game(page, GameRecord(rules, 1, (1, 2), (0,), position="166,55,44/-,-,-"))
    facts = page.locator("#play-board .near .facts span")
    expect(facts).to_have_text(["8 dice, worth 21", "2 left to place"])
    expect(page.locator("#play-board .near .purse .unseen")).to_have_text(
        "Purse: 2 dice worth 1 each, 5 worth 2, 1 worth 9"
    )
    expect(page.get_by_role("log")).to_contain_text("Captured: 1 die, worth 1, from player_0's")

    open_game(page, GameRecord(rules, 1, (1, 2), (0,), position="166,555,44/-,-,-"))
    take_turn(page, waiting(page))
    for _ in range(2):
        expect(page.locator("#reason")).to_have_text(re.compile("^player_0 has no dice left"))
        expect(page.get_by_role("log")).to_contain_text("The stake: 2 dice, worth 2, from player_1")
        in_view(page, "#reason", "#next-game")
        page.reload()
    button(page, "Next game").tap()
    page.reload()
    expect(page.locator("#status")).to_contain_text("Game 2 of 3")
    assert grids_in(page) == (((), (), ()),) * 2

    button(page, "How to play").tap()
    for rule in ("A die scores its face", "the sum of your three rows", "your opponent's dice"):
        expect(page.locator("#rules")).to_contain_text(rule)
    expect(page.locator("#rules h3")).to_have_text(["The game", "Betting"])
    expect(page.locator("#rules")).to_contain_text("or a player has no dice left to place")
    expect(page.locator("#rules")).to_contain_text("a stake of 2 dice")


def test_one_gesture_makes_one_move(visit):
    page = visit()
    new_game(page, seats=("greedy", ""), first="1")
    row = page.locator("#play-board .near .row").first
    for clicks in (1, 2):  # the two halves of a double click, with the agent's reply between them
        row.hover()
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.locator("#moves li")).to_have_count(2)
        waiting(page)
    assert len(record_in(page).actions) == 2

    page.get_by_label("Pace").focus()
    page.keyboard.press("2")
    expect(page.locator("#moves li")).to_have_count(4)


def test_upright_rows_are_called_columns_everywhere(visit):
    page = visit()
    open_game(page, GameRecord(Rules(lines=True), 0, (1, 2, 3), (0, 1), ("arrow 1", "You")))
    page.get_by_role("checkbox", name="Draw rows as columns").check()
    expect(page.get_by_role("log")).to_contain_text("arrow 1 puts a 1 in column 1.")
    near, far = (page.locator(f"#play-board .seat-{seat}").bounding_box() for seat in (1, 0))
    assert near["y"] > far["y"]
    for view, ready in [("Review", "#chart .curve"), ("Position", "#answer .figure")]:
        show(page, view)
        expect(page.locator(ready).first).to_be_attached()
    labels = "all => all.map(each => each.ariaLabel).join(' ')"
    said = page.locator("body").text_content() + page.locator("[aria-label]").evaluate_all(labels)
    assert not re.findall(r".{20}\brows?\b", said.replace("Draw rows as", ""), re.I)


@devices
def test_how_to_play_keeps_clicks_and_keys_from_the_board(visit, device):
    page = visit(**device)
    new_game(page)
    row = page.locator("#play-board .near .row").first.bounding_box()
    button(page, "How to play").click()
    expect(page.locator("#rules:modal")).to_be_visible()
    page.wait_for_timeout(400)
    press_at(page, row | {"width": 8}, device)
    page.keyboard.press("2")
    page.keyboard.press("Escape")
    expect(button(page, "How to play")).to_be_focused()
    page.keyboard.press("3")
    expect(page.locator("#moves li")).to_have_count(2)
    assert record_in(page).actions[0] == 2


@pytest.mark.parametrize("device", [{}, PHONE, SIDEWAYS], ids=["desktop", "phone", "sideways"])
def test_the_watchers_controls_are_in_view_and_stay_put_as_the_game_ends(visit, device):
    page = visit(**device)
    open_game(page, replace(ONE_MOVE_LEFT, players=("random", "greedy")))
    in_view(page, "#pause", "#step", "#pace select", "#play-board .board")
    assert fits(page)
    step = page.locator("#step").bounding_box()
    press_at(page, step, device)
    expect(button(page, "Play again")).to_be_visible()
    assert page.locator("#step").bounding_box() == step
    page.wait_for_timeout(400)
    press_at(page, step, device)
    page.wait_for_timeout(400)
    expect(page.locator("#status")).to_contain_text("random wins")
    assert record_in(page).replay()[-1].over


@devices
def test_each_opponent_has_a_line_and_its_measured_strength(visit, device):
    page = visit(**device)
    button(page, "New game").click()
    seat, about = page.locator("[name=seat1]"), page.locator("#about-seat1")
    greedy = f"{strengths(Rules())['greedy']:.1%}"
    expect(about).to_contain_text(f"never looks ahead. Scores {greedy} against perfect play.")
    in_view(page, "#about-seat1")
    assert "perfect" not in seat.locator("[label*='other rules']").text_content()
    seat.select_option("perfect")
    expect(about).to_contain_text("Scores 50.0% against perfect play.")
    page.locator("[name=lines]").check()
    seat.select_option("lines")
    lines = f"{strengths(Rules(lines=True))['lines']:.0%}"
    expect(seat.locator(":checked")).to_have_text(f"lines · network · {lines}")
    expect(about).to_contain_text(f"Lines variation. Scores {lines} against expectimax:2.")
    page.locator("[name=faces]").select_option("5")
    expect(about).to_contain_text("has not been measured")


@devices
def test_a_skipped_turn_and_a_new_round_are_announced(visit, device):
    page = visit(**device)
    whole = match_record(lambda record: len(record.actions) > 20, open_hand=True)
    states, seen = whole.replay(), {}
    for at, (state, action) in enumerate(zip(states, whole.actions[:-1], strict=False)):
        after = state.play(action)
        if after.roller is not None:
            seen.setdefault("A new round begins", at)
        elif after.mover == state.mover:
            seen.setdefault("hand is empty: turn skipped.", at)
    assert len(seen) == 2
    for words, at in seen.items():
        rolled = at + sum(map(len, states[at].hands))
        dice, actions = whole.dice[:rolled], whole.actions[:at]
        open_game(
            page, GameRecord(whole.rules, whole.first, dice, actions, ("Player 1", "Player 2"))
        )
        top = page.locator("#play-board").bounding_box()["y"]
        face, row = divmod(whole.actions[at], 3)
        page.keyboard.type(f"{face + 1}{row + 1}")
        expect(page.locator("#reason")).to_contain_text(words)
        expect(page.locator("#moves li").last).to_contain_text(words)
        in_view(page, "#reason")
        assert page.locator("#play-board").bounding_box()["y"] == top


@devices
def test_the_tally_counts_a_match_as_a_match(visit, device):
    page = visit(**device)
    whole = match_record(betting=True)
    open_game(page, GameRecord(whole.rules, whole.first, whole.dice, whole.actions[:-1]))
    page.keyboard.press(str(whole.actions[-1] + 1))
    expect(page.locator("#running-tally")).to_contain_text("Matches won:")
