"""Checks what a user's agent returns, and converts it to NumPy actions, probabilities or values."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...errors import as_whole, brief
from ...game.jit import kernel
from ...game.layout import Ints, Masks
from ..choices import Probs

_NOT_A_MOVE = -1  # outside every action space, so it forfeits
_ZERO_TOLERANCE = 1e-6  # how far a probability that should be 0 may stray
_SUM_TOLERANCE = 1e-4
_ACTION_FIX = (
    "Return the action alone, as a whole number. An agent that gives probabilities needs a "
    "method probabilities(observations, masks)."
)
_FAULTS = (
    ("are not all finite numbers", "Look for a division by zero or an overflow."),
    ("are not all 0 or more", "If these are logits, apply a softmax over the legal actions."),
    ("are not 0 on a masked action", "Mask the logits before the softmax."),
    ("do not sum to 1", "Divide them by their sum over the legal actions."),
)


class BadAnswerError(Exception):
    """An agent returned something invalid. `ExternalAgent` turns this into a full message.

    `what` describes the output, `fix` says how to mend it, and `row` is the batch's row at fault,
    if there is just one.
    """

    def __init__(self, what: str, fix: str, row: int | None = None) -> None:
        super().__init__(what, fix, row)
        self.what, self.fix, self.row = what, fix, row


def as_action(answer: object, row: int) -> int:
    """One action. A whole number passes even if it is illegal, since that is a forfeit."""
    number = as_whole(answer) if isinstance(answer, int | float | np.number) else None
    if number is None and hasattr(answer, "shape") and (array := _as_array(answer)) is not None:
        number = as_whole(array.item()) if array.size == 1 else None
    if number is None:
        raise BadAnswerError(f"{brief(answer)}, which is not an action,", _ACTION_FIX, row)
    return number if 0 <= number < 2**31 else _NOT_A_MOVE


def as_actions(answer: object, count: int) -> Ints:
    """A batch of `count` actions, as int64 [count]. Illegal ones pass, as in `as_action`."""
    array = _shaped(answer, "actions", [(count,), (count, 1)], _ACTION_FIX).ravel()
    if array.dtype.kind in "iu":
        return array.astype(np.int64)
    is_whole = (np.abs(array) < 2**31) & (array == np.trunc(array)) & (array.dtype.kind == "f")
    if not is_whole.all():
        row = int(is_whole.argmin())
        raise BadAnswerError(f"{array[row]}, which is not an action,", _ACTION_FIX, row)
    return array.astype(np.int64)


def as_probs(answer: object, masks: Masks) -> Probs:
    """A float64 copy [game, action] with rounding errors removed, so that each row sums to 1."""
    array = _shaped(answer, "probabilities", [masks.shape], "Return one for each action.")
    half_precision = "float16" in str(getattr(answer, "dtype", ""))
    probs = np.array(array, np.float64, order="C")
    fault, row = _normalise(probs, masks, 1e-2 if half_precision else _SUM_TOLERANCE)
    if fault >= 0:
        cause, fix = _FAULTS[fault]
        shown = ", ".join(f"{prob:.6g}" for prob in array[row].astype(float))
        what = f"the probabilities [{shown}] for the mask {masks[row].tolist()}, which {cause},"
        raise BadAnswerError(what, fix, row)
    return probs


def as_values(answer: object, count: int) -> NDArray[np.float64]:
    """A critic's output as float64 [count]. It must be finite, but its range is not checked."""
    fix = "Return the mover's expected score, from 0 to 1, for each observation."
    values = _shaped(answer, "values", [(count,), (count, 1)], fix).ravel().astype(np.float64)
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        raise BadAnswerError(f"the value {values[row]}", fix, row)
    return values


@kernel
def _normalise(probs: Probs, masks: Masks, sum_tolerance: float) -> tuple[int, int]:
    """Clip and renormalise `probs` in place.

    Returns the index in `_FAULTS` and the row of the first fault, or (-1, 0) if there is none.
    """
    for k in range(len(probs)):
        total = 0.0
        for action in range(probs.shape[1]):
            prob = probs[k, action]
            if not np.isfinite(prob):
                return 0, k
            if prob < -_ZERO_TOLERANCE:
                return 1, k
            if prob > _ZERO_TOLERANCE and not masks[k, action]:
                return 2, k
            probs[k, action] = max(prob, 0.0) if masks[k, action] else 0.0
            total += probs[k, action]
        if abs(total - 1) > sum_tolerance:
            return 3, k
        for action in range(probs.shape[1]):
            probs[k, action] /= total
    return -1, 0


def _shaped(
    answer: object, what: str, shapes: list[tuple[int, ...]], fix: str
) -> NDArray[np.number]:
    array = _as_array(answer)
    if array is None or array.shape not in shapes:
        given = brief(answer) if array is None else f"the shape {array.shape}"
        raise BadAnswerError(f"{given} in place of {what} of shape {shapes[0]}", fix)
    return array


def _as_array(answer: object) -> NDArray[np.number] | None:
    if hasattr(answer, "detach"):  # a torch tensor, on any device and in any precision
        tensor = answer.detach().cpu()
        answer = (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    try:
        array = np.asarray(answer)
        array = np.array(array.tolist()) if array.dtype.kind == "O" else array
    except (ValueError, TypeError, RuntimeError):
        return None
    return array if array.dtype.kind in "biuf" else None
