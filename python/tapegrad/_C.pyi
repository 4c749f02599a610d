# Written by `make stubs`.
# mypy: ignore-errors
"""
The engine's bindings. Use them through the tapegrad package.
"""
from __future__ import annotations
import builtins
import collections.abc
import enum
import numpy.typing
import os
import pathlib
import typing
__all__: list = ['abs', 'neg', 'exp', 'log', 'log1p', 'sin', 'cos', 'erf', 'floor', 'round', 'sign', 'sqrt', 'rsqrt', 'tanh', 'sigmoid', 'relu', 'clone', 'add', 'sub', 'mul', 'div', 'pow', 'remainder', 'floor_divide', 'maximum', 'minimum', 'eq', 'ne', 'lt', 'le', 'gt', 'ge', 'isnan', 'isfinite', 'isclose', 'allclose', 'clamp', 'masked_fill', 'where', 'matmul', 'bmm', 'outer', 'softmax', 'log_softmax', 'einsum', 'sum', 'mean', 'amax', 'amin', 'any', 'all', 'norm', 'var', 'std', 'logsumexp', 'argmin', 'argmax', 'cumsum', 'multinomial', 'max', 'min', 'sort', 'argsort', 'topk', 'gather', 'scatter', 'scatter_add', 'index_select', 'index_add', 'nonzero', 'reshape', 'permute', 'broadcast_to', 'flip', 'transpose', 'roll', 'tril', 'triu', 'flatten', 'squeeze', 'unsqueeze', 'select', 'diagonal', 'split', 'chunk', 'unbind', 'cat', 'stack']
class DType(enum.Enum):
    """
    The type of a tensor's elements.
    """
    bfloat16: typing.ClassVar[DType]
    bool: typing.ClassVar[DType]
    float16: typing.ClassVar[DType]
    float32: typing.ClassVar[DType]
    float64: typing.ClassVar[DType]
    int32: typing.ClassVar[DType]
    int64: typing.ClassVar[DType]
    @classmethod
    def __new__(cls, value):
        ...
