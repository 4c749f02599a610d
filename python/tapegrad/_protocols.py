"""Python's protocols for Tensor: printing, iteration, pickling, NumPy and DLPack."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor


def describe(x: Tensor) -> str:
    parts = [np.array2string(x.detach().numpy(), precision=4, separator=", ", prefix="tensor(")]
    if x.numel() == 0 or x.numel() > np.get_printoptions()["threshold"]:
        parts.append(f"shape={x.shape}")
    if x.device != "cpu":
        parts.append(f"device={x.device!r}")
    if x.dtype not in (_C.DType.bool, _C.DType.int64, _C.DType.float32):
        parts.append(f"dtype={x.dtype.name}")
    if x.requires_grad:
        parts.append("requires_grad=True")
    return f"tensor({', '.join(parts)})"


def iterate(x: Tensor) -> Iterator[Tensor]:
    return (x.select(0, i) for i in range(len(x)))


def reduce(x: Tensor) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
    return restore, (type(x), x.numpy(), x.requires_grad and x.is_leaf, x.device, x.dtype)


def restore(
    kind: type[Tensor],
    values: npt.NDArray[Any],
    requires_grad: bool,
    device: str = "cpu",
    dtype: _C.DType | None = None,
) -> Tensor:
    x = kind.__new__(kind)
    Tensor.__init__(x, _C.tensor(values, dtype=dtype, device=device, requires_grad=requires_grad))
    return x


def to_array(x: Tensor, dtype: npt.DTypeLike | None, copy: bool | None) -> npt.NDArray[Any]:
    if copy is False:
        raise ValueError("a tensor never shares its memory, since backward relies on it")
    return np.asarray(x.numpy(), dtype=dtype)


def to_dlpack(x: Tensor, copy: bool | None = None, **options: Any) -> Any:
    if copy is False:
        raise BufferError("a tensor never shares its memory, since backward relies on it")
    return x.numpy().__dlpack__(**options)
