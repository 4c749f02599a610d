"""`tensor[key]`, with PyTorch's rules, composed from differentiable ops."""

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor

Indices = dict[int, npt.NDArray[np.int64]]


def get_item(x: Tensor, key: Any) -> Tensor:
    view, indices = _apply_basic(x, key)
    return _pick(view, indices) if indices else view


def set_item(x: Tensor, key: Any, value: Any) -> None:
    if not x.is_leaf or _C.wants_grad(x):
        raise RuntimeError("a tensor on a Tape cannot be assigned to; use where() or masked_fill()")
    view, indices = _apply_basic(x, key)
    if not indices:
        view.copy_(value)
        return
    positions = _pick(_C.tensor(np.arange(view.numel())).reshape(view.shape), indices).numpy()
    values = view.numpy()
    values.flat[positions] = _C.zeros(positions.shape, dtype=x.dtype).copy_(value).numpy()
    view.copy_(values)


def _normalize(part: Any) -> Any:
    """An int, a slice, None, an ellipsis, or an array of integers or bools."""
    if part is None or part is Ellipsis or isinstance(part, slice) or type(part) is int:
        return part
    array = np.asarray(part)
    if array.size == 0 and not hasattr(part, "dtype"):
        return array.astype(np.int64)
    if array.dtype.kind not in "biu" or (array.dtype == bool and array.ndim == 0):
        raise IndexError(f"a tensor cannot be indexed with {part!r}")
    return operator.index(array) if array.ndim == 0 else array


def _axes_taken(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return part.ndim if isinstance(part, np.ndarray) and part.dtype == bool else 1


def _apply_basic(x: Tensor, key: Any) -> tuple[Tensor, Indices]:
    """The view that the key's ints and slices give, and the key's arrays by axis of that view."""
    parts = [_normalize(part) for part in (key if isinstance(key, tuple) else (key,))]
    spare = x.ndim - sum(map(_axes_taken, parts))
    if spare < 0 or sum(part is Ellipsis for part in parts) > 1:
        raise IndexError(f"too many indices for a tensor of shape {x.shape}")

    indices: Indices = {}
    axis = 0
    for part in parts:
        if part is Ellipsis:
            axis += spare
        elif isinstance(part, int):
            x = x.select(axis, part)
        elif part is None:
            x = x.unsqueeze(axis)
            axis += 1
        elif isinstance(part, slice):
            if part != slice(None):
                x = _C.slice(x, axis, *part.indices(x.shape[axis]))
            axis += 1
        else:
            if part.dtype == bool and part.shape != x.shape[axis : axis + part.ndim]:
                raise IndexError(
                    f"a mask of shape {part.shape} does not fit {x.shape} at axis {axis}"
                )
            for index in part.nonzero() if part.dtype == bool else [part.astype(np.int64)]:
                indices[axis] = index
                axis += 1
    return x, indices


def _pick(x: Tensor, indices: Indices) -> Tensor:
    """Merges the indexed axes into one, and looks positions up in it."""
    axes = list(indices)
    positions = np.zeros((), np.int64)
    merged = 1
    for axis, index in indices.items():
        size = x.shape[axis]
        outside = index[(index < -size) | (index >= size)]
        if outside.size:
            raise IndexError(f"index {outside[0]} is out of range for size {size}")
        positions = positions * size + np.where(index < 0, index + size, index)
        merged *= size

    # As in NumPy, the new axes take the place of adjacent indexed ones, or else come first.
    first = axes[0]
    if axes[-1] - first >= len(axes):
        x = x.permute(axes + [axis for axis in range(x.ndim) if axis not in indices])
        first = 0
    x = x.reshape(*x.shape[:first], merged, *x.shape[first + len(axes) :])
    return x.index_select(first, _C.tensor(positions))
