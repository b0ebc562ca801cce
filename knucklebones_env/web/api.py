"""The handlers of the game's routes, each from a parsed body to a JSON object.

docs/playing.md lists the objects' keys. Nothing here knows HTTP, beyond `RequestError`'s status.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from ..errors import InputError, whole_number
from ..evaluation.analysis import analyze_state
from ..game.options import Rules
from ..play.advice import why_no_coach
from ..play.live import LiveGame
from ..play.narration import narrate
from ..play.recap import precompute_values, review
from ..records.format import GameRecord
from ..views.moves import choices
from ..views.scene import YOU
from . import bodies, ladder, limits
from .bodies import Json
from .editor import situation
from .request_error import RequestError
from .roster import Entry, Roster
from .sessions import Session, Sessions

_HISTORY_MOVES = 100  # how many of its last moves a reopened game lists
_HISTORY_FIELDS = ("text", "ending", "changes", "reason", "announcement")


class Api:
    """The server's state: its agents and the games in progress. Handlers run on several threads."""

    def __init__(self, roster: Roster) -> None:
        self._roster, self._rules, self._sessions = roster, roster.rules, Sessions()

    def warm_up(self) -> None:
        """Have every agent and the coach move once, so that no request waits for a compiler."""
        reviewed = set()
        for entry in self._roster.entries.values():
            for rules in filter(entry.fits, entry.trained_for or [self._rules]):
                game = LiveGame.begin(rules, (YOU, YOU), (None, None))
                game.play(game.agent_action(entry.make(rules, None)))
                if rules not in reviewed:
                    reviewed.add(rules)
                    with suppress(InputError):  # the page says so when someone asks for advice
                        review(game.record)

    def setup(self) -> Json:
        """What the page needs on a first visit: default rules and opponent, and the body limit."""
        return {
            "rules": self._rules.options(),
            "opponent": self._roster.first_opponent,
            "betting": Rules(betting=True).options(),
            "body_bytes": limits.BODY_BYTES,
        }

    def agents(self, body: bodies.WithRules) -> Json:
        """Every agent in menu order, with whether it can play the rules and how strong it is."""
        rules = body.rules_or(self._rules)
        agents = [_agent_json(entry, rules) for entry in self._roster.listed(rules)]
        return {"agents": agents, "yardstick": ladder.yardstick(rules), **_coaching(rules)}

    def new_game(self, body: bodies.NewGame) -> Json:
        rules, seed = body.rules_or(self._rules), body.seed
        seats = body.agents or (None, self._roster.first_opponent)
        agents = [None if name is None else self._roster.make(name, rules, seed) for name in seats]
        people = (YOU, YOU) if any(seats) else ("Player 1", "Player 2")
        names = [agent or person for agent, person in zip(seats, people, strict=True)]
        if names[0] == names[1]:
            names = [f"{name} ({seat + 1})" for seat, name in enumerate(names)]
        first, position = body.first, body.position
        game = LiveGame.begin(rules, names, agents, first=first, position=position, seed=seed)
        return self._store(game, seats)

    def open_record(self, body: bodies.OpenRecord) -> Json:
        """Continue a saved game as a new session, with the text of its last moves."""
        record, seed = bodies.first_game(body.record), body.seed
        seats = body.agents or self._seats_in(record)
        agents = [None if n is None else self._roster.make(n, record.rules, seed) for n in seats]
        played = list(zip(record.replay(), record.actions, strict=False))[-_HISTORY_MOVES:]
        moves = [narrate(state, action, record.players) for state, action in played]
        history = [{key: getattr(move, key) for key in _HISTORY_FIELDS} for move in moves]
        return self._store(LiveGame(record, agents, seed), seats) | {"history": history}

    def game(self, game: str) -> Json:
        session = self._sessions.get(game)
        with session.lock:
            return _game_json(session)

    def move(self, body: bodies.MakeMove, game: str) -> Json:
        """Play the person's `action`, or on an agent's turn have the agent move."""
        session = self._sessions.get(game)
        with session.lock:
            move = session.game.play(_requested_action(session.game, body))
            return {"move": asdict(move), "game": _game_json(session)}

    def coach(self, game: str) -> Json:
        """The mover's expected score for each action."""
        state = self._sessions.get(game).game.state
        if state.over:
            raise RequestError(
                409, "The game is over, so there is no move to coach. Ask for its review."
            )
        return asdict(analyze_state(state))

    def review(self, body: bodies.Review) -> Json:
        """The review of a record, in one request or in several.

        With `judged`, the number of moves evaluated so far, it works for a short time only. Until
        it is done, the response holds just the new `judged` and the total `moves`.
        """
        record = bodies.first_game(body.record)
        moves = len(record.actions)
        if body.judged is not None:
            judged = whole_number("judged", body.judged, 0, moves)
            judged = precompute_values(record, judged, limits.REVIEW_STEP_SECONDS)
            if judged < moves:
                return {"judged": judged, "moves": moves}
        side = _viewpoint(record.players, self._seats_in(record))
        rules = {"rules": record.rules.options(), "title": str(record.rules)}
        return asdict(review(record)) | rules | {"side": side}

    def _seats_in(self, record: GameRecord) -> list[str | None]:
        """For each player of `record`, the agent of that name here, or None to seat a person."""
        # An agent without a fingerprint is someone's own, whatever name it shares with one here.
        fingerprints = record.fingerprints or ("", "")
        return [
            None if fingerprint is None else self._agent_called(name, record.rules)
            for name, fingerprint in zip(record.players, fingerprints, strict=True)
        ]

    def _agent_called(self, name: str, rules: Rules) -> str | None:
        """The roster's name for a player, without the " (1)" or " (2)" that `new_game` may add."""
        for candidate in (name, name.removesuffix(" (1)").removesuffix(" (2)")):
            if candidate in self._roster.entries and self._roster.entries[candidate].fits(rules):
                return candidate
        return None

    def _store(self, game: LiveGame, seats: Sequence[str | None]) -> Json:
        session = Session(game, tuple(seats))
        self._sessions.add(session)
        return _game_json(session)


