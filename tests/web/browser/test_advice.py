"""The coach and the review."""

import re

import pytest
from playwright.sync_api import expect

from knucklebones_env import analyze, review
from knucklebones_env.errors import InputError
from knucklebones_env.game.options import Rules
from knucklebones_env.play import advice, recap
from knucklebones_env.records.format import GameRecord
from knucklebones_env.web import editor
from web.browser.steps import (
    PHONE,
    button,
    devices,
    fits,
    follow_the_coach,
    grids_in,
    match_record,
    new_game,
    open_game,
    record_in,
    show,
)

pytestmark = pytest.mark.slow


def tenths(page, query):
    texts = page.locator(query).all_inner_texts()
    return [round(10 * float(text.replace("\N{MINUS SIGN}", "-").rstrip("%"))) for text in texts]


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
    expect(page.locator("#play-board .tag")).to_have_text(kind)


def test_with_open_hand_the_coach_values_each_die_in_each_row(visit):
    page = visit()
    position, hands = "123,456,1/65,112,33", [[2, 6], [4, 5]]
    open_game(page, GameRecord(Rules(open_hand=True), 0, (2, 6, 4, 5), (), position=position))
    page.get_by_label("Show advice").check()
    found = analyze(position, hands=hands, open_hand=True)
    shown = [f"{found.values[action]:.1%}" for action in (5, 17)]
    expect(page.locator("#coach .figure")).to_have_text(shown)
    expect(page.locator("#play-board .hand .best")).to_have_count(len(found.best))
    page.keyboard.press("6")
    expect(page.locator("#play-board .value")).to_contain_text(shown[1])


def test_the_review_is_from_the_persons_side_and_steps_to_each_mistake(visit):
    page = visit()
    record = match_record(faces=3)
    open_game(page, record)
    found = review(record)
    mistakes = [at for at, move in enumerate(found) if move.regret >= 0.01]
    expect(page.locator("#chart .mistake")).to_have_count(len(mistakes))
    expect(page.locator("#chart-title")).to_have_text("Your expected score Exact")
    expect(page.locator("#review-board .near .name")).to_have_text("You")
    assert len(page.locator("#chart .curve").get_attribute("points").split()) == len(found) + 1
    changes = found.luck[1] - found.luck[0], found.regret[0] - found.regret[1]
    assert tenths(page, ".tiles b") == pytest.approx([1000 * each for each in changes], abs=1.5)
    for at in mistakes[:2]:
        button(page, "Next mistake").click()
        expect(page.locator("#review-step")).to_have_text(
            re.compile(rf"Move {at + 1}\..*A mistake")
        )
        assert grids_in(page, "review-board") == found[at].state.grids

    page.get_by_role("slider").fill("0")
    expect(page.locator("#review-board .value.best")).to_have_count(3)


def test_following_the_coach_through_an_open_hand_game_gets_a_clean_review(visit):
    page = visit()
    page.get_by_label("Show advice").check()
    new_game(page, "open_hand", seed=2)
    advised = follow_the_coach(page)
    button(page, "Review the game").click()
    expect(page.locator("#mistakes")).to_contain_text("Your moves had no mistake.")
    expect(page.locator("#mistakes button:not(.other)")).to_have_count(0)
    own = [at for at, state in enumerate(record_in(page).replay()[:-1]) if state.mover == 0]
    for at, figures in zip(own[:3], advised, strict=False):
        page.get_by_role("slider").fill(str(at))
        expect(page.locator("#review-step")).to_contain_text("best move")
        expect(page.locator("#review-options .figure")).to_have_text(figures)


def test_a_split_that_cannot_be_trusted_says_so_in_place_of_its_totals(visit, monkeypatch):
    monkeypatch.setattr(recap.reviewing.Review, "trusted", False)
    page = visit(**PHONE)
    open_game(page, match_record())
    expect(page.locator("#split")).to_contain_text("This split cannot be trusted.")
    expect(page.locator("#split")).to_contain_text("Drift in the estimates")
    expect(page.locator(".tiles")).to_have_count(0)
    assert fits(page)


