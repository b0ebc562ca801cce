"""The prompt: the rules in force, the position as its mover sees it, and how to answer.

Scores depend on its every word, so any change needs a new PROMPT_VERSION. It shows no sample
answer, since a weak model copies one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from ..errors import InputError, brief
from ..game.options import CELLS, ROWS, Rules
from ..game.rows import row_score
from ..game.state import State

PROMPT_VERSION = 2  # covers these words, the answers' grammar and the cost of a forfeit


def prompt(state: State) -> str:
    """The prompt for the player to move in `state`: the rules, the position and how to answer."""
    if not require_state(state).legal_actions:
        raise InputError(
            "This episode is over, so there is no move to ask for."
            if state.over
            else "A die must be rolled before anyone moves. Call `roll` on the state, or give "
            "State.at the die or the hands."
        )
    rules = state.rules
    opening = (
        "You are playing Knucklebones, a dice game for two players. Choose the move that gives you "
        f"the best chance of winning the {'match' if rules.betting else 'game'}. A draw counts as "
        "half a win."
    )
    form = (
        '"Answer: F in row N", where F is the face of the die that you place and N is'
        if rules.open_hand
        else '"Answer: N", where N is'
    )
    closing = f"You may reason first. End with a line of the form {form} the number of your row."
    parts = (
        [opening],
        ["Rules:", *(f"- {rule}" for rule in _rules(rules))],
        *(_side(state, player) for player in (state.mover, 1 - state.mover)),
        _situation(state),
        [closing],
    )
    return "\n\n".join("\n".join(part) for part in parts)


def require_state(state: State) -> State:
    if not isinstance(state, State):
        raise InputError(
            f"{brief(state)} is not a State. Make one with kb.State.from_observation(observation), "
            "kb.State.at or an environment's snapshot()."
        )
    return state


def _rules(rules: Rules) -> Iterator[str]:
    top = rules.faces
    yield (
        "Each player has a grid of three rows, and a row holds up to three dice. Each of your rows "
        "faces the opponent's row with the same number."
    )
    if rules.open_hand:
        fewer = ", or all their dice off the grid if that is fewer" if rules.betting else ""
        yield (
            "Play goes in rounds. As a round begins, each player rolls a hand of one die for each "
            f"empty cell of their grid{fewer}. Dice have the faces 1 to {top}. Both hands are in "
            "view."
        )
        yield (
            "The players take turns to place any one die from their hand in one of their own rows "
            "that is not full. If only one player still holds dice, that player keeps moving."
        )
        yield (
            "A round ends when both hands are empty, and the player who did not make its last move "
            "begins the next. A removed die does not return to a hand during the round."
        )
    else:
        yield (
            f"The players take turns to roll a die with the faces 1 to {top}, and must place it in "
            "one of their own rows that is not full."
        )
    yield "Placing a die removes every die with the same face from the other player's facing row."
    if rules.lines:
        yield (
            "A die takes the leftmost empty cell of its row. After a removal, the other dice of "
            "that row slide left and keep their order."
        )
        yield (
            "A die scores its face, and its face again for each other die with that face that "
            "shares a row, a column or one of the two long diagonals of the same grid with it. So "
            f"two {top}s in line score {row_score((top,) * 2)} together, and three score "
            f"{row_score((top,) * 3)}. A player's score is the sum over their dice."
        )
    else:
        rows = ((1, top), (1, top, top), (top,) * CELLS)
        examples = [f"[{_dice(row)}] scores {row_score(row)}" for row in rows]
        yield (
            "A die scores its face times the number of dice with that face in its row. So a row "
            f"that holds {_listed(examples)}. A player's score is the sum of their three rows."
        )
    ends = ", or places the last die that they own" if rules.betting else ""
    unscored = " Dice in hand do not score." if rules.open_hand else ""
    yield (
        f"{'A' if rules.betting else 'The'} game ends as soon as either player fills their "
        f"grid{ends}. The higher score wins it, and equal scores draw.{unscored}"
    )
    if rules.games:
        yield (
            "Each player owns some dice, including those on their grid. Each die has a worth, "
            "which has nothing to do with the face that it shows. For each die that a player "
            "removes, the other player must give them the cheapest die that they own."
        )
        stake = (
            f"The loser of a game gives the winner their cheapest {_count(rules.stake, 'die')}, or "
            "all that they own if that is fewer. A drawn game pays nothing."
            if rules.stake
            else "Winning a game pays nothing."
        )
        yield f"{stake} Then the grids are cleared. The players take turns to start a game."
        yield (
            f"The match ends after {_count(rules.games, 'game')}, or when a player is left with no "
            "dice. The player whose dice have the greater total worth wins it, and equal worth "
            "draws."
        )


def _side(state: State, player: int) -> Iterator[str]:
    rules, own = state.rules, player == state.mover
    whose = "Your" if own else "The opponent's"
    yield f"{whose} grid (score {state.scores[player]}; _ is an empty cell):"
    for number, row in enumerate(state.grids[player], 1):
        # Where order does not matter it is left out, as it is from an observation.
        cells = [*(row if rules.lines else sorted(row)), *"_" * (CELLS - len(row))]
        yield f"Row {number}: [{_dice(cells)}]"
    if rules.open_hand:
        yield f"{whose} hand: {_dice(state.hands[player]) or 'empty'}"
    if rules.betting:
        purse = state.purses[player]
        kinds = [f"{_count(n, 'die')} of worth {worth}" for worth, n in Counter(purse).items()]
        yield f"{whose} dice: {_listed(kinds)} (total worth {sum(purse)})"


def _situation(state: State) -> Iterator[str]:
    if games := state.rules.games:
        starter = "You start" if state.starts_next == state.mover else "The opponent starts"
        following = f" {starter} the next." if state.games_left else ""
        yield f"This is game {games - state.games_left} of {games}.{following}"
    rows = [str(row + 1) for row in sorted({action % ROWS for action in state.legal_actions})]
    die = "Choose a die from your hand" if state.rules.open_hand else "You rolled a {}"
    yield (
        f"It is your turn. {die.format(*state.hands[state.mover])}. You can place it in row "
        f"{_listed(rows, 'or')}."
    )


def _dice(faces: Iterable[object]) -> str:
    return " ".join(map(str, faces))


def _listed(items: list[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else items[0]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun if number == 1 else 'dice' if noun == 'die' else f'{noun}s'}"
