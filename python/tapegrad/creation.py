"""Ways to make a tensor that are not in the engine itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor


def as_tensor(data: Tensor | npt.ArrayLike) -> Tensor:
    """`data` itself if it is a tensor, or else a copy of it as one."""
    return data if isinstance(data, Tensor) else _C.tensor(data)


def from_numpy(array: npt.NDArray[Any]) -> Tensor:
    """A copy of an array. Unlike PyTorch's, it does not see later writes to the array."""
    return _C.tensor(array)


def from_dlpack(source: Any) -> Tensor:
    """A copy of anything on the CPU that has `__dlpack__`, such as a PyTorch tensor."""
    return _C.tensor(np.from_dlpack(source))


def arange(
    start: float,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: _C.DType | None = None,
    device: str = "cpu",
) -> Tensor:
    """Evenly spaced numbers, as Python's range gives them."""
    values = np.arange(0, start, step) if end is None else np.arange(start, end, step)
    return _C.tensor(
        values,
        dtype=dtype or (_C.DType.float32 if values.dtype.kind == "f" else None),
        device=device,
    )


def eye(n: int, *, dtype: _C.DType | None = None, device: str = "cpu") -> Tensor:
    """The identity matrix."""
    return _C.tensor(np.eye(n), dtype=dtype or _C.DType.float32, device=device)


def randint(
    low: int = 0,
    high: int | Sequence[int] | None = None,
    size: Sequence[int] | None = None,
    *,
    dtype: _C.DType | None = None,
    device: str = "cpu",
) -> Tensor:
    """Random integers below `high`: `randint(high, size)`, or `randint(low, high, size)`."""
    if isinstance(high, Sequence) and size is None:
        size = high
        high, low = low, 0
    elif high is None:
        high, low = low, 0
    if size is None or isinstance(high, Sequence):
        raise TypeError("randint takes (high, size) or (low, high, size)")
    return _C.randint(low, high, size).to(dtype or _C.DType.int64).to(device)


def randint_like(
    input: Tensor,
    low: int = 0,
    high: int | None = None,
    *,
    dtype: _C.DType | None = None,
    device: str | None = None,
) -> Tensor:
    """As randint, with the shape of `input`, and by default its dtype and device."""
    return randint(
        low, high, input.shape, dtype=dtype or input.dtype, device=device or input.device
    )
