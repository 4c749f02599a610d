"""Layers with PyTorch's names, arguments and initial weights."""

from collections.abc import Sequence

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.nn import init
from tapegrad.nn.module import Module, Parameter


class Linear(Module):
    """`input @ weight.T + bias`"""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        bound = max(in_features, 1) ** -0.5
        self.weight = Parameter(init.uniform_(_C.zeros(out_features, in_features), -bound, bound))
        self.bias = (
            Parameter(init.uniform_(_C.zeros(out_features), -bound, bound)) if bias else None
        )

    @property
    def in_features(self) -> int:
        """The width of the input."""
        return self.weight.shape[1]

    @property
    def out_features(self) -> int:
        """The width of the output."""
        return self.weight.shape[0]

    def forward(self, input: Tensor) -> Tensor:
        return _C.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


class Conv1d(Module):
    """Slides filters along [batch, channels, length], with `padding` zeros at each end."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: int = 0,
        *,
        bias: bool = True,
    ) -> None:
        bound = max(in_channels * kernel_size, 1) ** -0.5
        filters = _C.zeros(out_channels, in_channels, kernel_size)
        self.weight = Parameter(init.uniform_(filters, -bound, bound))
        self.bias = (
            Parameter(init.uniform_(_C.zeros(out_channels), -bound, bound)) if bias else None
        )
        self.stride = stride
        self.padding = padding

    def forward(self, input: Tensor) -> Tensor:
        return _C.conv1d(input, self.weight, self.bias, self.stride, self.padding)

    def extra_repr(self) -> str:
        return f"{self.weight.shape}, stride={self.stride}, padding={self.padding}"


class Embedding(Module):
    """A table of vectors, with a row-sparse gradient. The row `padding_idx` stays zero."""

    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None
    ) -> None:
        self.weight = Parameter(_C.randn(num_embeddings, embedding_dim))
        self.padding_idx = padding_idx
        if padding_idx is not None:
            self.weight.detach()[padding_idx] = 0

    def forward(self, input: Tensor) -> Tensor:
        return _C.embedding(input, self.weight, self.padding_idx)

    def extra_repr(self) -> str:
        return ", ".join(map(str, self.weight.shape))


class LayerNorm(Module):
    """Normalises over the last axes, then scales and shifts."""

    def __init__(
        self, normalized_shape: int | Sequence[int], eps: float = 1e-5, *, bias: bool = True
    ) -> None:
        self.weight = Parameter(_C.ones(normalized_shape))
        self.bias = Parameter(_C.zeros(normalized_shape)) if bias else None
        self.eps = eps

    def forward(self, input: Tensor) -> Tensor:
        return _C.layer_norm(input, self.weight.shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.weight.shape}, eps={self.eps}"


class RMSNorm(Module):
    """Divides by the root mean square over the last axes, then scales."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
    ) -> None:
        self.normalized_shape = normalized_shape
        self.weight = Parameter(_C.ones(normalized_shape)) if elementwise_affine else None
        self.eps = eps

    def forward(self, input: Tensor) -> Tensor:
        return _C.rms_norm(input, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, eps={self.eps}"


class Dropout(Module):
    """In training mode, zeroes each element with probability `p` and scales the rest."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p

    def forward(self, input: Tensor) -> Tensor:
        return _C.dropout(input, self.p, self.training)

    def extra_repr(self) -> str:
        return f"p={self.p}"


class GELU(Module):
    """The Gaussian error linear unit: exact, or with `approximate="tanh"`."""

    def __init__(self, approximate: str = "none") -> None:
        self.approximate = approximate

    def forward(self, input: Tensor) -> Tensor:
        return _C.gelu(input, self.approximate)


class Identity(Module):
    """Returns its input."""

    def forward(self, input: Tensor) -> Tensor:
        return input


class LeakyReLU(Module):
    """The input where it is positive, and `negative_slope` times it elsewhere."""

    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = negative_slope

    def forward(self, input: Tensor) -> Tensor:
        return _C.leaky_relu(input, self.negative_slope)


class SiLU(Module):
    """The input times its sigmoid."""

    forward = staticmethod(_C.silu)


class ReLU(Module):
    """The positive part."""

    forward = staticmethod(_C.relu)


class Sigmoid(Module):
    """The logistic function."""

    forward = staticmethod(_C.sigmoid)


class Tanh(Module):
    """The hyperbolic tangent."""

    forward = staticmethod(_C.tanh)