def _agent_json(entry: Entry, rules: Rules) -> Json:
    from_a_file = entry.own and entry.trained_for
    about = ladder.About("yours", "Your own agent.") if from_a_file else ladder.about(entry.name)
    return {
        "name": entry.name,
        "fits": entry.fits(rules),
        "own": entry.own,
        "rules": entry.trained_for[0].options() if entry.trained_for else None,
        "kind": about.kind,
        "about": about.description,
        "strength": ladder.strengths(rules).get(entry.name),
    }


def _game_json(session: Session) -> Json:
    game, state = session.game, session.game.state
    moves = {} if game.agent_to_move else choices(state)
    return {
        "id": session.id,
        "rules": state.rules.options(),
        "title": str(state.rules),
        "agents": session.agents,
        "side": _viewpoint(game.names, session.agents),
        "seed": game.seed,
        "turn": game.moves_made,
        "board": asdict(game.scene),
        "last": game.last_move and asdict(game.last_move),
        "situation": situation(state),
        "choices": [{"action": a, "face": face, "row": row} for a, (face, row) in moves.items()],
        "over": state.over,
        "rewards": state.rewards,
        **_coaching(state.rules),
        "record": game.record.to_json(),
    }


def _coaching(rules: Rules) -> Json:
    no_coach = why_no_coach(rules)
    return {"coach": no_coach is None, "no_coach": no_coach}


def _viewpoint(names: Sequence[str], seats: Sequence[str | None]) -> int:
    """The player whose side the page takes: the person if there is just one, and otherwise 0."""
    if YOU in names:
        return names.index(YOU)
    return int(seats[0] is not None and seats[1] is None)


def _requested_action(game: LiveGame, body: bodies.MakeMove) -> int:
    """The action that a move request stands for. A stale or out-of-turn request gets a 409."""
    turn, action = body.turn, body.action
    if game.state.over:
        raise RequestError(409, "The game is over. Start another.")
    if turn not in (None, game.moves_made):
        raise RequestError(
            409, f"The game is at turn {game.moves_made}, not {turn}. Fetch it again."
        )
    if game.moves_made >= limits.GAME_MOVES:
        raise RequestError(
            409, f"The game is at the limit of {limits.GAME_MOVES:,} moves. Start another."
        )
    agent = game.agent_to_move
    if agent is None:
        return whole_number("action", action, 0, game.state.rules.actions - 1)
    if action is not None:
        raise RequestError(409, "It is an agent's turn. Leave out action to have it move.")
    return game.agent_action(agent)
