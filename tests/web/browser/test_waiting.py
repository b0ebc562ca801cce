"""Requests that fail or hang. The page says what is true now, and nothing else."""

import pytest
from playwright.sync_api import expect

from knucklebones_env.game.options import Rules
from knucklebones_env.records.format import GameRecord
from knucklebones_env.web import limits
from web.browser.steps import (
    PHONE,
    button,
    in_view,
    match_record,
    new_game,
    open_game,
    record_in,
    show,
    waiting,
)

pytestmark = pytest.mark.slow

BEGUN = GameRecord(Rules(faces=3), 0, (1, 2, 3), (0, 1), ("You", "greedy"))


def hold(page, route):
    """Leaves the requests for `route` unanswered."""
    page.route(f"**/api/{route}", lambda _: None)


def test_an_error_goes_once_its_request_succeeds(visit, faults):
    page = visit(**PHONE)
    open_game(page, BEGUN)

    def fail_the_agents_move(route):
        if "action" in route.request.post_data:
            route.continue_()
        else:
            route.fulfill(status=500)

    page.route("**/moves", fail_the_agents_move)
    page.keyboard.press("1")
    expect(page.locator("#notice")).to_contain_text("The server failed (500)")
    in_view(page, "#notice", "#pause", "#play-board .board")
    assert "status of 500" in faults.pop()
    page.unroute("**/moves")
    button(page, "Resume").tap()
    expect(page.locator("#moves li")).to_have_count(4)
    expect(page.locator("#notice")).to_be_hidden()

    page.route("**/api/agents", lambda route: route.abort(), times=1)
    button(page, "New game").tap()
    expect(page.locator("#setup-error code")).to_have_text("knucklebones serve")
    expect(page.locator("#setup-error")).to_be_empty()


def test_a_slow_start_is_shown_and_can_be_cancelled(visit):
    page = visit(**PHONE)
    open_game(page, BEGUN)
    hold(page, "games")
    button(page, "New game").tap()
    button(page, "Start").tap()
    expect(button(page, "Starting…")).to_be_visible()
    expect(page.locator("#waiting")).to_contain_text("Waiting for the server")
    with page.expect_event("requestfailed", lambda sent: sent.url.endswith("/games")):
        button(page, "Cancel").tap()
    expect(page.locator("#waiting")).to_have_text("")
    expect(page.locator("#notice")).to_be_hidden()
    assert record_in(page) == BEGUN
    page.unroute("**/api/games")
    new_game(page)
    assert record_in(page).rules == Rules()


def test_a_slow_coach_holds_up_no_move_and_a_new_game_never_shows_old_advice(visit):
    page = visit()
    open_game(page, BEGUN)
    page.get_by_label("Show advice").check()
    expect(page.locator("#coach .figure")).to_have_count(3)
    hold(page, "games/*/coach")
    for moves in (4, 6):
        page.keyboard.press(waiting(page)["row"])
        expect(page.locator("#moves li")).to_have_count(moves)
        expect(page.locator("#waiting")).to_contain_text("Waiting for the coach")
    new_game(page)
    expect(page.locator("#coach")).to_have_text("Thinking…")

    hold(page, "games/*/moves")
    new_game(page, first="1")
    expect(page.locator("#coach")).to_have_text("Advice comes on your turn.")
    expect(page.locator("#waiting")).to_contain_text("Waiting for the move")


def test_a_slow_review_says_how_far_it_is_and_holds_up_no_game(visit, monkeypatch):
    monkeypatch.setattr(limits, "REVIEW_STEP_SECONDS", 0)
    page, record, held = visit(**PHONE), match_record(faces=2), []
    open_game(page, BEGUN)

    def hold_the_third_step(route):
        return (
            held.append(route) if route.request.post_data_json["judged"] == 2 else route.continue_()
        )

    page.route("**/api/review", hold_the_third_step)
    open_game(page, record)
    expect(page.locator("#review-head")).to_contain_text(f"2 of {len(record.actions)} moves")
    expect(page.locator("#waiting")).to_contain_text("Waiting for the review")
    in_view(page, "#review-progress")
    show(page, "Play")
    page.keyboard.press("1")
    expect(page.locator("#moves li")).to_have_count(4)
    show(page, "Review")
    monkeypatch.undo()
    held.pop().continue_()
    expect(page.locator("#review-title")).to_have_text("You against greedy")
    expect(page.locator("#review-progress")).to_be_hidden()
    expect(page.locator("#waiting")).to_have_text("")
