"""Pausing the tape, ops with a backward in Python, recomputation, and the gradient check."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tapegrad import _C
from tapegrad._C import Tensor


@contextlib.contextmanager
def no_grad() -> Iterator[None]:
    """Pauses recording inside a Tape, as a `with` block or a decorator. Outside one it is idle."""
    with _C.Tape._paused():
        yield


class FunctionContext:
    """What a Function's forward hands to its backward. Any attribute can be set on it."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._saved: list[_C.Saved | None] = []

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors. If one is changed before backward, reading it is an error."""
        self._saved = [None if x is None else _C.Saved(x) for x in tensors]

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What save_for_backward kept."""
        return tuple(saved and saved.get() for saved in self._saved)


class Function:
    """An op of your own: define the static methods `forward` and `backward`, and call `apply`.

    `forward(ctx, *args)` returns a tensor or a tuple of tensors. `backward(ctx, *grads)` gets a
    gradient for each of those, and returns a gradient or None for each of `args`.
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any] | None = None

    @classmethod
    def apply(cls, *args: Any) -> Any:
        """Runs forward, and puts backward on the tape if a gradient is wanted."""
        _refuse_nested_tensors(cls.__name__, args)
        context = FunctionContext(tuple(isinstance(x, Tensor) and _C.wants_grad(x) for x in args))
        with no_grad():
            result = cls.forward(context, *args)

        outputs = _as_tuple(result)
        if not all(isinstance(output, Tensor) for output in outputs):
            raise TypeError(f"{cls.__name__}.forward must return a tensor or a tuple of tensors")
        kinds = [(output.shape, output.dtype, output.device) for output in outputs]
        wanted = context.needs_input_grad

        def backward(grads: Sequence[Tensor | None]) -> list[Tensor | None]:
            assert cls.backward is not None
            filled = [
                _C.zeros(shape, dtype=dtype, device=device) if grad is None else grad
                for grad, (shape, dtype, device) in zip(grads, kinds, strict=True)
            ]
            results = _as_tuple(cls.backward(context, *filled))
            if len(results) != len(wanted):
                raise ValueError(
                    f"{cls.__name__}.backward gave {len(results)} gradients "
                    f"for {len(wanted)} arguments"
                )
            return [grad for grad, needed in zip(results, wanted, strict=True) if needed]

        inputs = [x for x, needed in zip(args, wanted, strict=True) if needed]
        recorded = _C.record_function(cls.__name__, outputs, inputs, cls.backward and backward)
        return tuple(recorded) if isinstance(result, tuple) else recorded[0]


def recompute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Gradient checkpointing: `function(*args, **kwargs)`, a tensor or a tuple of tensors.

    The tape keeps nothing of what its ops saved. Backward calls it again, with the same random
    numbers, so the gradients have the same bits. It is an error if the result then differs.
    """
    context = contextvars.copy_context()
    is_tuple = False

    def outputs() -> list[Tensor]:
        nonlocal is_tuple
        result = context.run(function, *args, **kwargs)
        is_tuple = isinstance(result, tuple)
        if not all(isinstance(output, Tensor) for output in _as_tuple(result)):
            raise TypeError("recompute: the function must return a tensor or a tuple of tensors")
        return list(_as_tuple(result))

    results = _C.recompute(outputs)
    return tuple(results) if is_tuple else results[0]


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
) -> bool:
    """Compares the gradients of `func(*inputs)` with finite differences.

    The inputs that require a gradient must be float64. Dropout can stay on. Returns True, or raises
    a RuntimeError that names the first derivative to disagree.
    """
    arguments = (inputs,) if isinstance(inputs, Tensor) else tuple(inputs)

    def all_outputs() -> Tensor:
        result = func(*arguments)
        outputs = result if isinstance(result, list) else _as_tuple(result)
        return _C.cat([output.flatten() for output in outputs if output.is_floating_point()])

    _C.gradcheck(all_outputs, [x for x in arguments if isinstance(x, Tensor)], eps, atol, rtol)
    return True


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _refuse_nested_tensors(name: str, args: Sequence[Any]) -> None:
    for arg in args:
        items = (
            arg.values() if isinstance(arg, dict) else arg if isinstance(arg, list | tuple) else ()
        )
        if any(isinstance(item, Tensor) and _C.wants_grad(item) for item in items):
            raise TypeError(
                f"{name}: a tensor inside a container would get no gradient; pass it by itself"
            )
