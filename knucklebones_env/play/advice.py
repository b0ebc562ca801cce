"""The coach: it shows the mover's expected score for each move, if the rules have a judge."""

from __future__ import annotations

from ..agents.load import as_opponent
from ..errors import InputError
from ..evaluation.analysis import analyze_state
from ..files import SHIPPED
from ..game.options import ROWS, Rules
from ..game.state import State
from ..judges.find import require_judge
from ..views.moves import choices

_FALLBACK_AGENT = "expectimax:3"  # suggests a move under rules that have no judge


def why_no_coach(rules: Rules) -> str | None:
    """Why `rules` have no judge and how to get one, or None if they have one.

    It is returned and not raised, since a missing or damaged judge must not stop the game itself.
    """
    try:
        require_judge(rules)
    except InputError as error:
        return str(error)
    return None


def exactness(exact: bool) -> str:
    return "exact" if exact else "an estimate"


def hint(state: State) -> str:
    """Each move's expected score as text, or without a judge the move of a shallow search."""
    moves = choices(state)
    if no_coach := why_no_coach(state.rules):
        agent = as_opponent(SHIPPED + _FALLBACK_AGENT, state.rules, 0)
        face, row = moves[agent.act(state.observation())]
        return f"Hint: {_FALLBACK_AGENT} would put the {face} in row {row + 1}.\n{no_coach}"
    advice, scope = analyze_state(state), " for the match" * state.rules.betting
    shown = {
        moves[action]: f"{value:.1%}" + "  best" * (action in advice.best)
        for action, value in enumerate(advice.values)
        if value is not None
    }
    lines = [
        f"Hint: your expected score{scope} ({exactness(advice.exact)}), with a draw as half a win."
    ]
    for face in sorted({face for face, _ in shown}):
        cells = [f"row {row + 1}  {shown.get((face, row), 'full'):<12}" for row in range(ROWS)]
        lines += [f"the {face}:  " + "  ".join(cells)] if state.rules.open_hand else cells
    return "\n  ".join(line.rstrip() for line in lines)
