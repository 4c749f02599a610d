"""A user's compute_metrics, as the engine calls it."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
import numpy.typing as npt

from tapegrad._C import Tensor


class EvalPrediction(NamedTuple):
    """What compute_metrics gets: the logits of the validation rows, and their labels.

    For tags there is a position for each word. Short rows are padded with labels of -100.
    """

    predictions: npt.NDArray[np.float32]
    label_ids: npt.NDArray[Any]


ComputeMetrics = Callable[[EvalPrediction], Mapping[str, SupportsFloat]]


class CheckedMetrics:
    """The names go into logs and reports, which need the same ones each time."""

    def __init__(self, function: ComputeMetrics) -> None:
        self._function = function
        self._names: set[str] = set()

    def __call__(self, logits: Tensor, labels: Tensor, words: Sequence[int]) -> dict[str, float]:
        result = self._function(
            EvalPrediction(_by_word(logits.numpy(), words), _by_word(labels.numpy(), words))
        )
        if not isinstance(result, Mapping):
            raise TypeError(f"compute_metrics must return a dict of numbers, not {result!r}")
        for name, value in result.items():
            if not isinstance(name, str) or not re.fullmatch(r"\w[\w./@ -]*", name):
                raise ValueError(f"compute_metrics gave {name!r}, which is not a plain name")
            if not isinstance(value, SupportsFloat) or not math.isfinite(value):
                raise ValueError(f"compute_metrics gave {name} as {value!r}, not a finite number")
        self._names = self._names or set(result)
        if self._names != set(result):
            raise ValueError(f"compute_metrics gave {sorted(self._names)}, then {sorted(result)}")
        return {name.removeprefix("eval_"): float(value) for name, value in result.items()}


def _by_word(rows: npt.NDArray[Any], words: Sequence[int]) -> npt.NDArray[Any]:
    if not words:
        return rows
    is_word = np.arange(max(words)) < np.array(words)[:, None]
    padded = np.full(is_word.shape + rows.shape[1:], -100, rows.dtype)
    padded[is_word] = rows
    return padded
