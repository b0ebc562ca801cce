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
)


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


@pytest.mark.parametrize("device", [PHONE, SIDEWAYS], ids=["upright", "sideways"])
def test_the_board_and_its_words_are_in_view_together(visit, device):
    page = visit(**device)
    new_game(page, "lines", "open_hand", "betting")
    in_view(page, "#status", "#play-board .board")
    open_game(page, match_record(faces=3))
    page.locator("#mistakes button").last.tap()
    in_view(page, "#review-step", "#review-board")
    assert fits(page)
