"""How well the champion stands in for the table, and what it costs. Needs the table."""

import time

import numpy as np

import knucklebones_env as kb
from knucklebones_env.evaluation.match import play_match
from knucklebones_env.evaluation.regret import summed_regrets
from knucklebones_env.evaluation.suite import suite
from knucklebones_env.opponents.valued import champion_net
from knucklebones_env.solver.table import Table
from knucklebones_env.solver.values import Lookahead, move_values

GAMES = 4000


def luck() -> None:
    players = kb.load_opponent("ppo"), kb.load_opponent("expectimax:3")
    for name, values in (("champion's net", champion_net()), ("table", Table.open())):
        match = play_match(*players, games=20_000, seed=0, values=values)
        ratios = [
            match.scores[k::10].var() / (match.scores - match.luck)[k::10].var() for k in range(10)
        ]
        half = 2.26 * np.std(ratios, ddof=1) / 10**0.5
        print(f"ppo against expectimax:3, {name}: {np.mean(ratios):.0f} ± {half:.0f} x fewer games")


def gaps() -> None:
    for name in (
        "random",
        "greedy",
        "expectimax:3",
        "mlp",
        "ppo",
        "td",
        "champion-net",
        "champion",
    ):
        exact, estimate = (
            100 * summed_regrets(kb.load_opponent(name), values, GAMES, seed=0)
            for values in (Table.open(), Lookahead(champion_net(), 1))
        )
        error = estimate - exact
        half = 1.96 * error.std() / GAMES**0.5
        print(
            f"| `{name}` | {exact.mean():.2f} | {estimate.mean():.2f} "
            f"| {error.mean():+.2f} ± {half:.2f} |"
        )


def value_errors() -> None:
    positions, dice, exact = (array[::50].copy() for array in list(vars(suite()).values())[:3])
    for name, values in (("net", champion_net()), ("analyze", Lookahead(champion_net(), 3))):
        errors = abs(move_values(values, positions, dice) - exact)
        print(f"{name}: mean error {np.nanmean(errors):.4f}, largest {np.nanmax(errors):.4f}")


def move_times() -> None:
    for name in ("champion", "expectimax:3", "expectimax:5"):
        agent, env, times = kb.load_opponent(name, seed=0), kb.BatchEnv(1), []
        step = env.reset(seed=0)
        for _ in range(2020):
            began = time.perf_counter()
            action = agent.act(step.observations[0])
            times.append(1000 * (time.perf_counter() - began))
            step = env.step([action])
        mean, slow = np.mean(times[20:]), np.percentile(times[20:], 99)
        print(f"{name}: {mean:.2f} ms a move, and {slow:.2f} at the 99th percentile")


if __name__ == "__main__":
    for measure in (luck, gaps, value_errors, move_times):
        measure()