def test_a_betting_match_is_reviewed_with_its_games_marked_and_its_lead_in_worth(visit):
    page = visit()
    record = match_record(betting=True)
    open_game(page, record)
    end = record.replay()[-1]
    lead = f"{sum(end.purses[1]) - sum(end.purses[0]):+}".replace("-", "\N{MINUS SIGN}")
    expect(page.locator("#chart-title")).to_have_text("Your expected score Estimate")
    expect(page.locator("#worth-title")).to_have_text("Your lead in worth")
    expect(page.locator("#worth-chart .game")).to_have_count(3 - end.games_left)
    assert page.locator("#worth-chart svg").get_attribute("aria-label").endswith(f"at {lead}.")
    expect(page.locator("#review-why")).to_contain_text("which ends the game")


def test_a_review_is_still_there_after_a_look_elsewhere(visit):
    page = visit()
    open_game(page, GameRecord(Rules(faces=2), 0, (1, 2), (0,)))
    open_game(page, match_record(faces=2), "lost.jsonl")
    page.get_by_role("slider").fill("3")
    show(page, "Play")
    expect(page.locator("#moves li")).to_have_count(1)
    page.reload()
    show(page, "Review")
    expect(page.locator("#review-of")).to_contain_text("lost.jsonl")
    expect(page.locator("#review-title")).to_have_text("You against greedy")
    expect(page.locator("#review-step")).to_contain_text("Move 4.")
    button(page, "Review the game in play").click()
    expect(page.locator("#review-title")).to_have_text("player_0 against player_1")


@devices
def test_the_reviews_parts_add_up_as_they_are_shown(visit, device):
    def misses_when_rounded_alone(record):
        found = review(record)
        parts = found.start, found.luck[0], -found.luck[1], -found.regret[0], found.regret[1]
        return sum(round(1000 * part) for part in parts) != 1000 * found.result

    page = visit(**device)
    open_game(page, match_record(misses_when_rounded_alone, faces=3))
    expect(page.locator("#split td")).to_have_count(6)
    for side in "01":
        page.locator("#review-side").select_option(side)
        start, *parts, result = tenths(page, "#split td")
        assert start + sum(parts) == result
        assert tenths(page, ".tiles b") == [sum(parts[:2]), sum(parts[2:])]


@devices
def test_a_judge_that_is_made_while_the_page_is_open_is_found(visit, device, monkeypatch):
    def no_judge(*_):
        raise InputError("These rules have no judge yet.")

    page = visit(**device)
    page.get_by_label("Show advice").check()
    open_game(page, GameRecord(Rules(faces=2), 0, (1, 2), (0,)))
    for view, panel, found in [
        ("Review", "#split", "#split table"),
        ("Position", "#answer", "#answer .advice"),
        ("Play", "#coach", "#coach .advice"),
    ]:
        with monkeypatch.context() as before:
            before.setattr(advice, "require_judge", no_judge)
            before.setattr(editor, "analyze_state", no_judge)
            page.reload()
            show(page, view)
            expect(page.locator(panel)).to_contain_text("no judge yet")
        expect(page.locator(found)).to_be_visible()
        expect(page.locator(panel)).not_to_contain_text("no judge")


def test_the_editor_asks_once_more_if_a_judge_comes_just_after_its_refusal(visit, monkeypatch):
    refusals, analyze_state = [], editor.analyze_state

    def refuse_at_first(*arguments):
        if refusals:
            return analyze_state(*arguments)
        refusals.append("These rules have no judge yet.")
        raise InputError(refusals[0])

    monkeypatch.setattr(editor, "analyze_state", refuse_at_first)
    page = visit()
    show(page, "Position")
    expect(page.locator("#answer .advice")).to_be_visible()
    assert refusals
