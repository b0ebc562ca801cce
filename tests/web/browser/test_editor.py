"""The position editor."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from knucklebones_env import analyze
from web.browser.steps import (
    ONE_MOVE_LEFT,
    PHONE,
    button,
    devices,
    open_game,
    press_at,
    show,
)

pytestmark = pytest.mark.slow

IN_VIEW = """(target) => {
    target.scrollIntoView({ block: "center" });
    return target.getBoundingClientRect().toJSON();
}"""


def test_the_editor_answers_where_a_die_should_go(visit):
    page = visit()
    show(page, "Position")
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

    page.get_by_label("Opponent, column 1, cell 1").select_option("4")
    expect(page.locator("#answer")).to_contain_text(re.compile("4 on both sides.*column 1"))
    expect(page.locator("#editor-board .faulty[data-number='1']")).to_have_count(2)


def test_a_followed_game_can_be_undone_reloaded_and_finished(visit):
    page = visit()
    show(page, "Position")
    text, answer = page.get_by_label("Position text"), page.locator("#answer")
    text.fill("111,222")
    page.get_by_role("radio", name="3").check()
    expect(answer).to_contain_text("does not have three rows")
    text.fill("111, 222, 33 / , 6, 44")
    page.get_by_role("radio", name="4").check()
    expect(answer.locator(".figure")).to_have_text(["full", "full", "100.0%"])

    button(page, "Place it in Row 3").dblclick(delay=100)
    for _ in range(2):
        expect(answer).to_contain_text("You win, 43 to 6.Your grid is full")
        page.reload()
    button(page, "Undo").click()
    expect(text).to_have_value("111,222,33/-,6,44")
    expect(answer).to_contain_text("Your expected score, with the 4")


def test_the_opponents_move_in_a_match_is_judged_with_the_purses_and_the_games_left(visit):
    page = visit()
    show(page, "Position")
    page.locator("[name=editor-betting]").check()
    page.get_by_label("Your dice worth 1, of 36").fill("29")
    page.get_by_label("Games after this one").fill("1")
    page.get_by_label("The next is started by").select_option("Opponent")
    page.get_by_label("Position text").fill("1,2,-/666,55,4")
    page.get_by_role("radio", name="The opponent's").check()
    match = {"purses": [[1] * 7, [1] * 29], "games_left": 1, "starts_next": 0}
    values = analyze("666,55,4/1,2,-", 1, betting=True, **match).values
    shown = ["full", *(f"{value:.1%}" for value in values[1:])]
    expect(page.locator("#answer .figure")).to_have_text(shown)
    expect(page.locator("#answer .tag")).to_have_text("Estimate")

    button(page, "Place it in Row 3").click()
    expect(page.locator("#answer")).to_contain_text("Opponent has no dice left to place")
    button(page, "Next game").click()
    expect(page.get_by_label("Your dice worth 1, of 36")).to_have_value("24")
    expect(page.get_by_label("Games after this one")).to_have_value("0")
    expect(page.locator("#answer")).to_contain_text("The opponent's expected score for the match")


def test_hands_are_played_out_and_then_rolled_again(visit):
    page = visit()
    show(page, "Position")
    page.locator("[name=editor-open_hand]").check()
    page.get_by_label("Position text").fill("123,45,-/6,-,-")
    page.get_by_label("Your hand").fill("5 2")
    values = analyze("123,45,-/6,-,-", hands=[[2, 5], []], open_hand=True).values
    shown = [f"{value:.1%}" for value in values if value is not None]
    expect(page.locator("#answer .figure")).to_have_text(shown)
    for face in (5, 2):
        page.get_by_role("button", name=f"Place the {face} in Row 3").click()
        expect(page.locator("#editor-move")).to_contain_text(f"You put a {face} in row 3.")
        expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#answer")).to_contain_text("You roll 2 dice, and the opponent 8 dice.")
    button(page, "Roll").click()
    expect(page.locator("#editor-board .far .hand .die")).to_have_count(8)
    expect(page.locator("#answer")).to_contain_text("The opponent's expected score")


def test_whatever_is_set_after_a_game_of_a_match_belongs_to_the_next_game(visit):
    page = visit(**PHONE)
    show(page, "Position")
    text = page.get_by_label("Position text")
    page.locator("[name=editor-betting]").check()
    text.fill("123,123,12/4,5,66")
    page.get_by_role("radio", name="6").check()
    button(page, "Place it in Row 3").tap()
    expect(button(page, "Next game")).to_be_visible()
    text.fill("1,-,-/-,2,-")
    page.keyboard.press("Enter")
    match = {"purses": [[1] * 25, [1] * 11], "games_left": 1, "starts_next": 0}
    values = analyze("1,-,-/-,2,-", 6, betting=True, **match).values
    expect(page.locator("#answer .figure")).to_have_text([f"{value:.1%}" for value in values])

    for change, position in [
        (lambda: page.get_by_label("You, row 2, cell 1").select_option("3"), "-,3,-/-,-,-"),
        (button(page, "Clear").tap, "-,-,-/-,-,-"),
    ]:
        button(page, "Undo").tap()
        change()
        expect(text).to_have_value(position)
        expect(page.locator("#editor-board .near .facts")).to_contain_text("25 dice")
        expect(page.get_by_label("Games after this one")).to_have_value("1")


def test_a_paste_replaces_the_text_and_typing_outlasts_setting_a_cell(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    show(page, "Position")
    text = page.get_by_label("Position text")
    for pasted in ("455,-,12/-,66,3", "1,-,-/-,2,-"):  # the second time, it has the focus already
        page.evaluate("text => navigator.clipboard.writeText(text)", pasted)
        text.click()
        page.keyboard.press("ControlOrMeta+v")
        expect(text).to_have_value(pasted)

    for typed, face, then in [
        ("45,-,-/-,6,-", "1", "45,-,1/-,6,-"),
        ("3, 2, / , , 4", "2", "3,2,2/-,-,4"),
        ("3,2", "5", "3,2"),
    ]:
        text.blur()
        text.click()
        page.keyboard.type(typed)
        page.get_by_label("You, row 3, cell 1").select_option(face)
        expect(text).to_have_value(then)
    expect(page.locator("#answer")).to_contain_text("does not have three rows")


@devices
def test_typing_and_the_click_that_follows_it_both_count(visit, device):
    page = visit(**device)
    show(page, "Position")
    text, answer = page.get_by_label("Position text"), page.locator("#answer")

    def type_and_press(field, typed, target):
        expect(answer).to_have_attribute("aria-busy", "false")
        page.wait_for_timeout(400)  # or a second tap on one spot is half of a double tap
        field.fill(typed)
        while not (box := target.evaluate(IN_VIEW))["width"]:
            pass  # an answer arrived just then, and replaced its buttons
        press_at(page, box, device)

    for chosen, typed, cell in [("1", "4,-,-/-,-,-", "4"), ("Mine", "5,-,-/-,-,-", "5")]:
        type_and_press(text, typed, page.get_by_role("radio", name=chosen, exact=True))
        expect(page.get_by_label("You, row 1, cell 1")).to_have_value(cell)

    type_and_press(text, "6,-,-/-,1,-", button(page, "Place it in Row 2"))
    expect(text).to_have_value("6,1,-/-,-,-")

    page.locator("[name=editor-betting]").check()
    games_left = page.get_by_label("Games after this one")
    type_and_press(games_left, "0", button(page, "Place it in Row 3"))
    expect(text).to_have_value("6,1,-/-,-,1")
    expect(games_left).to_have_value("0")
    type_and_press(games_left, "1", page.get_by_role("radio", name="3"))
    expect(answer).to_contain_text("with the 3")
    expect(page.get_by_role("radio", name="3")).to_be_checked()
    expect(games_left).to_have_value("1")

    page.locator("[name=editor-betting]").uncheck()
    page.locator("[name=editor-open_hand]").check()
    hand = page.get_by_label("Your hand")
    hand.fill("2 5")
    place = page.get_by_role("button", name="Place the 5 in Row 1")
    expect(place).to_be_visible()
    type_and_press(hand, "4 5", place)
    expect(text).to_have_value("65,1,-/-,-,1")
    expect(hand).to_have_value("4")


@devices
def test_a_game_that_ends_while_the_editor_is_open_cannot_be_copied(visit, device):
    page = visit(**device)
    open_game(page, replace(ONE_MOVE_LEFT, players=("random", "greedy")))
    show(page, "Position")
    copy = button(page, "Copy the game in play")
    copy.click()
    expect(page.get_by_label("Position text")).to_have_value(ONE_MOVE_LEFT.position)
    page.locator("#pause").dispatch_event("click")  # the game goes on out of sight
    expect(copy).to_be_disabled()
