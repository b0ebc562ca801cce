"""The network and the final evaluation that the Tianshou, RLlib and TorchRL examples share."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

import knucklebones_env as kb


class RowNet(nn.Module):
    """One MLP that scores each row, from its dice, those that face it, and the die to place.

    It knows the observation's layout, and none of the rules. Sharing weights over rows saves
    steps, which are slow through these libraries' PettingZoo wrappers.
    """

    def __init__(self) -> None:
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(21, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, observations: Tensor) -> Tensor:
        """[..., 43] to [..., row]."""
        grids = observations[..., :36].unflatten(-1, (2, 3, 6))  # [..., side, row, face]
        rows = grids.transpose(-3, -2)
        rest = observations[..., None, 36:].expand(*rows.shape[:-2], 7)  # the die, and the turn
        matching = (rows * rest[..., None, :6]).sum(-1)  # each side's dice of the rolled face
        return self.mlp(torch.cat([rows.flatten(-2), matching, rest], -1))[..., 0]


class Actor(RowNet):
    def logits(self, observations: ArrayLike, masks: ArrayLike) -> Tensor:
        scores = self(torch.as_tensor(observations))
        return scores.masked_fill(torch.as_tensor(masks) == 0, -1e9)

    @torch.no_grad()
    def act_batch(self, observations: ArrayLike, masks: ArrayLike) -> Tensor:
        """What `kb.evaluate` calls."""
        return self.logits(observations, masks).argmax(-1)


class Critic(RowNet):
    def forward(self, observations: Tensor) -> Tensor:
        """[..., 43] to [..., 1]: the observer's expected reward."""
        return super().forward(observations).mean(-1, keepdim=True)


def evaluate(actor: Actor, seed: int) -> None:
    card = kb.evaluate(actor, against="random", games=4000, seed=seed, adjust=False)
    result = card["results"][0]
    print("Against random: {score:.3f} (95% interval {low:.3f} to {high:.3f})".format(**result))
    if result["score"] < 0.65:
        raise SystemExit("That is below 0.65. Train for longer.")
