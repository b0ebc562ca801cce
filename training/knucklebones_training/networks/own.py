"""A user's own torch module while it trains, and its export."""

from __future__ import annotations

import copy
import inspect
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from knucklebones_env.agents.external.probe import probe_games
from knucklebones_env.errors import InputError, brief
from knucklebones_env.game.observation import Layout
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export
from knucklebones_env.networks.graph import GRAPH, MAX_BYTES
from knucklebones_env.networks.kinds.module import Module

from .onnx_export import trace

_PREFIX = "module."
_SIGNATURE = (
    "It is made as Net(observation_size, actions), and forward(observations) gives logits "
    "[batch, actions] and values [batch]"
)


class OwnNetwork(nn.Module):
    """Gives what `Network` does. `make` is a module, its class, or a function that makes one."""

    def __init__(self, make: Any, rules: Rules) -> None:
        super().__init__()
        self.rules, self._name = rules, getattr(make, "__name__", type(make).__name__)
        self._positions = probe_games(rules).observe()[0][::25].copy()
        self._graph: NDArray[np.uint8] | None = None
        try:
            self.module = _made(make, rules).eval()
            with torch.no_grad():
                answer = self.module.cpu()(torch.tensor(self._positions))
        except Exception as error:
            raise InputError(
                f"The network {self._name} raised {type(error).__name__}: {error}. {_SIGNATURE}."
            ) from error
        self._check(answer)
        self.module.train()
        self.architecture = Architecture("module", (), critic=not isinstance(answer, Tensor))

    def _check(self, answer: Any) -> None:
        parts = list(answer) if isinstance(answer, tuple | list) else [answer]
        found = [list(p.shape) if isinstance(p, Tensor) else type(p).__name__ for p in parts]
        batch, logits = len(self._positions), [len(self._positions), self.rules.actions]
        pairs = [[logits, values] for values in ([batch], [batch, 1], logits)]
        if found not in ([[logits]] if isinstance(answer, Tensor) else pairs):
            raise InputError(
                f"For {batch} observations and {self.rules.actions} actions, the network "
                f"{self._name} gave {brief(found)[1:-1]}. {_SIGNATURE}."
            )
        if not any(weight.requires_grad for weight in self.module.parameters()):
            raise InputError(f"The network {self._name} has no parameters to train. Give it some.")
        if sum(t.nbytes for t in self.module.state_dict().values()) > MAX_BYTES - 2**24:
            raise InputError(f"{self._name} is over the limit of {MAX_BYTES >> 20} MiB. Shrink it.")

    def forward(self, observations: Tensor) -> tuple[Tensor, Any]:
        """Logits, and expected rewards [batch, 1 or action]: None from a module without them."""
        return _as_pair(self.module(observations.clone()))  # it may scale them in place

    def export(self) -> Export:
        weights = {name: t.detach().cpu().numpy().copy() for name, t in self.state_dict().items()}
        if self._graph is None:
            self._graph = np.frombuffer(self._traced(weights), np.uint8)
        arrays: dict[str, Any] = {**weights, GRAPH: self._graph}
        export = Export(self.rules, self.architecture, arrays)
        self._compare(export)
        return export

    def _traced(self, weights: dict[str, NDArray[Any]]) -> bytes:
        def forward(given: dict[str, Tensor], observations: Tensor) -> tuple[Tensor, Any]:
            named = {name.removeprefix(_PREFIX): weight for name, weight in given.items()}
            arguments = (observations.clone(),)
            return _as_pair(torch.func.functional_call(module, named, arguments, tie_weights=False))

        # Torch's fused attention fixes the size of the batch, and has no ONNX form.
        fused = torch.backends.mha.get_fastpath_enabled()
        torch.backends.mha.set_fastpath_enabled(False)
        try:
            module = copy.deepcopy(self.module).cpu().eval()
            return trace(forward, weights, self.rules)
        except Exception as error:
            cause = str(error.__cause__ or error).strip().splitlines()[0][:300]
            raise InputError(
                f"The network {self._name} cannot be exported as ONNX, which is how it plays: "
                f"{cause}. Keep forward() to torch operations, with no branch on a tensor's values."
            ) from error
        finally:
            torch.backends.mha.set_fastpath_enabled(fused)

    @torch.no_grad()
    def _compare(self, export: Export) -> None:
        """A trace freezes whatever is not a weight, so each export is held against the module."""
        modes = {part: part.training for part in self.modules()}
        device = next(self.parameters()).device
        logits, rewards = self.eval()(torch.tensor(self._positions, device=device))
        for part, mode in modes.items():
            part.training = mode
        wanted = logits.cpu().numpy()
        found = np.concatenate([export.logits(part) for part in np.split(self._positions, [1])])
        same = np.allclose(found, wanted, rtol=1e-2, atol=1e-2)
        if rewards is not None and rewards.shape[1] == 1:
            values = export.values(self._positions, np.ones(wanted.shape, np.int8))
            same &= np.allclose(2 * values - 1, rewards[:, 0].clamp(-1, 1).cpu(), atol=1e-2)
        if not same:
            raise InputError(
                f"The network {self._name} and its ONNX export give different answers. In eval "
                "mode, forward() must depend on each observation, parameters and buffers alone."
            )

    def load(self, export: Export) -> None:
        if not isinstance(export.architecture, Module):
            raise InputError(
                f"start_from holds one of our networks ({export.architecture.kind}), which "
                f"{self._name} cannot take over. Drop one or the other."
            )
        try:
            self.load_state_dict(
                {n: torch.tensor(w) for n, w in export.weights.items() if n != GRAPH}
            )
        except RuntimeError as error:
            cause = " ".join(str(error).split("\n\t")[1:])[:400].strip()
            raise InputError(
                f"The weights in start_from do not fit {self._name}: {cause} "
                f"Give the network that it trained, and rules like '{export.rules}'."
            ) from None


def _made(make: Any, rules: Rules) -> nn.Module:
    if not isinstance(make, nn.Module):
        sizes = Layout.of(rules).size, rules.actions
        make = make(*sizes) if inspect.signature(make).parameters else make()
    if not isinstance(make, nn.Module):
        raise TypeError(f"it gave {brief(make)}, which is not a torch.nn.Module")
    return make


def _as_pair(answer: Any) -> tuple[Tensor, Any]:
    if isinstance(answer, Tensor):
        return answer, None
    logits, values = answer
    return logits, values[:, None] if values.ndim == 1 else values
