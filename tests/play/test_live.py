import pytest

from knucklebones_env import load_opponent
from knucklebones_env.game.options import Rules
from knucklebones_env.play.live import LiveGame


def played_on(game, moves=10**6):
    while game.agent_to_move and game.moves_made < moves:
        game.play(game.agent_action(game.agent_to_move))
    return game


@pytest.mark.parametrize("rules", [{}, {"open_hand": True, "betting": True, "games": 2}])
def test_a_seeded_game_goes_on_from_its_record_as_if_unbroken(rules):
    def agents():
        return [load_opponent(name, 7, **rules) for name in ("random", "greedy")]

    whole, part = (
        played_on(LiveGame.begin(Rules(**rules), "AB", agents(), seed=7), moves)
        for moves in (10**6, 5)
    )
    resumed = LiveGame(part.record, agents(), 7)
    assert resumed.last_move == part.last_move
    assert played_on(resumed).record == whole.record
