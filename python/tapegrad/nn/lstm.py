"""Long short-term memory."""

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.nn.native import NativeModule

_SETTINGS = "input_size hidden_size num_layers bias batch_first dropout bidirectional".split()


class LSTM(NativeModule):
    """A stack of fused LSTM layers, with PyTorch's arguments, gate order and parameter names."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
    ) -> None:
        if proj_size != 0:
            raise ValueError(f"LSTM: proj_size is {proj_size}, but projections are not supported")
        self._lstm = _C.LSTM(
            input_size, hidden_size, num_layers, bias, batch_first, dropout, bidirectional
        )
        super().__init__(self._lstm)
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = dropout
        self.bidirectional = bidirectional

    def __setattr__(self, name: str, value: object) -> None:
        if name in _SETTINGS and name in vars(self):
            raise TypeError(f"{name} is fixed when an LSTM is made")
        super().__setattr__(name, value)

    def forward(
        self,
        input: Tensor,
        hx: tuple[Tensor, Tensor] | None = None,
        *,
        lengths: Tensor | npt.ArrayLike | None = None,
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Returns `output, (h_n, c_n)`, from the state `hx = (h_0, c_0)` or else from zeros.

        `input` is [time, batch, input_size], unless `batch_first`. States are [layers * directions,
        batch, hidden_size]. All may lack the batch axis. With `lengths`, in any order, each
        sequence ends at its own: padding is never computed on, and its output is zero.
        """
        if hx is not None and (isinstance(hx, Tensor) or len(hx) != 2):
            raise TypeError("LSTM: hx must be a pair of tensors, (h_0, c_0)")
        return self._lstm.forward(input, hx, None if lengths is None else _as_list(lengths))

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in _SETTINGS)


def _as_list(lengths: Tensor | npt.ArrayLike) -> list[int]:
    array = np.asarray(lengths)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise ValueError(
            f"LSTM: lengths must be one integer for each sequence, "
            f"got {array.dtype} of shape {array.shape}"
        )
    return [int(length) for length in array]
