"""Fills tensors in place, and returns them. None of this is recorded."""

import math

from tapegrad import _C
from tapegrad._C import Tensor


def constant_(tensor: Tensor, val: float) -> Tensor:
    """One value throughout."""
    tensor.detach().copy_(val)
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    """Zeros."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Ones."""
    return constant_(tensor, 1)


def uniform_(tensor: Tensor, a: float = 0, b: float = 1) -> Tensor:
    """Uniform between `a` and `b`."""
    tensor.detach().copy_(_C.rand(tensor.shape, dtype=tensor.dtype) * (b - a) + a)
    return tensor


def normal_(tensor: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    """Normally distributed."""
    tensor.detach().copy_(_C.randn(tensor.shape, dtype=tensor.dtype) * std + mean)
    return tensor


def xavier_uniform_(tensor: Tensor, gain: float = 1) -> Tensor:
    """Glorot and Bengio's scale, for a matrix."""
    rows, columns = tensor.shape
    bound = gain * math.sqrt(6 / (rows + columns))
    return uniform_(tensor, -bound, bound)
