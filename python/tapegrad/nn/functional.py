"""Layers and losses as functions, by PyTorch's names."""

import math

from tapegrad import _C
from tapegrad._C import (
    Tensor,
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    conv1d,
    cosine_similarity,
    cross_entropy,
    dropout,
    embedding,
    geglu,
    gelu,
    kl_div,
    l1_loss,
    layer_norm,
    leaky_relu,
    linear,
    log_softmax,
    logsigmoid,
    mse_loss,
    nll_loss,
    one_hot,
    packed_attention,
    pad,
    relu,
    rms_norm,
    rotary_embedding,
    sigmoid,
    silu,
    softmax,
    softplus,
    sum_sequences,
    tanh,
)

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "conv1d",
    "cosine_similarity",
    "cross_entropy",
    "dropout",
    "embedding",
    "geglu",
    "gelu",
    "kl_div",
    "l1_loss",
    "layer_norm",
    "leaky_relu",
    "linear",
    "log_softmax",
    "logsigmoid",
    "mse_loss",
    "nll_loss",
    "normalize",
    "one_hot",
    "packed_attention",
    "pad",
    "relu",
    "rms_norm",
    "rotary_embedding",
    "scaled_dot_product_attention",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "sum_sequences",
    "tanh",
]


def normalize(input: Tensor, *, dim: int = 1, eps: float = 1e-12) -> Tensor:
    """Scales each line along `dim` to an L2 norm of 1."""
    return input / input.norm(dim=dim, keepdim=True).clamp(min=eps)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Tensor:
    """PyTorch's attention on [..., length, size]. A bool mask is true where a key may be seen.

    It stores every score. For long or ragged sequences, packed_attention is faster and does not.
    """
    scores = query @ key.transpose(-1, -2) * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        scores = _C.where(_C.ones(scores.shape[-2:], dtype=_C.DType.bool).tril(), scores, -math.inf)
    if attn_mask is not None and attn_mask.is_floating_point():
        scores = scores + attn_mask
    elif attn_mask is not None:
        scores = _C.where(attn_mask, scores, -math.inf)
    return dropout(scores.softmax(-1), dropout_p) @ value
