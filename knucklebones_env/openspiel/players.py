"""Our opponents as OpenSpiel's bots and policies."""

from __future__ import annotations

import pyspiel
from open_spiel.python import policy

from ..agents.base import AgentLike, Opponent
from ..agents.load import as_opponent
from ..errors import InputError, brief
from ..game.state import State
from .game import NAME, KnucklebonesGame, KnucklebonesState


class Policy(policy.Policy):  # type: ignore[misc]
    """`agent`, which is anything that `kb.evaluate` takes, as a policy for both seats of `game`."""

    def __init__(self, game: KnucklebonesGame, agent: AgentLike) -> None:
        super().__init__(game, [0, 1])
        self._opponent = _opponent(game, agent, None)

    def action_probabilities(
        self, state: KnucklebonesState, player_id: int | None = None
    ) -> dict[int, float]:
        if player_id not in (None, state.current_player()):
            return {}
        return _probabilities(self._opponent, state)


class Bot(pyspiel.Bot):  # type: ignore[misc]
    """`agent` as a bot, for whichever player is to move. `seed` fixes its random choices."""

    def __init__(self, game: KnucklebonesGame, agent: AgentLike, seed: int | None = None) -> None:
        super().__init__()
        self.game = game
        self._opponent = _opponent(game, agent, seed)

    def step(self, state: KnucklebonesState) -> int:
        return self._opponent.act(_decision_state(self._opponent, state).observation())

    def restart_at(self, state: KnucklebonesState) -> None:
        """Nothing to do: our agents keep no state between moves."""

    def provides_policy(self) -> bool:
        return True

    def get_policy(self, state: KnucklebonesState) -> list[tuple[int, float]]:
        return list(_probabilities(self._opponent, state).items())

    def step_with_policy(self, state: KnucklebonesState) -> tuple[list[tuple[int, float]], int]:
        return self.get_policy(state), self.step(state)


def _opponent(game: object, agent: AgentLike, seed: int | None) -> Opponent:
    if not isinstance(game, KnucklebonesGame):
        raise InputError(f"Give the game first, as pyspiel.load_game('{NAME}'), not {brief(game)}.")
    return as_opponent(agent, game.rules, seed)


def _decision_state(opponent: Opponent, state: KnucklebonesState) -> State:
    """The `kb.State` inside `state`, which must be a decision node under the opponent's rules."""
    snapshot = getattr(state, "snapshot", None)
    if not (
        isinstance(snapshot, State) and snapshot.rules == opponent.rules and snapshot.legal_actions
    ):
        raise InputError(
            f"{opponent.name} moves under the rules '{opponent.rules}', and has no move in the "
            f"state {brief(str(state))}. Ask only at a player's node of the game that it was given."
        )
    return snapshot


def _probabilities(opponent: Opponent, state: KnucklebonesState) -> dict[int, float]:
    snapshot = _decision_state(opponent, state)
    seen = snapshot.observation()
    probs = opponent.probabilities(seen["observation"][None], seen["action_mask"][None])
    return {action: float(probs[0, action]) for action in snapshot.legal_actions}
