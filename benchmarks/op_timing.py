"""Times one case of tests/support/op_cases.py, with operands of a given size and layout."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import numpy.typing as npt
from support.draw import Draw

Case = Callable[[Any], Any]
Sizes = tuple[int, int, int, int]
_NOISE = np.random.default_rng(0).random(1 << 23, np.float32)


@dataclass(frozen=True)
class Variant:
    """How a case is run. The layout is that of its first operand."""

    shape: str
    sizes: Sizes
    axis: int = 0
    layout: str = "contiguous"
    dtype: str = "float32"


class Operands(Draw):  # type: ignore[misc]
    """Makes a case's operands, and notes them in order."""

    def __init__(self, library: ModuleType, variant: Variant) -> None:
        super().__init__(library, "", 0, variant.dtype)
        self.a, self.b, self.c, self.d = variant.sizes
        self.largest = max(variant.sizes)
        self.variant, self.layout = variant, variant.layout
        self.made: list[Any] = []
        self.asked_for_axis = False
        self.has_values = False  # As opposed to masks and ids, which have one layout and dtype.
        self.most_elements = 0

    def uniform(self, low: float, high: float, shape: tuple[int, ...]) -> npt.NDArray[np.float32]:
        count = math.prod(shape)
        self.most_elements = max(self.most_elements, count)
        start = self.random.randint(len(_NOISE) - count)
        return np.asarray(_NOISE[start : start + count].reshape(shape) * (high - low) + low)

    def constant(self, *shape: int, **limits: float) -> Any:
        x = super().constant(*shape, **limits)
        self.has_values = True
        layout, self.layout = self.layout, "contiguous"
        if layout == "transposed":
            x = x.transpose(0, -1).contiguous().transpose(0, -1)
        elif layout == "broadcast":
            x = x[:1].clone().expand(x.shape)
        return self.noted(x)

    def pair(self, **limits: float) -> Any:
        self.most_elements = max(self.most_elements, self.a * self.b * self.c)
        return super().pair(**limits)

    def mask(self, *shape: int) -> Any:
        return self.noted(super().mask(*shape))

    def ids(self, below: int, *shape: int) -> Any:
        self.most_elements = max(self.most_elements, math.prod(shape))
        return self.noted(super().ids(below, *shape))

    def distinct_ids(self, *shape: int) -> Any:
        return self.noted(super().distinct_ids(*shape))

    def axis(self) -> Any:
        self.asked_for_axis = True
        return self.noted(self.variant.axis)

    def once(self, set_up: Callable[[], Any]) -> Any:
        before = len(self.made)
        result = set_up()
        del self.made[before:]
        return self.noted(result)

    def noted(self, operand: Any) -> Any:
        self.made.append(operand)
        return operand


class Replay:
    """Hands a case the operands that it got before, at the cost of a call each."""

    def __init__(self, operands: Operands) -> None:
        vars(self).update({name: getattr(operands, name) for name in "t F dtype a b c d".split()})
        self.is_ours = operands.is_ours
        self.pending: Iterator[Any] = iter(())

    def x(self, *shape: Any, **limits: Any) -> Any:
        return next(self.pending)

    constant = mask = ids = distinct_ids = axis = once = x

    def pair(self, **limits: Any) -> tuple[Any, Any]:
        return next(self.pending), next(self.pending)


def best_seconds(step: Callable[[], object], budget: float) -> float:
    """The best of at least three rounds after a first, each of which takes 0.1 ms or more."""
    start = time.perf_counter()
    step()
    calls = min(1 + int(3e-4 / (time.perf_counter() - start)), 50)
    times: list[float] = []
    while len(times) < 3 or sum(times) * calls < budget:
        start = time.perf_counter()
        for _ in range(calls):
            step()
        times.append((time.perf_counter() - start) / calls)
    return min(times)


def time_case(library: ModuleType, case: Case, variant: Variant, budget: float) -> dict[str, float]:
    """Seconds for forward, and in float32 for both passes. Empty if the dtype is refused."""
    operands = Operands(library, variant)
    recording: Any = library.Tape if operands.is_ours else contextlib.nullcontext
    try:
        with recording():
            result = case(operands)
    except (RuntimeError, ValueError, TypeError):
        if variant.dtype == "float32":
            raise
        return {}
    replay = Replay(operands)

    def forward() -> Any:
        replay.pending = iter(operands.made)
        return case(replay)

    def both_passes() -> None:
        with recording() as tape:
            output = forward()
        tape.backward(output, seed) if operands.is_ours else output.backward(seed)
        for leaf in operands.leaves:
            if leaf.grad is not None:
                leaf.grad.to_dense()
            leaf.grad = None

    with contextlib.nullcontext() if operands.is_ours else library.inference_mode():
        times = {"forward": best_seconds(forward, budget)}
    if variant.dtype == "float32" and result.requires_grad:
        seed = library.rand(result.shape).to(result.dtype)
        times["backward"] = best_seconds(both_passes, budget)
    return times
