"""A user's own torch module while it trains, and its export."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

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

# A torch module, its class, or a function that makes one. What it makes is checked.
ModuleLike: TypeAlias = Callable[..., object]
_PREFIX = "module."
_SIGNATURE = (
    "It is made as Net(observation_size, actions), and forward(observations) gives logits "
    "[batch, actions] and values [batch]"
)


class OwnNetwork(nn.Module):
    """Wraps a user's module in the interface of `Network`.

    The module is tried on some real observations at once, so that a wrong signature or shape is
    reported before any training. docs/extending.md has its contract.
    """

    def __init__(self, make: ModuleLike, rules: Rules) -> None:
        super().__init__()
        self.rules, self._name = rules, getattr(make, "__name__", type(make).__name__)
        self._probes = probe_games(rules).observe()[0][::25].copy()
        self._graph: NDArray[np.uint8] | None = None
        try:
            self.module = _instantiate(make, rules).eval()
            with torch.no_grad():
                outputs = self.module.cpu()(torch.tensor(self._probes))
        except Exception as error:
            raise InputError(
                f"The network {self._name} raised {type(error).__name__}: {error}. {_SIGNATURE}."
            ) from error
        self._check_outputs(outputs)
        self.module.train()
        self.architecture = Architecture("module", (), critic=not isinstance(outputs, Tensor))

    def _check_outputs(self, outputs: object) -> None:
        parts = list(outputs) if isinstance(outputs, tuple | list) else [outputs]
        shapes = [list(p.shape) if isinstance(p, Tensor) else type(p).__name__ for p in parts]
        batch, logits = len(self._probes), [len(self._probes), self.rules.actions]
        pairs = [[logits, values] for values in ([batch], [batch, 1], logits)]
        if shapes not in ([[logits]] if isinstance(outputs, Tensor) else pairs):
            raise InputError(
                f"For {batch} observations and {self.rules.actions} actions, the network "
                f"{self._name} gave {brief(shapes)[1:-1]}. {_SIGNATURE}."
            )
        if not any(weight.requires_grad for weight in self.module.parameters()):
            raise InputError(f"The network {self._name} has no parameters to train. Give it some.")
        limit = MAX_BYTES - 2**24  # the rest of an export is for its ONNX graph
        if sum(t.nbytes for t in self.module.state_dict().values()) > limit:
            raise InputError(f"{self._name} is over the limit of {limit >> 20} MiB. Shrink it.")

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor | None]:
        """Logits [batch, action], and values [batch, 1 or action], or None if it has no critic."""
        return _as_pair(self.module(observations.clone()))  # it may scale them in place

    def export(self) -> Export:
        """The weights, with an ONNX graph of `forward` that is traced on the first call."""
        weights = {name: t.detach().cpu().numpy().copy() for name, t in self.state_dict().items()}
        if self._graph is None:
            self._graph = np.frombuffer(self._trace(weights), np.uint8)
        arrays: dict[str, Any] = {**weights, GRAPH: self._graph}
        export = Export(self.rules, self.architecture, arrays)
        self._check_export(export)
        return export

    def _trace(self, weights: Mapping[str, NDArray[np.generic]]) -> bytes:
        def forward(
            tensors: dict[str, Tensor], observations: Tensor
        ) -> tuple[Tensor, Tensor | None]:
            named = {name.removeprefix(_PREFIX): weight for name, weight in tensors.items()}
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
    def _check_export(self, export: Export) -> None:
        """Refuse an export that disagrees with the module: a trace freezes all but the weights."""
        modes = {part: part.training for part in self.modules()}
        device = next(self.parameters()).device
        logits, values = self.eval()(torch.tensor(self._probes, device=device))
        for part, mode in modes.items():
            part.training = mode
        expected = logits.cpu().numpy()
        exported = np.concatenate([export.logits(part) for part in np.split(self._probes, [1])])
        same = np.allclose(exported, expected, rtol=1e-2, atol=1e-2)
        if values is not None and values.shape[1] == 1:
            scores = export.values(self._probes, np.ones(expected.shape, np.int8))
            same &= np.allclose(2 * scores - 1, values[:, 0].clamp(-1, 1).cpu(), atol=1e-2)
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


def _instantiate(make: ModuleLike, rules: Rules) -> nn.Module:
    if isinstance(make, nn.Module):
        return make
    sizes = Layout.of(rules).size, rules.actions
    module = make(*sizes) if inspect.signature(make).parameters else make()
    if not isinstance(module, nn.Module):
        raise TypeError(f"it gave {brief(module)}, which is not a torch.nn.Module")
    return module


def _as_pair(outputs: Tensor | Sequence[Tensor]) -> tuple[Tensor, Tensor | None]:
    if isinstance(outputs, Tensor):
        return outputs, None
    logits, values = outputs
    return logits, values[:, None] if values.ndim == 1 else values
