"""The page on a small phone, upright and sideways."""

import re

import pytest
from playwright.sync_api import expect

from knucklebones_env.game.options import Rules
from knucklebones_env.records.format import GameRecord
from web.browser.steps import (
    ONE_MOVE_LEFT,
    PHONE,
    SIDEWAYS,
    button,
    fits,
    in_view,
    match_record,
    new_game,
    open_game,
    play_out,
    take_turn,
    waiting,
)

pytestmark = pytest.mark.slow

COVERED = """[...document.querySelectorAll("#pause, #step, #play-board .cell")].filter((each) => {
    const { x, y, width, height } = each.getBoundingClientRect();
    return !each.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}).map((each) => each.id || each.className)"""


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


def test_the_dialog_objects_in_view_and_never_moves_a_seat(visit):
    page = visit(**PHONE)
    button(page, "New game").tap()
    page.locator("[name=seat1]").select_option("ppo")
    page.locator("[name=betting]").check()
    expect(page.locator("#setup-error")).to_contain_text("ppo has not learned these rules")
    page.locator("[name=purse]").fill("1 2 3")
    button(page, "Start").tap()
    expect(page.locator("#setup-error")).to_contain_text("9 to 18 dice, and this one has 3")
    in_view(page, "#setup-error", "[name=purse]")
    expect(page.locator("[name=seat1]")).to_have_value("ppo")

    page.locator("[name=betting]").uncheck()
    page.locator("[name=lines]").check()
    page.locator("[name=seat1]").select_option("perfect")
    expect(page.locator("#setup-error code")).to_have_text("knucklebones solve")
    ladder = page.locator("[name=seat1] [label^='By score'] option").all_inner_texts()
    ladder = [text.split(" · ")[0] for text in ladder]
    assert ladder.index("expectimax:3") < ladder.index("lines") < ladder.index("champion")


@pytest.mark.parametrize("device", [PHONE, SIDEWAYS], ids=["upright", "sideways"])
def test_the_board_and_its_words_are_in_view_together(visit, device):
    page = visit(**device)
    new_game(page, "lines", "open_hand", "betting")
    in_view(page, "#status", "#play-board .board")
    take_turn(page, waiting(page))
    page.get_by_label("Pace").select_option("slow")
    columns = page.get_by_role("checkbox", name="Draw rows as columns")
    columns.check()
    new_game(page, "lines", "open_hand", "betting", seats=("greedy", "random"))
    expect(page.locator("#notice")).to_contain_text("The unfinished game is kept")
    in_view(page, "#status", "#pause", "#play-board .board")
    assert page.evaluate(COVERED) == []
    button(page, "Pause").tap()
    columns.uncheck()
    open_game(page, match_record(faces=3))
    page.locator("#mistakes button").last.tap()
    in_view(page, "#review-step", "#review-board")
    assert fits(page)
