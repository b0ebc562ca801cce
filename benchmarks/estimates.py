"""How well learned judges stand in for tables. docs/judges.md has the figures.

    python benchmarks/estimates.py gaps shipped runs/judge-*    # each needs its table
    python benchmarks/estimates.py luck
    python benchmarks/estimates.py values shipped runs/judge-*
    python benchmarks/estimates.py times

A judge is a run of `knucklebones judge`, or `shipped` for the classic game's own.
"""

import argparse
import sys
import time
from functools import partial

import numpy as np

import knucklebones_env as kb
from knucklebones_env.agents.base import Opponent
from knucklebones_env.agents.load import as_opponent
from knucklebones_env.agents.valued import JudgePlayer, champion
from knucklebones_env.evaluation.gap import measure_gap
from knucklebones_env.evaluation.match import play_match
from knucklebones_env.evaluation.review import regrets
from knucklebones_env.game.options import SWITCHES
from knucklebones_env.game.state import structs_of
from knucklebones_env.game.transitions import copied
from knucklebones_env.judges.base import Judge
from knucklebones_env.judges.find import find_estimate, find_judge, require_judge
from knucklebones_env.judges.learned import learned_judge
from knucklebones_env.networks.export import Export

_MORE_GAMES = 25  # times as many for the exact gap of an agent that is quick to ask


def learned(name: str) -> Judge:
    return find_estimate(kb.Rules()) if name == "shipped" else learned_judge(Export.load(name))


class Audited(Opponent):
    """Plays as `agent`, and adds up its exact regrets in the latest batch of games."""

    def __init__(self, agent: Opponent, table: Judge) -> None:
        super().__init__(agent.name, agent.rules)
        self.agent, self.table, self.batch = agent, table, None

    def choose(self, games, index, masks=None):
        if games is not self.batch:
            self.batch, self.totals = games, np.zeros(len(games))
        actions = self.agent.choose(games, index, masks)
        self.totals[index] += regrets(
            self.table.action_values(copied(games.states, index)), actions
        )
        return actions


def gaps(name: str, games: int, seed: int) -> None:
    """A row of the table: each agent's estimated gap, with its exact one in brackets.

    The exact gap comes from more games, with other dice. A cell is bold if its interval misses it.
    The last column leaves sampling error out: it counts the estimates that are within `judge_error`
    of the exact regrets in their own games.
    """
    judge = learned(name)
    rules, table, cells, within = judge.rules, require_judge(judge.rules, exact=True), [], 0
    agents = [as_opponent(each, rules) for each in ("random", "greedy", "expectimax:3")]
    agents += [JudgePlayer("net", judge), champion(judge), as_opponent("perfect", rules)]
    for agent in agents:
        audited = Audited(agent, table)
        found = measure_gap(audited, judge, games, seed, batch_size=games)
        more = 2 if agent.name in ("champion", "perfect") else _MORE_GAMES
        exact = measure_gap(agent, table, more * games, seed + 1)["points"]
        error = min(50, 100 * audited.totals.mean()) - found["points"]
        within += abs(error) <= found["judge_error"]
        digits = 1 if found["points"] > 5 else 2
        half = (found["high"] - found["low"]) / 2
        cell = f"{found['points']:.{digits}f}±{half:.{digits}f} ({exact:.{digits}f})"
        cells.append(cell if found["low"] <= exact <= found["high"] else f"**{cell}**")
        print(rules, agent.name, found, f"exact {exact:.3f}, off by {error:.3f}", file=sys.stderr)
    print(f"| {rules} | {games:,} |", " | ".join(cells), f"| {within} |", flush=True)


def luck(games: int, seed: int) -> None:
    """How many times fewer games the same interval takes, than independent wins and losses do."""
    cases = [("ppo", "expectimax:3", find(kb.Rules())) for find in (find_estimate, find_judge)]
    cases += [(name, "expectimax:2", kb.load_judge(**{name: True})) for name in SWITCHES]
    small = require_judge(kb.Rules(faces=2, open_hand=True), exact=True)
    cases += [("expectimax:4", "expectimax:2", small)]
    for *names, judge in cases:
        players = (as_opponent(name, judge.rules) for name in names)
        match = play_match(*players, games=games, seed=seed, judge=judge)
        scores, adjusted = (
            each.reshape(10, -1, 2) for each in (match.scores, match.scores - match.luck)
        )
        # Where two games share their dice, it is their sum that is independent.
        ratios = 2 * scores.var(axis=(1, 2)) / adjusted.sum(axis=2).var(axis=1)
        half = 2.26 * ratios.std(ddof=1) / 10**0.5
        print("{} against {}".format(*names), f"by {judge}: {ratios.mean():.1f}±{half:.1f} x")


def values(name: str, games: int, seed: int) -> None:
    """In one position from each game of `mixed:0.1:perfect`, after 1 to 60 moves."""
    judge = learned(name)
    player, states = as_opponent("mixed:0.1:perfect", judge.rules), []
    env = kb.BatchEnv(games, **judge.rules.options())
    step = env.reset(seed=seed)
    for move in range(60):
        step = env.step(player.act_batch(step.observations, step.masks))
        states += map(env.snapshot, range(move, games, 60))
    records = structs_of(states, judge.rules)
    exact = require_judge(judge.rules, exact=True).action_values(records)
    for how, by in (("bare", judge), ("as in analyze", judge.adviser())):
        errors = abs(by.action_values(records) - exact)
        print(f"{judge.rules}, {how}: mean {np.nanmean(errors):.4f}, most {np.nanmax(errors):.4f}")


def times() -> None:
    cases = [(name, {}) for name in ("expectimax:3", "expectimax:5", "champion")]
    cases += [("champion", {switch: True}) for switch in SWITCHES]
    for name, rules in cases:
        agent, env, taken = kb.load_opponent(name, seed=0, **rules), kb.BatchEnv(1, **rules), []
        step = env.reset(seed=0)
        for _ in range(1020):
            began = time.perf_counter()
            actions = agent.act_batch(step.observations, step.masks)
            taken.append(1000 * (time.perf_counter() - began))
            step = env.step(actions)
        mean, slow = np.mean(taken[20:]), np.percentile(taken[20:], 99)
        print(f"{name}, {env.rules}: {mean:.2f} ms a move, and {slow:.2f} at the 99th percentile")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["gaps", "luck", "values", "times"])
    parser.add_argument("judges", nargs="*", default=["shipped"])
    parser.add_argument("--games", type=int, default=2000, help="a multiple of 20")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    sample = {"games": given.games, "seed": given.seed}
    if measure := {"luck": partial(luck, **sample), "times": times}.get(given.what):
        measure()
    else:
        for name in given.judges:
            {"gaps": gaps, "values": values}[given.what](name, **sample)


if __name__ == "__main__":
    main()
