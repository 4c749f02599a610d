"""Transformers' padded inputs without their padding, and the way back."""

from typing import Any, TypedDict

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.creation import as_tensor
from tapegrad.models.base import Ids
from tapegrad.models.config import BertConfig
from tapegrad.nn.native import unpack

Layers = tuple[Tensor, ...] | None


class EncoderKeywords(TypedDict, total=False):
    """What every model's forward takes beside the ids, the mask and the token types."""

    position_ids: Ids | None
    inputs_embeds: Tensor | None
    output_hidden_states: bool | None
    output_attentions: bool | None


def wanted_outputs(config: BertConfig, keywords: EncoderKeywords) -> tuple[bool, bool]:
    """Whether the hidden states, and the attentions. The config decides where the call does not."""
    given = {name: x for name, x in keywords.items() if x is not None}
    settings = vars(config) | given
    return bool(settings.get("output_hidden_states")), bool(settings.get("output_attentions"))


def pack(
    *arrays: Ids | None,
    position_ids: Ids | None = None,
    inputs_embeds: Tensor | None = None,
    outputs: tuple[bool, bool] = (False, False),
) -> _C.TokenBatch:
    """Drops the padding from input_ids, attention_mask and token_type_ids."""
    ids, mask, types, positions, embeds = (
        None if x is None else as_tensor(x) for x in (*arrays, position_ids, inputs_embeds)
    )
    return _C.TokenBatch(ids, mask, types, positions, embeds, *outputs)


class Batch:
    """The inputs of one call of a model."""

    def __init__(self, config: BertConfig, *arrays: Ids | None, keywords: EncoderKeywords) -> None:
        if unknown := keywords.keys() - EncoderKeywords.__annotations__.keys():
            raise TypeError(f"forward() got an unexpected keyword argument {min(unknown)!r}")
        self.tokens = pack(
            *arrays,
            position_ids=keywords.get("position_ids"),
            inputs_embeds=keywords.get("inputs_embeds"),
            outputs=wanted_outputs(config, keywords),
        )
        self.count, self.length = len(self.tokens.starts), self.tokens.length
        self.places = self.tokens.places().numpy()  # In the flattened, padded arrays.

    def packed(self, labels: Ids) -> npt.NDArray[Any]:
        array = as_tensor(labels).numpy()
        if array.shape != (self.count, self.length):
            raise ValueError(f"labels are {array.shape}, but input_ids {self.count, self.length}")
        return np.asarray(np.take(array, self.places))

    def padded(self, rows: Tensor, fill: float = 0) -> Tensor:
        return unpack(rows, self.places, self.count, self.length, fill)

    def layers(self) -> tuple[Layers, Layers]:
        """After the forward pass: the hidden states and the attentions, if they were wanted."""
        hidden_states, attentions = self.tokens.trace()
        return tuple(hidden_states) or None, tuple(attentions) or None


def first_tokens(states: Tensor, attention_mask: Ids | None) -> Tensor:
    """The state of each row's first real token."""
    if attention_mask is None:
        return states[:, 0]
    return states[_C.tensor(np.arange(len(states))), as_tensor(attention_mask).argmax(1)]


def mean_of_tokens(states: Tensor, attention_mask: Ids | None) -> Tensor:
    """The mean of each row's real tokens. Padding has states of zero."""
    if attention_mask is None:
        return states.mean(1)
    return states.sum(1) / as_tensor(attention_mask).sum(1, keepdim=True).clamp(min=1)
