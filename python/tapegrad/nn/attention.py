"""Multi-head attention on padded batches."""

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.nn.native import NativeModule, unpack


class MultiheadAttention(NativeModule):
    """Fused attention with its projections `q_proj`, `k_proj`, `v_proj` and `out_proj`."""

    def __init__(
        self, embed_dim: int, num_heads: int, dropout: float = 0.0, *, causal: bool = False
    ) -> None:
        self._attention = _C.MultiheadAttention(embed_dim, num_heads, dropout, causal)
        super().__init__(self._attention)

    def forward(
        self,
        x: Tensor,
        *,
        context: Tensor | None = None,
        attention_mask: Tensor | npt.ArrayLike | None = None,
    ) -> Tensor:
        """Lets `x`, of [batch, length, width], attend to `context`, or else to itself.

        `attention_mask` is 1 for the real tokens of whichever that is. In self-attention, padding
        gives zeros.
        """
        sources, places, lengths = _pack(x if context is None else context, attention_mask)
        targets, places, target_lengths = (
            (sources, places, lengths) if context is None else _pack(x, None)
        )
        return unpack(
            self._attention.forward(targets, target_lengths, sources, lengths), places, *x.shape[:2]
        )


def _pack(
    x: Tensor, mask: Tensor | npt.ArrayLike | None
) -> tuple[Tensor, npt.NDArray[np.int64], list[int]]:
    """The real tokens' rows, their flat places in the batch, and how many each sequence has."""
    if mask is not None and not np.isin(np.asarray(mask), (0, 1)).all():
        raise ValueError("attention_mask must hold 1 for real tokens and 0 for padding")
    real = np.ones(x.shape[:2], bool) if mask is None else np.asarray(mask) != 0
    if x.ndim != 3 or real.shape != x.shape[:2]:
        raise ValueError(
            f"attention needs [batch, length, width] and a mask to match, "
            f"got {x.shape} and {real.shape}"
        )
    return x.flatten(0, 1) if mask is None else x[real], np.flatnonzero(real), real.sum(1).tolist()
