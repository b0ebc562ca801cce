"""What each route does, from a parsed body to a JSON value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from ..errors import InputError, brief, suggest, whole_number
from ..evaluation.analysis import best_values
from ..evaluation.records import GameRecord, parse_records
from ..game.options import MAX_FACES, Rules
from ..game.snapshot import State
from ..play.advice import advise, has_coach
from ..play.live import LiveGame
from ..play.review import review
from ..views.moves import choices, move_of
from ..views.scene import YOU, printable, scene_of
from . import limits
from .refusal import Refusal
from .roster import Roster
from .sessions import Session, Sessions

Json = dict[str, Any]
_RECALLED = 100  # how many of its last moves a reopened game lists


class Api:
    def __init__(self, roster: Roster) -> None:
        self._roster, self._rules, self._sessions = roster, roster.rules, Sessions()

    def warm_up(self) -> None:
        """Have every agent and the coach move once, so that no request waits for a compiler."""
        for entry in self._roster.entries.values():
            for rules in entry.plays or (self._rules,):
                game = LiveGame.begin(rules, (YOU, YOU), (None, None))
                game.play(game.ask(entry.make(rules, None)))
                advise(game.state)

    def setup(self) -> Json:
        return {
            "rules": self._rules.options(),
            "opponent": self._roster.favourite,
            "betting": Rules(betting=True).options(),
            "body_bytes": limits.BODY_BYTES,
        }

    def agents(self, body: Json) -> Json:
        _check_keys(body, "rules")
        rules = self._read_rules(body)
        agents = [
            {"name": name, "fits": entry.fits(rules), "own": entry.own}
            for name, entry in self._roster.entries.items()
        ]
        return {"agents": agents, "coach": has_coach(rules)}

    def new_game(self, body: Json) -> Json:
        _check_keys(body, "rules", "agents", "first", "position", "seed")
        rules, seed = self._read_rules(body), _optional_number(body, "seed", 2**63 - 1)
        seats = _seats(body) or (None, self._roster.favourite)
        agents = [None if name is None else self._roster.make(name, rules, seed) for name in seats]
        people = (YOU, YOU) if any(seats) else ("Player 1", "Player 2")
        names = [agent or person for agent, person in zip(seats, people, strict=True)]
        if names[0] == names[1]:
            names = [f"{name} ({seat + 1})" for seat, name in enumerate(names)]
        first, position = _optional_number(body, "first", 1), body.get("position")
        game = LiveGame.begin(rules, names, agents, first=first, position=position, seed=seed)
        return self._store(game, seats)

    def open_record(self, body: Json) -> Json:
        """A seat goes to the agent that the record names, if there is one for its rules here."""
        _check_keys(body, "record", "agents")
        record = _read_record(body.get("record"))
        seats = _seats(body) or [self._agent_called(n, record.rules) for n in record.players]
        agents = [None if n is None else self._roster.make(n, record.rules, None) for n in seats]
        made = list(zip(record.replay(), record.actions, strict=False))[-_RECALLED:]
        moves = [move_of(state, action, record.players) for state, action in made]
        history = [{"text": move.text, "ending": move.ending} for move in moves]
        return self._store(LiveGame(record, agents), seats) | {"history": history}

    def game(self, game: str) -> Json:
        session = self._sessions.get(game)
        with session.lock:
            return _shown(session)

    def move(self, body: Json, game: str) -> Json:
        _check_keys(body, "turn", "action")
        session = self._sessions.get(game)
        with session.lock:
            move = session.game.play(_action(session.game, body))
            return {"move": asdict(move), "game": _shown(session)}

    def coach(self, game: str) -> Json:
        state = self._sessions.get(game).game.state
        if state.over:
            raise Refusal(
                409, "The game is over, so there is no move to coach. Ask for its review."
            )
        advice = advise(state)
        if advice is None:
            raise InputError(
                f"There is no coach for the rules '{state.rules}'. It covers the classic game, and "
                "a smaller die once `knucklebones solve --faces N` has solved it."
            )
        return asdict(advice)

    def review(self, body: Json) -> Json:
        _check_keys(body, "record")
        return asdict(review(_read_record(body.get("record"))))

    def analysis(self, body: Json) -> Json:
        _check_keys(body, "position", "die", "faces")
        if body.get("position") is None:
            raise InputError("position is missing. Give position text, such as 455,-,12/-,66,3.")
        state = State.start(body["position"], faces=body.get("faces", MAX_FACES))
        best_values(state.rules.faces)  # says how to make the table, if one is needed
        state = state.roll(whole_number("die", body.get("die"), 1, state.rules.faces))
        advice = advise(state)
        return {
            **(asdict(advice) if advice else {}),
            "position": state.position,
            "board": asdict(scene_of(state, (YOU, "Opponent"))),
            "after": {
                row: None if state.play(row).over else state.play(row).position
                for row in state.legal_actions
            },
        }

    def _read_rules(self, body: Json) -> Rules:
        options = body.get("rules")
        if options is not None and not isinstance(options, dict):
            raise InputError(
                f'rules must be an object such as {{"lines": true}}, not {brief(options)}.'
            )
        return self._rules if options is None else Rules.from_options(options)

    def _agent_called(self, name: str, rules: Rules) -> str | None:
        for known in (name, name.removesuffix(" (1)").removesuffix(" (2)")):
            if known in self._roster.entries and self._roster.entries[known].fits(rules):
                return known
        return None

    def _store(self, game: LiveGame, seats: Sequence[str | None]) -> Json:
        session = Session(game, tuple(seats))
        self._sessions.add(session)
        return _shown(session)


def _shown(session: Session) -> Json:
    game, state = session.game, session.game.state
    offered = {} if game.agent_to_move else choices(state)
    return {
        "id": session.id,
        "rules": state.rules.options(),
        "title": str(state.rules),
        "agents": session.agents,
        "turn": game.moves_made,
        "board": asdict(game.scene),
        "choices": [{"action": a, "face": face, "row": row} for a, (face, row) in offered.items()],
        "over": state.over,
        "rewards": state.rewards,
        "coach": has_coach(state.rules),
        "record": game.record.to_json(),
    }


def _action(game: LiveGame, body: Json) -> int:
    turn, action = _optional_number(body, "turn", None), body.get("action")
    if game.state.over:
        raise Refusal(409, "The game is over. Start another.")
    if turn not in (None, game.moves_made):
        raise Refusal(409, f"The game is at turn {game.moves_made}, not {turn}. Fetch it again.")
    if game.moves_made >= limits.GAME_MOVES:
        raise Refusal(
            409, f"The game is at the limit of {limits.GAME_MOVES:,} moves. Start another."
        )
    agent = game.agent_to_move
    if agent is None:
        return whole_number("action", action, 0, game.state.rules.actions - 1)
    if action is not None:
        raise Refusal(409, "It is an agent's turn. Leave out action to have it move.")
    return game.ask(agent)


def _read_record(text: object) -> GameRecord:
    if not isinstance(text, str):
        raise InputError(f"record must be the text of a saved game, not {brief(text)}.")
    for record in islice(parse_records(text, "The record"), 1):
        if len(record.actions) > limits.GAME_MOVES:
            raise InputError(f"The record is over the limit of {limits.GAME_MOVES:,} moves.")
        one, other = (printable(name)[-limits.NAME_LENGTH :] for name in record.players)
        if record.forfeit:  # an illegal move cannot be shown, so the game stops just before it
            record = replace(record, actions=record.actions[:-1], forfeit=False, rewards=None)
        return replace(record, players=(one, other), values=None)
    raise InputError("The record holds no game. Open a file that was saved from a game.")


def _check_keys(body: Json, *known: str) -> None:
    for key in body:
        if key not in known:
            raise InputError(f"{brief(key)} is not a field of this request. {suggest(key, known)}")


def _optional_number(body: Json, key: str, high: int | None) -> int | None:
    return None if body.get(key) is None else whole_number(key, body[key], 0, high)


def _seats(body: Json) -> Sequence[str | None] | None:
    pair = body.get("agents")
    if pair is None:
        return None
    if isinstance(pair, list) and len(pair) == 2 and all(isinstance(n, str | None) for n in pair):
        return pair
    raise InputError(f"agents must list a name or null for each of two seats, not {brief(pair)}.")
