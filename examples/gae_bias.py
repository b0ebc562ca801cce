"""The exact bias and variance of GAE's advantages against lambda. Nothing is sampled.

A PPO agent trains briefly with two-faced dice, and plays itself by sampling. Every state of that
game fits in memory, so the mean and variance of each move's lambda-return solve linear equations.
Values here are scores minus 1/2, so that one player's is minus the other's. Gamma is 1.

Usage: python gae_bias.py [PLOT.png] [--force]
"""

import argparse
import os
import sys
import tempfile

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from scipy.sparse.linalg import lgmres

import knucklebones_env as kb
import knucklebones_training as training

FACES, STEPS, SEED = 2, 300_000, 0
LAMBDAS = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1]


def whole_game():
    """Every observation and mask, each move's reward, and its transition probabilities.

    Move `3 * state + row` is one row of `leads_to`. The first FACES states are the openings.
    """
    seen = list(kb.BatchModel([kb.State.start(faces=FACES)]).list_rolls().outcomes.observe()[0])
    numbers = {observation.tobytes(): number for number, observation in enumerate(seen)}
    masks, rewards, moves, targets = [], [], [], []
    while (done := len(masks)) < len(seen):
        frontier = kb.BatchModel.from_observations(seen[done:], faces=FACES)
        masks.extend(legal := frontier.observe()[1])
        states, rows = legal.nonzero()
        moved = frontier[states]
        moved.play(rows)
        rewards.append(moved.rewards[:, 0] / 2)
        rolls = moved[~moved.over].list_rolls()
        moves.append((3 * (done + states) + rows)[~moved.over][rolls.games])
        for observation in rolls.outcomes.observe()[0]:
            targets.append(numbers.setdefault(observation.tobytes(), len(seen)))
            if targets[-1] == len(seen):
                seen.append(observation)
    masks, size = np.array(masks), len(seen)
    reward = np.zeros(masks.shape)
    reward[masks == 1] = np.concatenate(rewards)
    probs = np.full(len(targets), 1 / FACES)
    leads_to = sparse.csr_array((probs, (np.concatenate(moves), targets)), (3 * size, size))
    return np.array(seen), masks, reward, leads_to


def summed(step, first):
    """first + step @ first + step @ step @ first + ..., which has a limit since games end."""
    total, failure = lgmres(sparse.eye_array(len(first)) - step, first, rtol=1e-11)
    if failure:
        sys.exit("The linear equations did not converge.")
    return total


def chain(policy, leads_to):
    """[state, state]: the probability that one follows the other."""
    moves = np.arange(policy.size)
    return sparse.csr_array((policy.ravel(), (moves // 3, moves))) @ leads_to


def return_moments(gae_lambda, policy, critic, reward, leads_to):
    """[state, row]: the mean and variance of the lambda-return after each move.

    The return is the reward if the move ends the game. Otherwise it is minus the other player's
    (1 - lambda) * critic + lambda * return.
    """

    def after(by_state):
        return (leads_to @ by_state).reshape(reward.shape)

    def played(by_move):
        return np.einsum("sa,sa->s", policy, by_move)

    guess, follows = (1 - gae_lambda) * critic, chain(policy, leads_to)
    known = reward - after(guess)
    state_mean = summed(-gae_lambda * follows, played(known))
    mean = known - gae_lambda * after(state_mean)
    known = reward**2 + after(guess**2 + 2 * gae_lambda * guess * state_mean)
    square = known + gae_lambda**2 * after(summed(gae_lambda**2 * follows, played(known)))
    return mean, square - mean**2


def measure(agent):
    """By name, for each of LAMBDAS: a root mean square over the moves of self-play, in points."""
    observations, masks, reward, leads_to = whole_game()
    policy = agent.probabilities(observations, masks)
    critic = agent.values(observations, masks).astype(float) - 0.5
    truth = kb.policy_values(agent, against=agent, error=1e-5)
    advantages = np.nan_to_num(truth.advantages(observations, masks))

    openings = (np.arange(len(masks)) < FACES) / FACES
    visits = summed(chain(policy, leads_to).T, openings)
    weights = visits[:, None] * policy / visits.sum()

    print(f"{len(masks):,} states. A game has {visits.sum():.1f} moves on average.")

    curves = {}
    for gae_lambda in LAMBDAS:
        mean, variance = return_moments(gae_lambda, policy, critic, reward, leads_to)
        bias = mean - critic[:, None] - advantages
        # An error that all of a state's moves share is a baseline, and leaves the gradient true.
        steering = bias - (policy * bias).sum(axis=1, keepdims=True)
        squares = {"bias": bias**2, "bias between moves": steering**2, "deviation": variance}
        for name, square in (squares | {"error": bias**2 + variance}).items():
            curves.setdefault(name, []).append(100 * np.sqrt((weights * square).sum()))
    return curves, 100 * np.sqrt((weights * advantages**2).sum())


def plot(curves, signal, path):
    figure = Figure((9, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    panels = (
        (left, "Bias", ("bias", "bias between moves")),
        (right, "Standard deviation, and the whole error", ("deviation", "error")),
    )
    for axes, title, names in panels:
        for name, colour in zip(names, ("#0072B2", "#D55E00"), strict=True):
            axes.plot(LAMBDAS, curves[name], ".-", color=colour, label=name)
        axes.axhline(signal, color="#777777", linestyle="--", lw=0.8, label="true advantages")
        axes.set(xlabel="lambda", ylabel="root mean square, in points")
        axes.set_title(title, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    left.set_ylim(bottom=0)
    right.set_yscale("log")
    right.yaxis.set_major_formatter("{x:g}")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", default="gae_bias.png")
    parser.add_argument("--force", action="store_true", help="replace the plot if it exists")
    arguments = parser.parse_args()
    if os.path.exists(arguments.plot) and not arguments.force:
        parser.error(f"{arguments.plot} already exists. Choose another name, or add --force.")
    with tempfile.TemporaryDirectory() as folder:
        settings = {"rules.faces": FACES, "total_steps": STEPS, "seed": SEED, "threads": 1}
        run = training.train("shipped:quick", folder, settings)
        agent = kb.load_opponent(f"sample:{run}", faces=FACES)
    curves, signal = measure(agent)
    print("lambda", *(f"{name:>20}" for name in curves))
    for gae_lambda, *figures in zip(LAMBDAS, *curves.values(), strict=True):
        print(f"{gae_lambda:6.2f}", *(f"{figure:20.2f}" for figure in figures))
    print(f"The true advantages have a root mean square of {signal:.2f} points.")
    plot(curves, signal, arguments.plot)


if __name__ == "__main__":
    main()
