"""PyTorch's Transformer layer, made of ordinary modules and with its parameters' names."""

import math
from collections.abc import Callable

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.nn import functional, init
from tapegrad.nn.layers import Dropout, LayerNorm, Linear
from tapegrad.nn.module import Module, Parameter

Activation = Callable[[Tensor], Tensor]


class _SelfAttention(Module):
    def __init__(self, width: int, heads: int, dropout: float, bias: bool) -> None:
        if heads < 1 or width % heads != 0:
            raise ValueError(f"a width of {width} cannot be split into {heads} heads")
        self.num_heads, self.dropout = heads, dropout
        self.in_proj_weight = Parameter(init.xavier_uniform_(_C.zeros(3 * width, width)))
        self.in_proj_bias = Parameter(_C.zeros(3 * width)) if bias else None
        self.out_proj = Linear(width, width, bias)
        if self.out_proj.bias is not None:
            init.zeros_(self.out_proj.bias)

    def forward(self, x: Tensor, score_bias: Tensor | None, is_causal: bool) -> Tensor:
        batch, length, width = x.shape
        projected = _C.linear(x, self.in_proj_weight, self.in_proj_bias)
        qkv = projected.reshape(batch, length, 3, self.num_heads, width // self.num_heads).unbind(2)
        dropout = self.dropout if self.training else 0.0
        if score_bias is None:
            q, k, v = (part.flatten(0, 1) for part in qkv)
            context = _C.packed_attention(
                q, k, v, [length] * batch, dropout_p=dropout, is_causal=is_causal
            )
        else:
            q, k, v = (part.transpose(1, 2) for part in qkv)
            context = functional.scaled_dot_product_attention(
                q, k, v, score_bias, dropout, is_causal
            ).transpose(1, 2)
        return self.out_proj.forward(context.reshape(x.shape))


class TransformerEncoderLayer(Module):
    """Self-attention and a feed-forward block. Without a mask, attention is the fused one."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
    ) -> None:
        named: dict[str, Activation] = {"relu": functional.relu, "gelu": functional.gelu}
        if isinstance(activation, str) and activation not in named:
            raise ValueError(
                f"the activation is {activation!r}, but must be relu, gelu or a function"
            )
        self.self_attn = _SelfAttention(d_model, nhead, dropout, bias)
        self.linear1 = Linear(d_model, dim_feedforward, bias)
        self.linear2 = Linear(dim_feedforward, d_model, bias)
        self.norm1, self.norm2 = (LayerNorm(d_model, layer_norm_eps, bias=bias) for _ in range(2))
        self.dropout, self.dropout1, self.dropout2 = (Dropout(dropout) for _ in range(3))
        self.activation = named[activation] if isinstance(activation, str) else activation
        self.batch_first, self.norm_first = batch_first, norm_first

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        """`src` is [length, batch, width], or has the batch first, or has none.

        A mask is true where attention is not allowed, or has floats to add to the scores.
        `src_mask` is [length, length] or [batch * heads, length, length]; the other is [batch,
        length]. `is_causal` needs no mask.
        """
        if src.ndim not in (2, 3):
            raise ValueError(f"a Transformer layer needs two or three axes, got {src.shape}")
        is_time_first = src.ndim == 3 and not self.batch_first
        x: Tensor = src.transpose(0, 1) if is_time_first else src[None] if src.ndim == 2 else src
        bias = self._score_bias(src_mask, src_key_padding_mask, *x.shape[:2])
        if self.norm_first:
            x = x + self.dropout1(self.self_attn(self.norm1(x), bias, is_causal))
            x = x + self._feed_forward(self.norm2(x))
        else:
            x = self.norm1(x + self.dropout1(self.self_attn(x, bias, is_causal)))
            x = self.norm2(x + self._feed_forward(x))
        return x.transpose(0, 1) if is_time_first else x.reshape(src.shape)

    def _feed_forward(self, x: Tensor) -> Tensor:
        hidden = self.dropout(self.activation(self.linear1(x)))
        result: Tensor = self.dropout2(self.linear2(hidden))
        return result

    def _score_bias(
        self, pairs: Tensor | None, keys: Tensor | None, batch: int, length: int
    ) -> Tensor | None:
        """Both masks as one, which broadcasts to [batch, heads, length, length]."""
        heads = self.self_attn.num_heads
        masks = []
        if pairs is not None:
            if pairs.shape not in ((length, length), (batch * heads, length, length)):
                raise ValueError(f"a src_mask of {pairs.shape} does not fit a length of {length}")
            masks.append(pairs if pairs.ndim == 2 else pairs.reshape(batch, heads, length, length))
        if keys is not None:
            if keys.shape not in ((batch, length), (length,)):
                raise ValueError(f"src_key_padding_mask is {keys.shape}, not {batch, length}")
            masks.append(keys.reshape(-1, 1, 1, length))
        terms = [x if x.is_floating_point() else _C.where(x, -math.inf, 0.0) for x in masks]
        return sum(terms[1:], terms[0]) if terms else None