class Tensor:
    """
    An array that can take part in differentiation. Make one with tapegrad.tensor.
    """
    __array_priority__: typing.ClassVar[builtins.int] = 1000
    requires_grad: bool
    def __abs__(self) -> Tensor:
        ...
    def __add__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __and__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __array__(self, dtype: typing.Any = None, copy: typing.Any = None) -> np.ndarray:
        ...
    def __bool__(self) -> builtins.bool:
        ...
    def __dlpack__(self, **kwargs) -> typing.Any:
        ...
    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        ...
    def __eq__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __float__(self) -> builtins.float:
        ...
    def __floordiv__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __format__(self, arg0: str) -> str:
        ...
    def __ge__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __getitem__(self, arg0: typing.Any) -> Tensor:
        ...
    def __gt__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __hash__(self) -> builtins.int:
        ...
    def __iadd__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __iand__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __ifloordiv__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __imod__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __imul__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __index__(self) -> builtins.int:
        ...
    @typing.overload
    def __init__(self, same: Tensor) -> None:
        """
        Another handle on the same tensor.
        """
    @typing.overload
    def __init__(self, data: typing.Any) -> None:
        """
        As tapegrad.tensor.
        """
    def __int__(self) -> builtins.int:
        ...
    def __invert__(self) -> Tensor:
        ...
    def __ior__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __ipow__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __isub__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __iter__(self) -> collections.abc.Iterator[Tensor]:
        ...
    def __itruediv__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __ixor__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __le__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __len__(self) -> builtins.int:
        ...
    def __lt__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __matmul__(self, arg0: Tensor) -> Tensor:
        ...
    def __mod__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __mul__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __ne__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __neg__(self) -> Tensor:
        ...
    def __or__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __pow__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __radd__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __rand__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __reduce__(self) -> tuple:
        ...
    def __repr__(self) -> str:
        ...
    def __rfloordiv__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __rmatmul__(self, arg0: Tensor) -> Tensor:
        ...
    def __rmod__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __rmul__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __ror__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __rpow__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __rsub__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __rtruediv__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __rxor__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __setitem__(self, arg0: typing.Any, arg1: Tensor | np.typing.ArrayLike) -> None:
        ...
    def __sub__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __truediv__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __xor__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def abs(self) -> Tensor:
        """
        The absolute value.
        """
    def add(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input + other
        """
    def all(self, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        Whether every element is true.
        """
    def allclose(self, other: Tensor, rtol: typing.SupportsFloat | typing.SupportsIndex = 1e-05, atol: typing.SupportsFloat | typing.SupportsIndex = 1e-08, equal_nan: builtins.bool = False) -> builtins.bool:
        """
        Whether isclose holds for every pair.
        """
    def amax(self, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        The maximum over some axes, or all. Equal maxima share the gradient.
        """
    def amin(self, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        The minimum, as amax.
        """
    def any(self, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        Whether any element is true.
        """
    def argmax(self, dim: typing.SupportsInt | typing.SupportsIndex | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        The position of the first maximum.
        """
    def argmin(self, dim: typing.SupportsInt | typing.SupportsIndex | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        The position of the first minimum.
        """
    def argsort(self, dim: typing.SupportsInt | typing.SupportsIndex = -1, descending: builtins.bool = False, stable: builtins.bool = True) -> Tensor:
        """
        The indices of sort.
        """
    def backward(self) -> None:
        """
        Raises an error that explains Tape.
        """
    def bmm(self, mat2: Tensor) -> Tensor:
        """
        matmul of two batches of matrices, which refuses to broadcast.
        """
    def bool(self) -> Tensor:
        """
        Converts the elements to this type.
        """
    def broadcast_to(self, *args) -> Tensor:
        """
        Repeats the input along new axes and those of size 1, without copying.
        """
    def chunk(self, chunks: typing.SupportsInt | typing.SupportsIndex, dim: typing.SupportsInt | typing.SupportsIndex = 0) -> list[Tensor]:
        """
        At most `chunks` pieces of one size; the last may be smaller.
        """
    def clamp(self, min: Tensor | np.typing.ArrayLike | None = None, max: Tensor | np.typing.ArrayLike | None = None) -> Tensor:
        """
        Limits each element to a range.
        """
    def clone(self) -> Tensor:
        """
        A copy. The gradient passes through it.
        """
    def contiguous(self) -> Tensor:
        """
        The tensor in row-major layout, copied only if need be.
        """
    def copy_(self, source: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        Overwrites the elements with `source`, broadcast, and returns the tensor. This is never recorded.
        """
    def cos(self) -> Tensor:
        """
        The cosine.
        """
    def cpu(self) -> Tensor:
        """
        to('cpu')
        """
    def cuda(self) -> Tensor:
        """
        to('cuda')
        """
    def cumsum(self, dim: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
        """
        Running sums along an axis.
        """
    def detach(self) -> Tensor:
        """
        A constant that shares the elements.
        """
    def diagonal(self, *, dim1: typing.SupportsInt | typing.SupportsIndex = 0, dim2: typing.SupportsInt | typing.SupportsIndex = 1) -> Tensor:
        """
        The main diagonal of two axes, as a new last axis.
        """
    def dim(self) -> builtins.int:
        """
        The number of axes.
        """
    def div(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input / other. Integers give float32.
        """
    def double(self) -> Tensor:
        """
        Converts the elements to this type.
        """
    def eq(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input == other
        """
    def erf(self) -> Tensor:
        """
        The error function.
        """
    def exp(self) -> Tensor:
        """
        The exponential.
        """
    def expand(self, *args) -> Tensor:
        """
        As broadcast_to, with -1 to keep a size.
        """
    def expand_as(self, other: Tensor) -> Tensor:
        """
        With the shape of `other`.
        """
    def flatten(self, start_dim: typing.SupportsInt | typing.SupportsIndex = 0, end_dim: typing.SupportsInt | typing.SupportsIndex = -1) -> Tensor:
        """
        Merges a range of axes.
        """
    @typing.overload
    def flip(self, *args) -> Tensor:
        """
        Reverses the order along some axes.
        """
    @typing.overload
    def flip(self, *, dims: builtins.int | collections.abc.Sequence[builtins.int]) -> Tensor:
        """
        The same, by keyword.
        """
    def float(self) -> Tensor:
        """
        Converts the elements to this type.
        """
    def floor(self) -> Tensor:
        """
        Rounds down.
        """
    def floor_divide(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input // other
        """
    def gather(self, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor) -> Tensor:
        """
        For dim 1 of a matrix, out[i][j] = input[i][index[i][j]].
        """
    def ge(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input >= other
        """
    def gt(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input > other
        """
    def index_add(self, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor, source: Tensor) -> Tensor:
        """
        A copy with `source` added to the given positions of an axis.
        """
    def index_select(self, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor) -> Tensor:
        """
        The given positions of an axis.
        """
    def int(self) -> Tensor:
        """
        Converts the elements to this type.
        """
    def is_contiguous(self) -> builtins.bool:
        """
        Whether the layout is row-major.
        """
    def is_floating_point(self) -> builtins.bool:
        """
        Whether its dtype is one of the floats.
        """
    def isclose(self, other: Tensor, rtol: typing.SupportsFloat | typing.SupportsIndex = 1e-05, atol: typing.SupportsFloat | typing.SupportsIndex = 1e-08, equal_nan: builtins.bool = False) -> Tensor:
        """
        Whether |input - other| <= atol + rtol * |other|, for each pair.
        """
    def isfinite(self) -> Tensor:
        """
        Whether each element is neither infinite nor NaN.
        """
    def isnan(self) -> Tensor:
        """
        Whether each element is NaN.
        """
    def item(self) -> typing.Any:
        """
        The only element, as a Python number.
        """
    def le(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input <= other
        """
    def log(self) -> Tensor:
        """
        The natural logarithm.
        """
    def log1p(self) -> Tensor:
        """
        log(1 + input), which keeps the digits of a small input.
        """
    def log_softmax(self, dim: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
        """
        The logarithm of softmax.
        """
    def logsumexp(self, dim: builtins.int | collections.abc.Sequence[builtins.int], keepdim: builtins.bool = False) -> Tensor:
        """
        log(sum(exp(input))) over some axes, without overflow.
        """
    def long(self) -> Tensor:
        """
        Converts the elements to this type.
        """
    def lt(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input < other
        """
    def masked_fill(self, mask: Tensor, value: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        `value` where the bool `mask` holds, and the input elsewhere.
        """
    def matmul(self, other: Tensor) -> Tensor:
        """
        The matrix product. Leading axes are batches, and broadcast.
        """
    @typing.overload
    def max(self) -> Tensor:
        """
        Of all the elements.
        """
    @typing.overload
    def max(self, other: Tensor) -> Tensor:
        """
        Of each pair.
        """
    @typing.overload
    def max(self, dim: typing.SupportsInt | typing.SupportsIndex, keepdim: builtins.bool = False) -> typing.Any:
        """
        Along an axis, as the named tuple (values, indices).
        """
    def maximum(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        The larger of each pair.
        """
    def mean(self, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        The mean over some axes, or all.
        """
    @typing.overload
    def min(self) -> Tensor:
        """
        Of all the elements.
        """
    @typing.overload
    def min(self, other: Tensor) -> Tensor:
        """
        Of each pair.
        """
    @typing.overload
    def min(self, dim: typing.SupportsInt | typing.SupportsIndex, keepdim: builtins.bool = False) -> typing.Any:
        """
        Along an axis, as the named tuple (values, indices).
        """
    def minimum(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        The smaller of each pair.
        """
    def mul(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input * other
        """
    def multinomial(self, num_samples: typing.SupportsInt | typing.SupportsIndex, replacement: builtins.bool = False) -> Tensor:
        """
        Draws positions from each row, with probabilities in proportion to its elements.
        """
    def ne(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input != other
        """
    def neg(self) -> Tensor:
        """
        The negation.
        """
    def nonzero(self, *, as_tuple: builtins.bool = False) -> typing.Any:
        """
        The coordinates of the elements that are not zero: as rows, or as a tensor for each axis.
        """
    def norm(self, *, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        The L2 norm over some axes, or all.
        """
    def numel(self) -> builtins.int:
        """
        The number of elements.
        """
    def numpy(self) -> np.ndarray:
        """
        A copy of the elements, as an array. 16-bit floats become float32.
        """
    def outer(self, vec2: Tensor) -> Tensor:
        """
        The product of each element of one vector with each of another.
        """
    def permute(self, *args) -> Tensor:
        """
        The axes in another order.
        """
    def pow(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input ** other. Integers give float32.
        """
    def relu(self) -> Tensor:
        """
        The positive part.
        """
    def remainder(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input % other, which has the sign of other.
        """
    def repeat(self, *args) -> Tensor:
        """
        Tiles the tensor so many times along each axis.
        """
    def requires_grad_(self, requires_grad: builtins.bool = True) -> Tensor:
        """
        Freezes or thaws a leaf, and returns it.
        """
    def reshape(self, *args) -> Tensor:
        """
        The same elements in another shape, in which one size may be -1.
        """
    def reshape_as(self, other: Tensor) -> Tensor:
        """
        With the shape of `other`.
        """
    def roll(self, shifts: builtins.int | collections.abc.Sequence[builtins.int], dims: builtins.int | collections.abc.Sequence[builtins.int] = ()) -> Tensor:
        """
        Shifts along some axes, or in row-major order, and wraps around.
        """
    def round(self) -> Tensor:
        """
        Rounds to the nearest integer, and a half to the even one.
        """
    def rsqrt(self) -> Tensor:
        """
        One over the square root.
        """
    @typing.overload
    def scatter(self, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor, src: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        A copy in which, for dim 1 of a matrix, out[i][index[i][j]] = src[i][j].
        """
    @typing.overload
    def scatter(self, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor, value: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        The same with one value.
        """
    def scatter_add(self, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor, src: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        As scatter, but adds.
        """
    def select(self, dim: typing.SupportsInt | typing.SupportsIndex, index: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
        """
        One position of an axis, which is dropped.
        """
    def sigmoid(self) -> Tensor:
        """
        The logistic function.
        """
    def sign(self) -> Tensor:
        """
        -1, 0 or 1.
        """
    def sin(self) -> Tensor:
        """
        The sine.
        """
    @typing.overload
    def size(self) -> tuple[builtins.int, ...]:
        """
        The shape.
        """
    @typing.overload
    def size(self, dim: typing.SupportsInt | typing.SupportsIndex) -> builtins.int:
        """
        The size of one axis.
        """
    def softmax(self, dim: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
        """
        Probabilities along an axis. A line of -inf gives zeros, not NaN.
        """
    def sort(self, dim: typing.SupportsInt | typing.SupportsIndex = -1, descending: builtins.bool = False, stable: builtins.bool = True) -> typing.Any:
        """
        The named tuple (values, indices). It is always stable, and a NaN is the largest value.
        """
    @typing.overload
    def split(self, split_size: typing.SupportsInt | typing.SupportsIndex, dim: typing.SupportsInt | typing.SupportsIndex = 0) -> list[Tensor]:
        """
        Pieces of one size; the last may be smaller.
        """
    @typing.overload
    def split(self, split_size: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], dim: typing.SupportsInt | typing.SupportsIndex = 0) -> list[Tensor]:
        """
        Pieces of the given sizes.
        """
    def sqrt(self) -> Tensor:
        """
        The square root.
        """
    def squeeze(self, dim: typing.SupportsInt | typing.SupportsIndex | None = None) -> Tensor:
        """
        Drops an axis of size 1, or all of them.
        """
    def std(self, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, *, correction: typing.SupportsInt | typing.SupportsIndex = 1, keepdim: builtins.bool = False) -> Tensor:
        """
        The standard deviation over some axes, or all.
        """
    def stride(self) -> tuple[builtins.int, ...]:
        """
        The step along each axis, in elements.
        """
    def sub(self: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
        """
        input - other
        """
    def sum(self, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """
        The sum over some axes, or all.
        """
    def tanh(self) -> Tensor:
        """
        The hyperbolic tangent.
        """
    @typing.overload
    def to(self, dtype: DType) -> Tensor:
        """
        Converts the elements.
        """
    @typing.overload
    def to(self, device: str) -> Tensor:
        """
        Moves the tensor to 'cpu', 'cuda' or 'cuda:N'.
        """
    def to_dense(self) -> Tensor:
        """
        The tensor itself, so that any gradient can be asked for it.
        """
    def tolist(self) -> typing.Any:
        """
        The elements, as nested lists.
        """
    def topk(self, k: typing.SupportsInt | typing.SupportsIndex, dim: typing.SupportsInt | typing.SupportsIndex = -1, largest: builtins.bool = True, sorted: builtins.bool = True) -> typing.Any:
        """
        The k largest or smallest elements, as the named tuple (values, indices). They are always sorted.
        """
    def transpose(self, dim0: typing.SupportsInt | typing.SupportsIndex, dim1: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
        """
        Swaps two axes.
        """
    def tril(self, diagonal: typing.SupportsInt | typing.SupportsIndex = 0) -> Tensor:
        """
        Zeros above a diagonal of the last two axes.
        """
    def triu(self, diagonal: typing.SupportsInt | typing.SupportsIndex = 0) -> Tensor:
        """
        Zeros below a diagonal of the last two axes.
        """
    def type_as(self, other: Tensor) -> Tensor:
        """
        With the dtype and device of `other`.
        """
    def unbind(self, dim: typing.SupportsInt | typing.SupportsIndex = 0) -> list[Tensor]:
        """
        Each position of an axis, which is dropped.
        """
    def unsqueeze(self, dim: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
        """
        Inserts an axis of size 1.
        """
    def var(self, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, *, correction: typing.SupportsInt | typing.SupportsIndex = 1, keepdim: builtins.bool = False) -> Tensor:
        """
        The variance over some axes, or all.
        """
    def view(self, *args) -> Tensor:
        """
        The same as reshape.
        """
    def view_as(self, other: Tensor) -> Tensor:
        """
        With the shape of `other`.
        """
    @property
    def T(self) -> Tensor:
        """
        The axes in reverse order.
        """
    @property
    def data(self) -> Tensor:
        """
        The same as detach(). Assigning to it copies the values in.
        """
    @data.setter
    def data(self, arg1: Tensor) -> None:
        ...
    @property
    def device(self) -> str:
        ...
    @property
    def dtype(self) -> DType:
        ...
    @property
    def grad(self) -> Tensor | RowSparseGradient | None:
        """
        What backward passes have added up for a leaf, or None.
        """
    @grad.setter
    def grad(self, arg1: Tensor | RowSparseGradient | None) -> None:
        ...
    @property
    def is_leaf(self) -> builtins.bool:
        ...
    @property
    def is_sparse(self) -> builtins.bool:
        ...
    @property
    def ndim(self) -> builtins.int:
        ...
    @property
    def shape(self) -> tuple[builtins.int, ...]:
        ...
class Tape:
    """
    Records the ops in its `with` block, on this thread. Outside a tape, nothing is recorded.
    """
    @staticmethod
    def _paused() -> Tape:
        ...
    def __enter__(self) -> Tape:
        ...
    def __exit__(self, arg0: typing.Any, arg1: typing.Any, arg2: typing.Any) -> None:
        ...
    def __init__(self) -> None:
        ...
    def __len__(self) -> builtins.int:
        ...
    def __reduce__(self) -> None:
        ...
    def backward(self, output: Tensor, gradient: Tensor | None = None) -> None:
        """
        Adds the gradient of `output` to the grad of each leaf, and empties the tape.
        
        `gradient` is that of `output`, and is needed unless it has one element.
        """
    @typing.overload
    def gradient(self, output: Tensor, sources: Tensor, gradient: Tensor | None = None) -> Tensor | None:
        """
        The gradient of `output` with respect to a recorded tensor, leaf or not, or None if it does not depend on that.
        
        No grad is touched, and the tape is emptied.
        """
    @typing.overload
    def gradient(self, output: Tensor, sources: collections.abc.Sequence[Tensor], gradient: Tensor | None = None) -> list[Tensor | None]:
        """
        The same for several tensors, as a list.
        """
class RowSparseGradient:
    """
    The gradient of an embedding table: only the rows that were looked up.
    """
    def __array__(self, *args, **kwargs) -> typing.Any:
        ...
    def __mul__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def __reduce__(self) -> None:
        ...
    def __repr__(self) -> str:
        ...
    def __rmul__(self, arg0: Tensor | np.typing.ArrayLike) -> Tensor:
        ...
    def indices(self) -> Tensor:
        """
        The rows, ascending and distinct.
        """
    def norm(self) -> typing.Any:
        """
        The L2 norm.
        """
    def numpy(self) -> typing.Any:
        """
        to_dense().numpy()
        """
    def to_dense(self) -> Tensor:
        """
        The gradient as an ordinary tensor.
        """
    def values(self) -> Tensor:
        """
        The gradient of each of those rows.
        """
    @property
    def is_sparse(self) -> builtins.bool:
        ...
    @property
    def shape(self) -> tuple[builtins.int, ...]:
        ...
class Saved:
    """
    A tensor kept for backward, which notices if it is changed.
    """
    def __init__(self, arg0: Tensor) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def get(self) -> Tensor:
        ...
class Extrema(tuple):
    """
    Extrema(values, indices)
    """
    __match_args__: typing.ClassVar[tuple] = ('values', 'indices')
    __slots__: typing.ClassVar[tuple] = tuple()
    _field_defaults: typing.ClassVar[dict] = {}
    _fields: typing.ClassVar[tuple] = ('values', 'indices')
    @staticmethod
    def __new__(_cls, values, indices):
        """
        Create new instance of Extrema(values, indices)
        """
    @classmethod
    def _make(cls, iterable):
        """
        Make a new Extrema object from a sequence or iterable
        """
    def __getnewargs__(self):
        """
        Return self as a plain tuple.  Used by copy and pickle.
        """
    def __repr__(self):
        """
        Return a nicely formatted representation string
        """
    def _asdict(self):
        """
        Return a new dict which maps field names to their values.
        """
    def _replace(self, **kwds):
        """
        Return a new Extrema object replacing specified fields with new values
        """
class ParameterGroup:
    def __init__(self, arg0: collections.abc.Sequence[Tensor], arg1: typing.SupportsFloat | typing.SupportsIndex, arg2: typing.SupportsFloat | typing.SupportsIndex) -> None:
        ...
    def __reduce__(self) -> None:
        ...
class Optimizer:
    def __reduce__(self) -> None:
        ...
    def add_group(self, arg0: ParameterGroup) -> None:
        ...
    def load_state_dict(self, arg0: collections.abc.Mapping[str, Tensor]) -> None:
        ...
    def state_dict(self) -> dict[str, Tensor]:
        ...
    def step(self, arg0: collections.abc.Sequence[tuple[typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex]]) -> None:
        """
        Takes a step with the given learning rate and weight decay for each group.
        """
    def step_count(self) -> builtins.int:
        ...
    def zero_grad(self) -> None:
        ...
class Tokenizer:
    def __init__(self, arg0: str, arg1: str, arg2: collections.abc.Callable[[str], None]) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def all_special_ids(self) -> list[builtins.int]:
        ...
    def decode(self, arg0: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex]) -> bytes:
        ...
    def for_speech(self, arg0: str, arg1: str) -> Tokenizer:
        ...
    def id_to_token(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> str:
        ...
    def model_max_length(self) -> builtins.int | None:
        ...
    def model_positions(self) -> builtins.int | None:
        ...
    def save_pretrained(self, arg0: os.PathLike | str | bytes) -> None:
        ...
    def special_id(self, arg0: str) -> builtins.int | None:
        ...
    def token_to_id(self, arg0: str) -> builtins.int | None:
        ...
    def vocab_size(self) -> builtins.int:
        ...
    def with_settings(self, arg0: str) -> Tokenizer:
        ...
    def with_tokens(self, arg0: collections.abc.Sequence[str], arg1: builtins.bool) -> Tokenizer:
        ...
    def without_special_tokens(self) -> Tokenizer:
        ...
class Truncation:
    """
    Members:
    
      longest_first
    
      only_first
    
      only_second
    """
    __members__: typing.ClassVar[dict[str, Truncation]]
    longest_first: typing.ClassVar[Truncation]
    only_first: typing.ClassVar[Truncation]
    only_second: typing.ClassVar[Truncation]
    @typing.overload
    def __eq__(self, other: Truncation) -> builtins.bool:
        ...
    @typing.overload
    def __eq__(self, other: typing.Any) -> builtins.bool:
        ...
    def __getstate__(self) -> builtins.int:
        ...
    def __hash__(self) -> builtins.int:
        ...
    def __index__(self) -> builtins.int:
        ...
    def __init__(self, value: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def __int__(self) -> builtins.int:
        ...
    @typing.overload
    def __ne__(self, other: Truncation) -> builtins.bool:
        ...
    @typing.overload
    def __ne__(self, other: typing.Any) -> builtins.bool:
        ...
    def __reduce__(self) -> None:
        ...
    def __repr__(self) -> str:
        ...
    def __setstate__(self, state: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def __str__(self) -> str:
        ...
    @property
    def name(self) -> str:
        ...
    @property
    def value(self) -> builtins.int:
        ...
class EncodingOptions:
    def __init__(self, arg0: typing.SupportsInt | typing.SupportsIndex | None, arg1: Truncation, arg2: typing.SupportsInt | typing.SupportsIndex | None, arg3: builtins.bool) -> None:
        ...
    def __reduce__(self) -> None:
        ...
class Module:
    def __reduce__(self) -> None:
        ...
    def named_parameters(self) -> list[tuple[str, Tensor]]:
        ...
    def train(self, arg0: builtins.bool) -> None:
        ...
class MultiheadAttention(Module):
    def __init__(self, arg0: typing.SupportsInt | typing.SupportsIndex, arg1: typing.SupportsInt | typing.SupportsIndex, arg2: typing.SupportsFloat | typing.SupportsIndex, arg3: builtins.bool) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def forward(self, arg0: Tensor, arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], arg2: Tensor, arg3: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex]) -> Tensor:
        ...
class TokenBatch:
    def __init__(self, arg0: Tensor | None, arg1: Tensor | None, arg2: Tensor | None, arg3: Tensor | None, arg4: Tensor | None, arg5: builtins.bool, arg6: builtins.bool) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def places(self) -> Tensor:
        ...
    def trace(self) -> tuple[list[Tensor], list[Tensor]]:
        ...
    @property
    def length(self) -> builtins.int:
        ...
    @property
    def starts(self) -> Tensor:
        ...
class Encoder(Module):
    def __reduce__(self) -> None:
        ...
    def first_token_states(self, arg0: TokenBatch) -> Tensor:
        ...
    def gradient_checkpointing(self) -> builtins.bool:
        ...
    def has_pooler(self) -> builtins.bool:
        ...
    def mean_states(self, arg0: TokenBatch) -> Tensor:
        ...
    def pool(self, arg0: Tensor) -> Tensor:
        ...
    def set_gradient_checkpointing(self, arg0: builtins.bool) -> None:
        ...
    def states(self, arg0: TokenBatch) -> Tensor:
        ...
    def word_table(self) -> Tensor:
        ...
class HeadKind:
    """
    Members:
    
      NONE
    
      SEQUENCE_CLASSIFICATION
    
      TOKEN_CLASSIFICATION
    
      QUESTION_ANSWERING
    
      MASKED_LM
    """
    MASKED_LM: typing.ClassVar[HeadKind]
    NONE: typing.ClassVar[HeadKind]
    QUESTION_ANSWERING: typing.ClassVar[HeadKind]
    SEQUENCE_CLASSIFICATION: typing.ClassVar[HeadKind]
    TOKEN_CLASSIFICATION: typing.ClassVar[HeadKind]
    __members__: typing.ClassVar[dict[str, HeadKind]]
    @typing.overload
    def __eq__(self, other: HeadKind) -> builtins.bool:
        ...
    @typing.overload
    def __eq__(self, other: typing.Any) -> builtins.bool:
        ...
    def __getstate__(self) -> builtins.int:
        ...
    def __hash__(self) -> builtins.int:
        ...
    def __index__(self) -> builtins.int:
        ...
    def __init__(self, value: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def __int__(self) -> builtins.int:
        ...
    @typing.overload
    def __ne__(self, other: HeadKind) -> builtins.bool:
        ...
    @typing.overload
    def __ne__(self, other: typing.Any) -> builtins.bool:
        ...
    def __reduce__(self) -> None:
        ...
    def __repr__(self) -> str:
        ...
    def __setstate__(self, state: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def __str__(self) -> str:
        ...
    @property
    def has_labels(self) -> builtins.bool:
        ...
    @property
    def name(self) -> str:
        ...
    @property
    def value(self) -> builtins.int:
        ...
class LayerKind:
    """
    Members:
    
      POOLER
    
      DROPOUT
    
      LINEAR
    
      LAYER_NORM
    
      DECODER
    """
    DECODER: typing.ClassVar[LayerKind]
    DROPOUT: typing.ClassVar[LayerKind]
    LAYER_NORM: typing.ClassVar[LayerKind]
    LINEAR: typing.ClassVar[LayerKind]
    POOLER: typing.ClassVar[LayerKind]
    __members__: typing.ClassVar[dict[str, LayerKind]]
    @typing.overload
    def __eq__(self, other: LayerKind) -> builtins.bool:
        ...
    @typing.overload
    def __eq__(self, other: typing.Any) -> builtins.bool:
        ...
    def __getstate__(self) -> builtins.int:
        ...
    def __hash__(self) -> builtins.int:
        ...
    def __index__(self) -> builtins.int:
        ...
    def __init__(self, value: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def __int__(self) -> builtins.int:
        ...
    @typing.overload
    def __ne__(self, other: LayerKind) -> builtins.bool:
        ...
    @typing.overload
    def __ne__(self, other: typing.Any) -> builtins.bool:
        ...
    def __reduce__(self) -> None:
        ...
    def __repr__(self) -> str:
        ...
    def __setstate__(self, state: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def __str__(self) -> str:
        ...
    @property
    def name(self) -> str:
        ...
    @property
    def value(self) -> builtins.int:
        ...
class HeadLayer:
    def __reduce__(self) -> None:
        ...
    @property
    def activation(self) -> str:
        ...
    @property
    def epsilon(self) -> builtins.float:
        ...
    @property
    def kind(self) -> LayerKind:
        ...
    @property
    def name(self) -> str:
        ...
    @property
    def probability(self) -> builtins.float:
        ...
class EncoderModel(Module):
    def __init__(self, arg0: str, arg1: HeadKind) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def classifies_mean(self) -> builtins.bool:
        ...
    def clone(self) -> EncoderModel:
        ...
    def config(self) -> str:
        ...
    def encoder(self) -> Encoder:
        ...
    def encoder_name(self) -> str:
        ...
    def head_layers(self) -> list[HeadLayer]:
        ...
    def logits(self, arg0: TokenBatch) -> Tensor:
        ...
    def logits_at(self, arg0: TokenBatch, arg1: Tensor) -> Tensor:
        ...
    def save(self, arg0: collections.abc.Mapping[str, Tensor], arg1: str, arg2: os.PathLike | str | bytes) -> None:
        ...
class ModelFolder:
    def __init__(self, arg0: str, arg1: str, arg2: collections.abc.Callable[[str], None]) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def config(self) -> str:
        ...
    def load(self, arg0: str, arg1: HeadKind, arg2: builtins.bool, arg3: collections.abc.Callable[[str], None]) -> EncoderModel:
        ...
    def saved_labels(self, arg0: HeadKind) -> list[str] | None:
        ...
class LSTM(Module):
    def __init__(self, input_size: typing.SupportsInt | typing.SupportsIndex, hidden_size: typing.SupportsInt | typing.SupportsIndex, num_layers: typing.SupportsInt | typing.SupportsIndex, bias: builtins.bool, batch_first: builtins.bool, dropout: typing.SupportsFloat | typing.SupportsIndex, bidirectional: builtins.bool) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None, lengths: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex] | None) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        ...
class ProfileRow:
    """
    The calls of one op in one pass.
    """
    def __reduce__(self) -> None:
        ...
    @property
    def calls(self) -> builtins.int:
        ...
    @property
    def flops(self) -> builtins.int:
        ...
    @property
    def inputs(self) -> list[str]:
        ...
    @property
    def microseconds(self) -> builtins.float:
        ...
    @property
    def module(self) -> str:
        ...
    @property
    def op(self) -> str:
        ...
    @property
    def output_shape(self) -> tuple[builtins.int, ...]:
        ...
    @property
    def outputs(self) -> list[str]:
        ...
    @property
    def percent(self) -> builtins.float:
        ...
    @property
    def phase(self) -> str:
        """
        The pass: forward, recompute, backward or update.
        """
class Profile:
    def __init__(self) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def chrome_trace(self) -> str:
        ...
    def rows(self, arg0: builtins.bool) -> list[ProfileRow]:
        ...
    def stop(self) -> None:
        ...
    def table(self, arg0: builtins.bool, arg1: typing.SupportsInt | typing.SupportsIndex | None) -> str:
        ...
class MemoryStats:
    """
    What memory_stats returns.
    """
    def __reduce__(self) -> None:
        ...
    def __repr__(self) -> str:
        ...
    @property
    def arena_bytes(self) -> builtins.int:
        """
        The most held of the system's memory.
        """
    @property
    def live_bytes(self) -> builtins.int:
        ...
    @property
    def peak_live_bytes(self) -> builtins.int:
        ...
class MemoryLog:
    def __init__(self, arg0: os.PathLike | str | bytes) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def close(self) -> None:
        ...
class Group:
    @staticmethod
    def world() -> Group:
        ...
    def __init__(self) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def gather(self, arg0: str) -> list[str]:
        ...
    def local_rank(self) -> builtins.int:
        ...
    def own(self, arg0: str) -> str:
        ...
    def rank(self) -> builtins.int:
        ...
    def require_same(self, arg0: collections.abc.Mapping[str, str]) -> None:
        ...
    def size(self) -> builtins.int:
        ...
    def sum(self, arg0: Tensor) -> Tensor:
        ...
class DataParallel:
    def __init__(self, arg0: collections.abc.Sequence[Tensor], arg1: Group) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def backward(self, arg0: typing.Any, arg1: Tensor, arg2: typing.SupportsFloat | typing.SupportsIndex) -> None:
        ...
    def sum_gradients(self, arg0: typing.SupportsFloat | typing.SupportsIndex) -> None:
        ...
class Checkpoint:
    def __init__(self, arg0: os.PathLike | str | bytes) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def restore(self, arg0: collections.abc.Mapping[str, Tensor], arg1: Optimizer | None) -> None:
        ...
    @property
    def texts(self) -> dict[str, str]:
        ...
class ColumnOptions:
    @staticmethod
    def annotations() -> dict:
        ...
    def __init__(self) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def set(self, arg0: str, arg1: typing.Any) -> builtins.bool:
        ...
class TaskOptions:
    @staticmethod
    def annotations() -> dict:
        ...
    def __init__(self) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def set(self, arg0: str, arg1: typing.Any) -> builtins.bool:
        ...
class EmbeddingOptions:
    @staticmethod
    def annotations() -> dict:
        ...
    def __init__(self) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def set(self, arg0: str, arg1: typing.Any) -> builtins.bool:
        ...
class OutputOptions:
    @staticmethod
    def annotations() -> dict:
        ...
    def __init__(self) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def set(self, arg0: str, arg1: typing.Any) -> builtins.bool:
        ...
    @property
    def output_file(self) -> pathlib.Path:
        ...
    @output_file.setter
    def output_file(self, arg0: os.PathLike | str | bytes) -> None:
        ...
class FinetuneOptions:
    will_predict: bool
    @staticmethod
    def annotations() -> dict:
        ...
    @typing.overload
    def __init__(self) -> None:
        ...
    @typing.overload
    def __init__(self, arg0: str, arg1: os.PathLike | str | bytes, arg2: str, arg3: str, arg4: Group, arg5: str) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def guard(self, arg0: collections.abc.Sequence[os.PathLike | str | bytes], arg1: os.PathLike | str | bytes) -> None:
        ...
    def predictions_file(self) -> pathlib.Path:
        ...
    def set(self, arg0: str, arg1: typing.Any) -> builtins.bool:
        ...
    def test_columns(self) -> ColumnOptions:
        ...
    @property
    def frozen_parameters(self) -> set[str]:
        ...
    @frozen_parameters.setter
    def frozen_parameters(self, arg0: collections.abc.Set[str]) -> None:
        ...
class PipelineOptions:
    def __init__(self, arg0: typing.SupportsInt | typing.SupportsIndex | None, arg1: typing.SupportsInt | typing.SupportsIndex | None, arg2: str, arg3: str, arg4: str, arg5: os.PathLike | str | bytes, arg6: Group) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    @property
    def task_options(self) -> TaskOptions:
        ...
class Target:
    """
    Members:
    
      NONE
    
      CLASS
    
      CLASSES
    
      SCORE
    
      TAGS
    
      ANSWERS
    
      SIMILARITY
    """
    ANSWERS: typing.ClassVar[Target]
    CLASS: typing.ClassVar[Target]
    CLASSES: typing.ClassVar[Target]
    NONE: typing.ClassVar[Target]
    SCORE: typing.ClassVar[Target]
    SIMILARITY: typing.ClassVar[Target]
    TAGS: typing.ClassVar[Target]
    __members__: typing.ClassVar[dict[str, Target]]
    @typing.overload
    def __eq__(self, other: Target) -> builtins.bool:
        ...
    @typing.overload
    def __eq__(self, other: typing.Any) -> builtins.bool:
        ...
    def __getstate__(self) -> builtins.int:
        ...
    def __hash__(self) -> builtins.int:
        ...
    def __index__(self) -> builtins.int:
        ...
    def __init__(self, value: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def __int__(self) -> builtins.int:
        ...
    @typing.overload
    def __ne__(self, other: Target) -> builtins.bool:
        ...
    @typing.overload
    def __ne__(self, other: typing.Any) -> builtins.bool:
        ...
    def __reduce__(self) -> None:
        ...
    def __repr__(self) -> str:
        ...
    def __setstate__(self, state: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def __str__(self) -> str:
        ...
    @property
    def name(self) -> str:
        ...
    @property
    def value(self) -> builtins.int:
        ...
class Schema:
    def __reduce__(self) -> None:
        ...
    @property
    def may_lack_labels(self) -> builtins.bool:
        ...
    @property
    def target(self) -> Target:
        ...
    @property
    def text_columns(self) -> list[list[str]]:
        ...
class Example:
    label: str
    @staticmethod
    def from_question(arg0: str, arg1: str, arg2: collections.abc.Sequence[tuple[str, typing.SupportsInt | typing.SupportsIndex | None]]) -> Example:
        ...
    @staticmethod
    def from_words(arg0: collections.abc.Sequence[str], arg1: collections.abc.Sequence[str]) -> Example:
        ...
    def __init__(self, arg0: str, arg1: str | None) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    @property
    def is_pair(self) -> builtins.bool:
        ...
    @property
    def labels(self) -> list[str]:
        ...
    @labels.setter
    def labels(self, arg0: collections.abc.Sequence[str]) -> None:
        ...
    @property
    def line(self) -> builtins.int:
        ...
    @line.setter
    def line(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    @property
    def negatives(self) -> list[str]:
        ...
    @negatives.setter
    def negatives(self, arg0: collections.abc.Sequence[str]) -> None:
        ...
class Examples:
    has_literal_labels: bool
    may_lack_labels: bool
    def __init__(self, arg0: str, arg1: collections.abc.Sequence[str], arg2: collections.abc.Sequence[Example]) -> None:
        ...
    def __reduce__(self) -> None:
        ...
class DataFile:
    @staticmethod
    def from_rows(arg0: str, arg1: str) -> DataFile:
        ...
    def __init__(self, arg0: os.PathLike | str | bytes) -> None:
        ...
    def __reduce__(self) -> None:
        ...
class StepReport:
    """
    One step of finetune, as its callback sees it.
    """
    def __init__(self, arg0: tuple[typing.SupportsInt | typing.SupportsIndex, typing.SupportsInt | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex, typing.SupportsInt | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex, collections.abc.Mapping[str, typing.SupportsFloat | typing.SupportsIndex]]) -> None:
        ...
    def __reduce__(self) -> tuple[type, tuple[tuple[builtins.int, builtins.int, builtins.float, builtins.float, builtins.float, builtins.float, builtins.int, builtins.float, dict[str, builtins.float]]]]:
        ...
    def __repr__(self) -> str:
        ...
    @property
    def epoch(self) -> builtins.float:
        ...
    @property
    def grad_norm(self) -> builtins.float:
        """
        Before clipping.
        """
    @property
    def learning_rate(self) -> builtins.float:
        ...
    @property
    def logged(self) -> dict[str, builtins.float]:
        """
        This step's line of metrics.jsonl, if it has one.
        """
    @property
    def loss(self) -> builtins.float:
        ...
    @property
    def seconds(self) -> builtins.float:
        ...
    @property
    def step(self) -> builtins.int:
        """
        From 1.
        """
    @property
    def tokens(self) -> builtins.int:
        ...
    @property
    def total_steps(self) -> builtins.int:
        ...
class TrainingResult:
    """
    What finetune returns.
    """
    def __init__(self, arg0: tuple[typing.SupportsInt | typing.SupportsIndex, builtins.bool, collections.abc.Mapping[str, typing.SupportsFloat | typing.SupportsIndex], typing.SupportsInt | typing.SupportsIndex | None, str]) -> None:
        ...
    def __reduce__(self) -> tuple[type, tuple[tuple[builtins.int, builtins.bool, dict[str, builtins.float], builtins.int | None, str]]]:
        ...
    def __repr__(self) -> str:
        ...
    @property
    def best_step(self) -> builtins.int | None:
        """
        With load_best_model_at_end, the step whose weights were saved.
        """
    @property
    def finished(self) -> builtins.bool:
        """
        False if the callback stopped the run, which saves a checkpoint but no model.
        """
    @property
    def metrics(self) -> dict[str, builtins.float]:
        """
        The last line of metrics.jsonl, or that of best_step.
        """
    @property
    def precision(self) -> str:
        """
        The precision of the steps, such as 'int16'.
        """
    @property
    def steps(self) -> builtins.int:
        ...
class Pipeline:
    def __init__(self, arg0: str, arg1: PipelineOptions, arg2: collections.abc.Callable[[str], None], arg3: collections.abc.Callable[[str], None]) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def evaluate(self, arg0: Examples) -> str:
        ...
    def labels(self) -> list[str]:
        ...
    def labels_are_literals(self) -> builtins.bool:
        ...
    def predict(self, arg0: collections.abc.Sequence[Example], arg1: typing.SupportsInt | typing.SupportsIndex | None) -> list[str]:
        ...
    def probabilities(self, arg0: collections.abc.Sequence[Example]) -> Tensor:
        ...
    def rank(self, arg0: str, arg1: collections.abc.Sequence[str], arg2: typing.SupportsInt | typing.SupportsIndex | None) -> list[tuple[builtins.int, str]]:
        ...
    def read(self, arg0: DataFile, arg1: ColumnOptions) -> Examples:
        ...
    def schema(self) -> Schema:
        ...
    def task(self) -> str:
        ...
    def text_columns(self) -> list[str]:
        ...
    def write_predictions(self, arg0: str, arg1: DataFile, arg2: ColumnOptions, arg3: OutputOptions, arg4: collections.abc.Callable[[str], None]) -> None:
        ...
class Embedder:
    def __init__(self, arg0: str, arg1: PipelineOptions, arg2: collections.abc.Callable[[str], None], arg3: collections.abc.Callable[[str], None]) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def dimension(self, /, arg0: EmbeddingOptions) -> builtins.int:
        ...
    def embed(self, arg0: collections.abc.Sequence[Example], arg1: EmbeddingOptions) -> Tensor:
        ...
class DecoderState:
    """
    What Whisper's decoder remembers between steps: keys and values.
    """
    def __init__(self, cache_dtype: DType | None = None) -> None:
        """
        tapegrad.float16 halves the caches. By default they have the model's dtype.
        """
    def __reduce__(self) -> None:
        ...
    def reset(self) -> None:
        """
        Starts again, in the same memory.
        """
    @property
    def length(self) -> builtins.int:
        """
        The tokens so far, in each row.
        """
class GenerationOptions:
    cache_dtype: DType | None
    language: str | None
    return_timestamps: builtins.bool | None
    task: str | None
    def __init__(self) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    @property
    def max_new_tokens(self) -> builtins.int | None:
        ...
    @max_new_tokens.setter
    def max_new_tokens(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None:
        ...
    @property
    def no_speech_threshold(self) -> builtins.float | None:
        ...
    @no_speech_threshold.setter
    def no_speech_threshold(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None:
        ...
    @property
    def num_beams(self) -> builtins.int | None:
        ...
    @num_beams.setter
    def num_beams(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None:
        ...
class Whisper(Module):
    @staticmethod
    def from_config(arg0: str) -> Whisper:
        ...
    @staticmethod
    def from_folder(arg0: os.PathLike | str | bytes, arg1: str, arg2: collections.abc.Callable[[str], None]) -> Whisper:
        ...
    @staticmethod
    def loss(arg0: Tensor, arg1: Tensor) -> Tensor:
        ...
    def __reduce__(self) -> None:
        ...
    def decode(self, arg0: Tensor, arg1: Tensor) -> Tensor:
        ...
    def encode(self, arg0: Tensor) -> Tensor:
        ...
    def generate(self, arg0: Tensor, arg1: GenerationOptions) -> list[builtins.int]:
        ...
    def save_pretrained(self, arg0: os.PathLike | str | bytes) -> None:
        ...
    def step(self, arg0: DecoderState, arg1: Tensor, arg2: Tensor | None, arg3: Tensor | None, arg4: Tensor | None) -> Tensor:
        ...
    def teacher_inputs(self, arg0: Tensor) -> Tensor:
        ...
class Transcriber:
    def __init__(self, arg0: str, arg1: str, arg2: GenerationOptions, arg3: str, arg4: str, arg5: collections.abc.Callable[[str], None]) -> None:
        ...
    def __reduce__(self) -> None:
        ...
    def of_file(self, arg0: os.PathLike | str | bytes) -> tuple[str, str, list[tuple[builtins.float, builtins.float, str]]]:
        ...
    def of_samples(self, arg0: Tensor, arg1: typing.SupportsInt | typing.SupportsIndex) -> tuple[str, str, list[tuple[builtins.float, builtins.float, str]]]:
        ...
def abs(input: Tensor) -> Tensor:
    """
    The absolute value.
    """
def add(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input + other
    """
def all(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    Whether every element is true.
    """
def allclose(input: Tensor, other: Tensor, rtol: typing.SupportsFloat | typing.SupportsIndex = 1e-05, atol: typing.SupportsFloat | typing.SupportsIndex = 1e-08, equal_nan: builtins.bool = False) -> builtins.bool:
    """
    Whether isclose holds for every pair.
    """
def amax(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    The maximum over some axes, or all. Equal maxima share the gradient.
    """
def amin(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    The minimum, as amax.
    """
def any(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    Whether any element is true.
    """
def argmax(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    The position of the first maximum.
    """
def argmin(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    The position of the first minimum.
    """
def argsort(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex = -1, descending: builtins.bool = False, stable: builtins.bool = True) -> Tensor:
    """
    The indices of sort.
    """
def balanced_shares(arg0: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], arg1: typing.SupportsInt | typing.SupportsIndex, arg2: typing.SupportsInt | typing.SupportsIndex) -> list[list[builtins.int]]:
    ...
def binary_cross_entropy(input: Tensor, target: Tensor, *, reduction: str = 'mean') -> Tensor:
    """
    Of probabilities, and targets from 0 to 1.
    """
def binary_cross_entropy_with_logits(input: Tensor, target: Tensor, *, reduction: str = 'mean', pos_weight: Tensor | None = None) -> Tensor:
    """
    Of logits, and targets from 0 to 1.
    """
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """
    matmul of two batches of matrices, which refuses to broadcast.
    """
def broadcast_to(input: Tensor, *args) -> Tensor:
    """
    Repeats the input along new axes and those of size 1, without copying.
    """
def call_in_module(arg0: str, arg1: collections.abc.Callable) -> typing.Any:
    ...
def cat(tensors: collections.abc.Sequence[Tensor], dim: typing.SupportsInt | typing.SupportsIndex = 0) -> Tensor:
    """
    Joins tensors along an axis.
    """
def chunk(input: Tensor, chunks: typing.SupportsInt | typing.SupportsIndex, dim: typing.SupportsInt | typing.SupportsIndex = 0) -> list[Tensor]:
    """
    At most `chunks` pieces of one size; the last may be smaller.
    """
def clamp(input: Tensor, min: Tensor | np.typing.ArrayLike | None = None, max: Tensor | np.typing.ArrayLike | None = None) -> Tensor:
    """
    Limits each element to a range.
    """
def clip_grad_norm_(arg0: collections.abc.Sequence[Tensor], arg1: typing.SupportsFloat | typing.SupportsIndex) -> Tensor:
    ...
def clone(input: Tensor) -> Tensor:
    """
    A copy. The gradient passes through it.
    """
def complete_config(arg0: str) -> str:
    ...
def complete_whisper_config(arg0: str) -> str:
    ...
def constant_schedule(arg0: typing.SupportsInt | typing.SupportsIndex) -> collections.abc.Callable[[typing.SupportsInt | typing.SupportsIndex], builtins.float]:
    ...
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: typing.SupportsInt | typing.SupportsIndex = 1, padding: typing.SupportsInt | typing.SupportsIndex = 0) -> Tensor:
    """
    Slides filters of [outputs, channels, width] along [batch, channels, length].
    """
def convert_in_place(arg0: collections.abc.Sequence[Tensor], arg1: DType) -> None:
    ...
def cos(input: Tensor) -> Tensor:
    """
    The cosine.
    """
def cosine_schedule(arg0: typing.SupportsInt | typing.SupportsIndex, arg1: typing.SupportsInt | typing.SupportsIndex) -> collections.abc.Callable[[typing.SupportsInt | typing.SupportsIndex], builtins.float]:
    ...
def cosine_similarity(x1: Tensor, x2: Tensor, dim: typing.SupportsInt | typing.SupportsIndex = 1, eps: typing.SupportsFloat | typing.SupportsIndex = 1e-08) -> Tensor:
    """
    The cosine of the angle between lines along `dim`.
    """
def cross_entropy(input: Tensor, target: Tensor, weight: Tensor | None = None, *, ignore_index: typing.SupportsInt | typing.SupportsIndex = -100, reduction: str = 'mean', label_smoothing: typing.SupportsFloat | typing.SupportsIndex = 0.0) -> Tensor:
    """
    Of logits [rows, classes], and class indices [rows] or probabilities [rows, classes].
    
    The mean of no class indices is 0, not NaN.
    """
def cuda_device_count() -> builtins.int:
    ...
def cumsum(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
    """
    Running sums along an axis.
    """
def diagonal(input: Tensor, *, dim1: typing.SupportsInt | typing.SupportsIndex = 0, dim2: typing.SupportsInt | typing.SupportsIndex = 1) -> Tensor:
    """
    The main diagonal of two axes, as a new last axis.
    """
def div(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input / other. Integers give float32.
    """
def dropout(input: Tensor, p: typing.SupportsFloat | typing.SupportsIndex = 0.5, training: builtins.bool = True) -> Tensor:
    """
    Zeroes each element with probability p, and scales the rest.
    """
def einsum(equation: str, a: Tensor, b: Tensor) -> Tensor:
    """
    Einstein summation of two operands.
    """
def embedding(input: Tensor, weight: Tensor, padding_idx: typing.SupportsInt | typing.SupportsIndex | None = None) -> Tensor:
    """
    Looks up rows of `weight`, whose gradient is row-sparse.
    """
def encode_padded(arg0: Tokenizer, arg1: collections.abc.Sequence[str | collections.abc.Sequence[str]], arg2: collections.abc.Sequence[str | collections.abc.Sequence[str]] | None, arg3: EncodingOptions, arg4: typing.SupportsInt | typing.SupportsIndex, arg5: typing.SupportsInt | typing.SupportsIndex) -> dict[str, Tensor]:
    ...
def eq(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input == other
    """
def erf(input: Tensor) -> Tensor:
    """
    The error function.
    """
def exchange_precision(arg0: str) -> str:
    ...
def excuse_unknown_option(arg0: str, arg1: builtins.bool, arg2: collections.abc.Sequence[str]) -> str:
    ...
def exp(input: Tensor) -> Tensor:
    """
    The exponential.
    """
def expand(input: Tensor, *args) -> Tensor:
    """
    As broadcast_to, with -1 to keep a size.
    """
def find_config(arg0: str, arg1: str, arg2: collections.abc.Callable[[str], None]) -> pathlib.Path:
    ...
def finetune(arg0: FinetuneOptions, arg1: collections.abc.Callable[[Schema], Examples] | DataFile, arg2: collections.abc.Callable[[Schema], Examples] | DataFile | None, arg3: DataFile | None, arg4: collections.abc.Callable[[StepReport], builtins.bool], arg5: collections.abc.Callable[[str], None], arg6: collections.abc.Callable[[str], None], arg7: collections.abc.Callable[[Tensor, Tensor, list[builtins.int]], collections.abc.Mapping[str, typing.SupportsFloat | typing.SupportsIndex]] | None) -> TrainingResult:
    ...
def flatten(input: Tensor, start_dim: typing.SupportsInt | typing.SupportsIndex = 0, end_dim: typing.SupportsInt | typing.SupportsIndex = -1) -> Tensor:
    """
    Merges a range of axes.
    """
@typing.overload
def flip(input: Tensor, *args) -> Tensor:
    """
    Reverses the order along some axes.
    """
@typing.overload
def flip(input: Tensor, *, dims: builtins.int | collections.abc.Sequence[builtins.int]) -> Tensor:
    """
    The same, by keyword.
    """
def floor(input: Tensor) -> Tensor:
    """
    Rounds down.
    """
def floor_divide(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input // other
    """
def full(size: builtins.int | collections.abc.Sequence[builtins.int], fill_value: Tensor | np.typing.ArrayLike, *, dtype: DType | None = None, device: str = 'cpu', requires_grad: builtins.bool = False) -> Tensor:
    """
    A tensor with one value throughout.
    """
def full_like(input: Tensor, fill_value: Tensor | np.typing.ArrayLike, *, dtype: DType | None = None, device: str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """
    As full, with the shape of `input`, and by default its dtype and device.
    """
def gather(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor) -> Tensor:
    """
    For dim 1 of a matrix, out[i][j] = input[i][index[i][j]].
    """
def ge(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input >= other
    """
def geglu(input: Tensor, approximate: str = 'none') -> Tensor:
    """
    gelu(first half) * second half of the last axis, in one pass.
    """
def gelu(input: Tensor, approximate: str = 'none') -> Tensor:
    """
    The Gaussian error linear unit: exact, or with approximate='tanh'.
    """
def get_num_threads() -> builtins.int:
    """
    The number of threads that kernels use.
    """
def gradcheck(arg0: collections.abc.Callable[[], Tensor], arg1: collections.abc.Sequence[Tensor], arg2: typing.SupportsFloat | typing.SupportsIndex, arg3: typing.SupportsFloat | typing.SupportsIndex, arg4: typing.SupportsFloat | typing.SupportsIndex) -> None:
    ...
def gt(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input > other
    """
def index_add(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor, source: Tensor) -> Tensor:
    """
    A copy with `source` added to the given positions of an axis.
    """
def index_select(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor) -> Tensor:
    """
    The given positions of an axis.
    """
def instruction_set() -> str:
    """
    The vector instructions in use, such as 'avx2'.
    """
def is_observed() -> builtins.bool:
    ...
def isclose(input: Tensor, other: Tensor, rtol: typing.SupportsFloat | typing.SupportsIndex = 1e-05, atol: typing.SupportsFloat | typing.SupportsIndex = 1e-08, equal_nan: builtins.bool = False) -> Tensor:
    """
    Whether |input - other| <= atol + rtol * |other|, for each pair.
    """
def isfinite(input: Tensor) -> Tensor:
    """
    Whether each element is neither infinite nor NaN.
    """
def isnan(input: Tensor) -> Tensor:
    """
    Whether each element is NaN.
    """
def kl_div(input: Tensor, target: Tensor, *, reduction: str = 'mean', log_target: builtins.bool = False) -> Tensor:
    """
    Of log-probabilities and target probabilities. 'batchmean' gives the mean divergence of the rows, and 'mean' is over the elements.
    """
def l1_loss(input: Tensor, target: Tensor, *, reduction: str = 'mean') -> Tensor:
    """
    The absolute error. The shapes must be equal.
    """
def layer_norm(input: Tensor, normalized_shape: builtins.int | collections.abc.Sequence[builtins.int], weight: Tensor | None = None, bias: Tensor | None = None, eps: typing.SupportsFloat | typing.SupportsIndex = 1e-05) -> Tensor:
    """
    Normalises over the last axes.
    """
def le(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input <= other
    """
def leaky_relu(input: Tensor, negative_slope: typing.SupportsFloat | typing.SupportsIndex = 0.01) -> Tensor:
    """
    The input where it is positive, and a fraction of it elsewhere.
    """
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """
    input @ weight.T + bias
    """
def linear_schedule(arg0: typing.SupportsInt | typing.SupportsIndex, arg1: typing.SupportsInt | typing.SupportsIndex) -> collections.abc.Callable[[typing.SupportsInt | typing.SupportsIndex], builtins.float]:
    ...
def log(input: Tensor) -> Tensor:
    """
    The natural logarithm.
    """
def log1p(input: Tensor) -> Tensor:
    """
    log(1 + input), which keeps the digits of a small input.
    """
def log_mel_spectrogram(arg0: Tensor, arg1: typing.SupportsInt | typing.SupportsIndex, arg2: typing.SupportsInt | typing.SupportsIndex, arg3: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
    ...
def log_softmax(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
    """
    The logarithm of softmax.
    """
def logsigmoid(input: Tensor) -> Tensor:
    """
    log(sigmoid(input)), without overflow.
    """
def logsumexp(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int], keepdim: builtins.bool = False) -> Tensor:
    """
    log(sum(exp(input))) over some axes, without overflow.
    """
def lt(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input < other
    """
def make_adamw(arg0: collections.abc.Sequence[ParameterGroup], arg1: typing.SupportsFloat | typing.SupportsIndex, arg2: typing.SupportsFloat | typing.SupportsIndex, arg3: typing.SupportsFloat | typing.SupportsIndex, arg4: builtins.bool) -> Optimizer:
    ...
def make_sgd(arg0: collections.abc.Sequence[ParameterGroup], arg1: typing.SupportsFloat | typing.SupportsIndex, arg2: builtins.bool) -> Optimizer:
    ...
def manual_seed(seed: typing.SupportsInt | typing.SupportsIndex) -> None:
    """
    Restarts all random numbers: new weights, dropout, rand and randn.
    """
def masked_fill(input: Tensor, mask: Tensor, value: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    `value` where the bool `mask` holds, and the input elsewhere.
    """
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """
    The matrix product. Leading axes are batches, and broadcast.
    """
@typing.overload
def max(input: Tensor) -> Tensor:
    """
    Of all the elements.
    """
@typing.overload
def max(input: Tensor, other: Tensor) -> Tensor:
    """
    Of each pair.
    """
@typing.overload
def max(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, keepdim: builtins.bool = False) -> typing.Any:
    """
    Along an axis, as the named tuple (values, indices).
    """
def maximum(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    The larger of each pair.
    """
def mean(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    The mean over some axes, or all.
    """
def memory_stats() -> MemoryStats:
    """
    The memory of tensors from 4 KiB up, since the process began.
    """
@typing.overload
def min(input: Tensor) -> Tensor:
    """
    Of all the elements.
    """
@typing.overload
def min(input: Tensor, other: Tensor) -> Tensor:
    """
    Of each pair.
    """
@typing.overload
def min(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, keepdim: builtins.bool = False) -> typing.Any:
    """
    Along an axis, as the named tuple (values, indices).
    """
def minimum(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    The smaller of each pair.
    """
def move_in_place(arg0: collections.abc.Sequence[Tensor], arg1: str) -> None:
    ...
def mse_loss(input: Tensor, target: Tensor, *, reduction: str = 'mean') -> Tensor:
    """
    The squared error. The shapes must be equal.
    """
def mul(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input * other
    """
def multinomial(input: Tensor, num_samples: typing.SupportsInt | typing.SupportsIndex, replacement: builtins.bool = False) -> Tensor:
    """
    Draws positions from each row, with probabilities in proportion to its elements.
    """
def name_tensor(arg0: Tensor, arg1: str) -> None:
    ...
def ne(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input != other
    """
def neg(input: Tensor) -> Tensor:
    """
    The negation.
    """
def nll_loss(input: Tensor, target: Tensor, weight: Tensor | None = None, *, ignore_index: typing.SupportsInt | typing.SupportsIndex = -100, reduction: str = 'mean') -> Tensor:
    """
    Of log-probabilities [rows, classes] and class indices [rows].
    """
def nonzero(input: Tensor, *, as_tuple: builtins.bool = False) -> typing.Any:
    """
    The coordinates of the elements that are not zero: as rows, or as a tensor for each axis.
    """
def norm(input: Tensor, *, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    The L2 norm over some axes, or all.
    """
def observation_count() -> builtins.int:
    ...
def one_hot(input: Tensor, num_classes: typing.SupportsInt | typing.SupportsIndex = -1) -> Tensor:
    """
    Integers as rows of zeros with a single 1, along a new last axis.
    """
def ones(*args, dtype: DType | None = None, device: str = 'cpu', requires_grad: builtins.bool = False) -> Tensor:
    """
    A tensor of ones.
    """
def ones_like(input: Tensor, *, dtype: DType | None = None, device: str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """
    A tensor of ones. It has the shape of `input`, and by default its dtype and device.
    """
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """
    The product of each element of one vector with each of another.
    """
def packed_attention(query: Tensor, key: Tensor, value: Tensor, query_lengths: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], key_lengths: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex] | None = None, *, dropout_p: typing.SupportsFloat | typing.SupportsIndex = 0.0, is_causal: builtins.bool = False, scale: typing.SupportsFloat | typing.SupportsIndex | None = None, window: typing.SupportsInt | typing.SupportsIndex | None = None, buckets: Tensor | None = None, query_bias: Tensor | None = None, key_bias: Tensor | None = None) -> Tensor:
    """
    Fused attention on sequences that lie end to end, in tensors of [tokens, heads, head size].
    
    A causal mask aligns each sequence's last query with its last key. Keys farther than
    `window` from a query are hidden, and cost no time.
    
    `buckets` has an index for each distance, key less query, from -n to n; longer ones get
    those at the ends. Before it is scaled, a dot product gains that entry of its query's
    `query_bias` and of its key's `key_bias`. These are [tokens or 1, heads, buckets].
    """
def pad(input: Tensor, pad: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], *, value: typing.SupportsFloat | typing.SupportsIndex = 0.0) -> Tensor:
    """
    Pads with a constant. `pad` is (before, after) for the last axis, then for the one before it.
    """
def permute(input: Tensor, *args) -> Tensor:
    """
    The axes in another order.
    """
def pow(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input ** other. Integers give float32.
    """
def rand(*args, dtype: DType | None = None, device: str = 'cpu', requires_grad: builtins.bool = False) -> Tensor:
    """
    Uniform random numbers between 0 and 1.
    """
def rand_like(input: Tensor, *, dtype: DType | None = None, device: str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """
    Uniform random numbers between 0 and 1. It has the shape of `input`, and by default its dtype and device.
    """
def randint(arg0: typing.SupportsInt | typing.SupportsIndex, arg1: typing.SupportsInt | typing.SupportsIndex, arg2: builtins.int | collections.abc.Sequence[builtins.int]) -> Tensor:
    ...
def randn(*args, dtype: DType | None = None, device: str = 'cpu', requires_grad: builtins.bool = False) -> Tensor:
    """
    Standard normal random numbers.
    """
def randn_like(input: Tensor, *, dtype: DType | None = None, device: str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """
    Standard normal random numbers. It has the shape of `input`, and by default its dtype and device.
    """
def randperm(n: typing.SupportsInt | typing.SupportsIndex, *, device: str = 'cpu') -> Tensor:
    """
    The numbers below n in a random order.
    """
def read_audio(arg0: os.PathLike | str | bytes, arg1: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
    ...
def recompute(arg0: collections.abc.Callable[[], collections.abc.Sequence[Tensor]]) -> list[Tensor]:
    ...
def record_function(name: str, outputs: collections.abc.Sequence[Tensor], inputs: collections.abc.Sequence[Tensor], backward: collections.abc.Callable[[list[Tensor | None]], collections.abc.Sequence[Tensor | None]] | None) -> list[Tensor]:
    ...
def relu(input: Tensor) -> Tensor:
    """
    The positive part.
    """
def remainder(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input % other, which has the sign of other.
    """
def repeat(input: Tensor, *args) -> Tensor:
    """
    Tiles the tensor so many times along each axis.
    """
def reshape(input: Tensor, *args) -> Tensor:
    """
    The same elements in another shape, in which one size may be -1.
    """
def resolve_whisper(arg0: str, arg1: str, arg2: collections.abc.Callable[[str], None]) -> tuple[pathlib.Path, str]:
    ...
def rms_norm(input: Tensor, normalized_shape: builtins.int | collections.abc.Sequence[builtins.int], weight: Tensor | None = None, eps: typing.SupportsFloat | typing.SupportsIndex | None = None) -> Tensor:
    """
    Divides by the root mean square over the last axes.
    """
def roll(input: Tensor, shifts: builtins.int | collections.abc.Sequence[builtins.int], dims: builtins.int | collections.abc.Sequence[builtins.int] = ()) -> Tensor:
    """
    Shifts along some axes, or in row-major order, and wraps around.
    """
def rotary_embedding(input: Tensor, positions: Tensor, base: typing.SupportsFloat | typing.SupportsIndex = 10000.0) -> Tensor:
    """
    Rotary position embedding of [tokens, heads, head size], in Transformers' layout.
    
    Elements i and i + size / 2 are turned by the angle position / base ** (2 * i / size).
    """
def round(input: Tensor) -> Tensor:
    """
    Rounds to the nearest integer, and a half to the even one.
    """
def rsqrt(input: Tensor) -> Tensor:
    """
    One over the square root.
    """
def save_checkpoint(arg0: os.PathLike | str | bytes, arg1: collections.abc.Mapping[str, Tensor], arg2: Optimizer | None, arg3: collections.abc.Mapping[str, str]) -> None:
    ...
@typing.overload
def scatter(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor, src: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    A copy in which, for dim 1 of a matrix, out[i][index[i][j]] = src[i][j].
    """
@typing.overload
def scatter(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor, value: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    The same with one value.
    """
def scatter_add(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, index: Tensor, src: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    As scatter, but adds.
    """
def select(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex, index: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
    """
    One position of an axis, which is dropped.
    """
def set_num_threads(count: typing.SupportsInt | typing.SupportsIndex) -> None:
    """
    Sets the number of threads. It never changes a result.
    """
def set_value(arg0: Tensor, arg1: Tensor) -> None:
    ...
def sigmoid(input: Tensor) -> Tensor:
    """
    The logistic function.
    """
def sign(input: Tensor) -> Tensor:
    """
    -1, 0 or 1.
    """
def silu(input: Tensor) -> Tensor:
    """
    input * sigmoid(input)
    """
def sin(input: Tensor) -> Tensor:
    """
    The sine.
    """
def softmax(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
    """
    Probabilities along an axis. A line of -inf gives zeros, not NaN.
    """
def softplus(input: Tensor) -> Tensor:
    """
    log(1 + exp(input)), without overflow.
    """
def sort(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex = -1, descending: builtins.bool = False, stable: builtins.bool = True) -> typing.Any:
    """
    The named tuple (values, indices). It is always stable, and a NaN is the largest value.
    """
def span_losses(arg0: Tensor, arg1: TokenBatch, arg2: Tensor) -> Tensor:
    ...
@typing.overload
def split(input: Tensor, split_size: typing.SupportsInt | typing.SupportsIndex, dim: typing.SupportsInt | typing.SupportsIndex = 0) -> list[Tensor]:
    """
    Pieces of one size; the last may be smaller.
    """
@typing.overload
def split(input: Tensor, split_size: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], dim: typing.SupportsInt | typing.SupportsIndex = 0) -> list[Tensor]:
    """
    Pieces of the given sizes.
    """
def sqrt(input: Tensor) -> Tensor:
    """
    The square root.
    """
def squeeze(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex | None = None) -> Tensor:
    """
    Drops an axis of size 1, or all of them.
    """
def stack(tensors: collections.abc.Sequence[Tensor], dim: typing.SupportsInt | typing.SupportsIndex = 0) -> Tensor:
    """
    Joins tensors along a new axis.
    """
def std(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, *, correction: typing.SupportsInt | typing.SupportsIndex = 1, keepdim: builtins.bool = False) -> Tensor:
    """
    The standard deviation over some axes, or all.
    """
def sub(input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    input - other
    """
def sum(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """
    The sum over some axes, or all.
    """
def sum_sequences(input: Tensor, lengths: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex]) -> Tensor:
    """
    The sum of each sequence's rows, for sequences that lie end to end in [tokens, width].
    """
def tanh(input: Tensor) -> Tensor:
    """
    The hyperbolic tangent.
    """
def tensor(data: typing.Any, *, dtype: DType | None = None, device: str = 'cpu', requires_grad: builtins.bool = False) -> Tensor:
    """
    A copy of an array, a nested list or a number. Arrays keep their type; Python's floats become float32.
    """
def topk(input: Tensor, k: typing.SupportsInt | typing.SupportsIndex, dim: typing.SupportsInt | typing.SupportsIndex = -1, largest: builtins.bool = True, sorted: builtins.bool = True) -> typing.Any:
    """
    The k largest or smallest elements, as the named tuple (values, indices). They are always sorted.
    """
def transpose(input: Tensor, dim0: typing.SupportsInt | typing.SupportsIndex, dim1: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
    """
    Swaps two axes.
    """
def tril(input: Tensor, diagonal: typing.SupportsInt | typing.SupportsIndex = 0) -> Tensor:
    """
    Zeros above a diagonal of the last two axes.
    """
def triu(input: Tensor, diagonal: typing.SupportsInt | typing.SupportsIndex = 0) -> Tensor:
    """
    Zeros below a diagonal of the last two axes.
    """
def unbind(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex = 0) -> list[Tensor]:
    """
    Each position of an axis, which is dropped.
    """
def unsqueeze(input: Tensor, dim: typing.SupportsInt | typing.SupportsIndex) -> Tensor:
    """
    Inserts an axis of size 1.
    """
def var(input: Tensor, dim: builtins.int | collections.abc.Sequence[builtins.int] | None = None, *, correction: typing.SupportsInt | typing.SupportsIndex = 1, keepdim: builtins.bool = False) -> Tensor:
    """
    The variance over some axes, or all.
    """
def view(input: Tensor, *args) -> Tensor:
    """
    The same as reshape.
    """
def wants_grad(arg0: Tensor) -> builtins.bool:
    ...
def where(condition: Tensor, input: Tensor | np.typing.ArrayLike, other: Tensor | np.typing.ArrayLike) -> Tensor:
    """
    `input` where the bool `condition` holds, and `other` elsewhere.
    """
def zeros(*args, dtype: DType | None = None, device: str = 'cpu', requires_grad: builtins.bool = False) -> Tensor:
    """
    A tensor of zeros.
    """
def zeros_like(input: Tensor, *, dtype: DType | None = None, device: str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """
    A tensor of zeros. It has the shape of `input`, and by default its dtype and device.
    """
__version__: str = '0.2.0'
