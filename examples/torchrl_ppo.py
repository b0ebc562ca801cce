"""Self-play with TorchRL's PPO and its `PettingZooWrapper`. One masked policy plays both seats.

At every step the wrapper gives both players their own observation and reward, so each has a
trajectory of its own and no sign changes. Only the mover's action is played, and `mask` says whose
that is.

Usage: python torchrl_ppo.py [SEED]
"""

import sys

import row_net
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import knucklebones_env as kb

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
ROLLOUT, ITERATIONS = 1024, 12
torch.manual_seed(SEED)
torch.set_num_threads(1)  # a net this small is no faster on more

# One group stacks both players' tensors, as [player, ...], so that they share the networks.
players = {"players": ["player_0", "player_1"]}
env = PettingZooWrapper(kb.raw_env(), use_mask=True, group_map=players, seed=SEED)
OBSERVATION = ("players", "observation", "observation")
ACTION, VALUE = ("players", "action"), ("players", "value")

net = row_net.Actor()
actor = ProbabilisticActor(
    TensorDictModule(net, in_keys=[OBSERVATION], out_keys=[("players", "logits")]),
    in_keys={"logits": ("players", "logits"), "mask": ("players", "action_mask")},
    out_keys=[ACTION],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(row_net.Critic(), in_keys=[OBSERVATION], out_keys=[VALUE])
own = {name: ("players", name) for name in ("value", "advantage", "value_target")}
outcomes = {name: ("players", name) for name in ("reward", "done", "terminated")}
gae = GAE(gamma=1.0, lmbda=0.7, value_network=critic)
gae.set_keys(**own, **outcomes)
objective = ClipPPOLoss(actor, critic, reduction="none")
objective.set_keys(action=ACTION, **own)
optimizer = torch.optim.Adam(objective.parameters(), lr=5e-3)

collector = Collector(
    env,
    actor,
    frames_per_batch=ROLLOUT,
    total_frames=ITERATIONS * ROLLOUT,
    auto_register_policy_transforms=True,
)
for rollout in collector:
    with torch.no_grad():
        gae(rollout)
    rollout["players", "advantage"] /= rollout["players", "advantage"].std()
    for _ in range(4):
        for minibatch in torch.randperm(ROLLOUT).split(256):
            batch = rollout[minibatch]
            losses, moved = objective(batch), batch["players", "mask"]
            # The critic learns from both players' views, and the policy from the mover's alone.
            policy_loss = (losses["loss_objective"] + losses["loss_entropy"])[moved].mean()
            optimizer.zero_grad()
            (policy_loss + losses["loss_critic"].mean()).backward()
            optimizer.step()

row_net.evaluate(net, SEED)
