"""Games are counted once and never lost, whatever becomes of the page or the server."""

import pytest
from playwright.sync_api import expect

from knucklebones_env.game.options import Rules
from knucklebones_env.records.format import GameRecord, read_records
from knucklebones_env.web import limits
from web.browser.steps import (
    ONE_MOVE_LEFT,
    button,
    grids_in,
    new_game,
    open_game,
    play_out,
    record_in,
    show,
    take_turn,
    waiting,
)

pytestmark = pytest.mark.slow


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
    expect(page.locator("#review-step")).to_have_text("You win, 43 to 6.")


def test_a_game_outlasts_a_reload_another_tab_and_the_servers_memory(visit, monkeypatch):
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


def test_a_saved_game_opens_again_and_names_stay_text(visit):
    page = visit()
    named = GameRecord(Rules(lines=True), 0, (1, 2, 3), (0, 1), ("<img src=x>", "<b>Zoë"))
    open_game(page, (named.to_json() + "\r\n").encode("utf-16"))
    expect(page.locator("#play-board .name")).to_have_text(list(named.players))
    with page.expect_download() as download:
        button(page, "Save").click()
    assert list(read_records(download.value.path())) == [named]

    for name, data in [("zeros", bytes(100_000)), ("long", b"x" * 300_000)]:
        page.locator("#file").set_input_files({"name": name, "mimeType": "", "buffer": data})
        expect(page.locator("#notice")).to_contain_text(f"{name} was not opened. It is not a Kn")
    open_game(page, b"a shopping list", "list.txt")
    expect(page.locator("#notice")).to_contain_text("list.txt was not opened")
    expect(page.locator("#notice")).to_contain_text("not a Knucklebones game record")
    assert record_in(page) == named


def test_unreadable_storage_is_passed_over(visit):
    page = visit()
    page.evaluate("""() => {
        localStorage["knucklebones.settings"] = "{";
        localStorage["knucklebones.unfinished"] = "[3]";
        sessionStorage["knucklebones.editor"] = '[{"cells": 1}]';
        localStorage["knucklebones.scorecard"] = '{"games": [null, {}], "tallies": 3}';
    }""")
    page.reload()
    expect(page.locator("#play-board .row")).to_have_count(6)
    page.get_by_role("tab", name="Scorecard").click()
    expect(page.locator("#tally")).to_have_text("Finish a game, and it is counted here.")
    show(page, "Position")
    expect(page.locator("#answer h2")).to_have_text("Any row is as good")


def test_the_scorecard_is_from_the_persons_side_in_either_seat(visit):
    page = visit()
    page.evaluate("""localStorage["knucklebones.scorecard"] = JSON.stringify({tallies: [
        {names: ["greedy", "You"], title: "classic", wins: 3, draws: 0, losses: 1}]})""")
    open_game(page, GameRecord(Rules(), 0, (4,), (), ("greedy", "You"), ONE_MOVE_LEFT.position))
    expect(page.locator("#running-tally")).to_have_text("Games won: You 1, greedy 4.")
    show(page, "Scorecard")
    expect(page.locator("#history b.bad")).to_have_text("You lost")
    expect(page.locator("#history")).to_contain_text("You against greedy")


def test_an_unfinished_game_is_kept_when_another_takes_its_place(visit):
    page = visit()
    begun = GameRecord(Rules(), 0, (1, 2, 3), (0, 1), ("You", "greedy"))
    open_game(page, begun)
    new_game(page, "lines")
    button(page, "Go back to it").click()
    expect(page.locator("#moves li")).to_have_count(2)
    open_game(page, ONE_MOVE_LEFT)

    other = visit(beside=page)
    page.close()
    show(other, "Scorecard")
    other.get_by_role("button", name="Resume the unfinished game").click()
    expect(other.locator("#moves li")).to_have_count(2)
    assert record_in(other) == begun


def test_a_seeded_game_goes_on_the_same_through_an_outage_and_a_failed_reload(visit):
    def played(page, moves):
        for _ in range(moves):
            take_turn(page, waiting(page))
        waiting(page)
        return record_in(page)

    page = visit()
    new_game(page, seats=("", "random"))
    unbroken = played(page, 4)
    new_game(page, seats=("", "random"))
    played(page, 1)

    page.route("**/api/records", lambda route: route.abort())
    page.reload()
    expect(page.locator("#notice")).to_contain_text("Your game is kept")
    page.unroute("**/api/records")
    turn = waiting(page)

    def fail_the_agents_move(route):
        return route.continue_() if "action" in (route.request.post_data or "") else route.abort()

    page.route("**/api/**", fail_the_agents_move)
    take_turn(page, turn)
    expect(page.locator("#notice")).to_contain_text("The server does not answer")
    page.unroute("**/api/**")
    expect(page.locator("#moves li")).to_have_count(4)
    expect(page.locator("#notice")).to_be_hidden()
    assert played(page, 2) == unbroken


def test_play_again_keeps_the_starter_through_a_reload(visit):
    page = visit()
    new_game(page, seats=("random", "random"), first="1")
    waiting(page)
    page.reload()
    with page.expect_request("**/api/games") as sent:
        button(page, "Play again").click()
    assert sent.value.post_data_json["first"] == 1
