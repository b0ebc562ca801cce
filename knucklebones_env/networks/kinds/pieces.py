"""The judges' networks as policies: each legal move is played out by the rules, and valued.

They run in the kernels of piece_net/, so they have no ONNX form, and PPO cannot train them.
"""

from __future__ import annotations

from ...errors import InputError
from ...game.options import Rules
from ..architecture import TIE_BREAK, Architecture
from ..ops import Array, Ops


class PieceJudge(Architecture, name="judge"):
    """One piece net, with a policy that is all but greedy in the values of the afterstates."""

    default_hidden, uses_rules = None, True

    def with_critic(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        from ..piece_net.net import rate_moves  # here, since its tables are slow to build

        logits, q_values = rate_moves(ops, rules, self.hidden, observations, self.kind)
        return logits + ops.constant(TIE_BREAK[rules.actions]), q_values


class Rounds(PieceJudge, name="rounds"):
    """One piece net for a round of open hand in progress, and another for its end."""

    def check_rules(self, rules: Rules) -> None:
        if not rules.open_hand:
            raise InputError(
                f"The rounds network fits open hand alone, not the rules '{rules}'. Add "
                "rules.open_hand=true, or use the config piece-td."
            )
