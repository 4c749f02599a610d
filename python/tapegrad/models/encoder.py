"""An encoder without a head."""

import os
from dataclasses import dataclass
from typing import Any, Self, Unpack

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad._messages import logger
from tapegrad.models.base import Ids, Output, Path, construct, take_loaded
from tapegrad.models.batch import Batch, EncoderKeywords, Layers, first_tokens, pack
from tapegrad.models.config import BertConfig
from tapegrad.models.pretrained import PretrainedEncoder
from tapegrad.nn.native import NativeModule


@dataclass
class EncoderOutput(Output):
    """The states, [batch, length, hidden] with zeros at padding, and the pooled first token.

    `hidden_states` has each layer's input and then the last states. `attentions` has each layer's
    probabilities before dropout, [batch, heads, length, length].
    """

    last_hidden_state: Tensor
    pooler_output: Tensor | None
    hidden_states: Layers = None
    attentions: Layers = None


class BertModel(PretrainedEncoder, NativeModule):
    """Any encoder. Its inputs are Transformers' padded arrays; it drops the padding itself."""

    _module: _C.Encoder

    def __init__(self, config: BertConfig) -> None:
        """A model with random weights."""
        self._model = take_loaded(self, config) or _C.EncoderModel(
            config.to_json_string(), _C.HeadKind.NONE
        )
        super().__init__(self._model.encoder())
        self.config = BertConfig.from_json_string(self._model.config())

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: Path,
        *,
        revision: str = "main",
        config: BertConfig | None = None,
        **config_changes: Any,
    ) -> Self:
        """The encoder of a folder or a hub model, in evaluation mode. Any head is ignored."""
        saved = _C.ModelFolder(os.fspath(name_or_path), revision, logger.warning)
        config = (config or BertConfig.from_json_string(saved.config())).replace(**config_changes)
        native = saved.load(config.to_json_string(), _C.HeadKind.NONE, False, logger.warning)
        model = construct(cls, native, BertConfig.from_json_string(native.config()))
        model._source = os.fspath(name_or_path), revision
        return model.eval()

    def forward(
        self,
        input_ids: Ids | None = None,
        attention_mask: Ids | None = None,
        token_type_ids: Ids | None = None,
        **keywords: Unpack[EncoderKeywords],
    ) -> EncoderOutput:
        """The last layer's states. `pooler_output` is None if the saved model had no pooler."""
        batch = Batch(self.config, input_ids, attention_mask, token_type_ids, keywords=keywords)
        rows = self._module.states(batch.tokens)
        hidden_states, attentions = batch.layers()
        states = hidden_states[-1] if hidden_states else batch.padded(rows)
        pooled = None
        if self._module.has_pooler():
            pooled = self._module.pool(first_tokens(states, attention_mask))
        return EncoderOutput(states, pooled, hidden_states, attentions)

    def first_token_states(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> Tensor:
        """`last_hidden_state[:, 0]` alone, which spares most of the last layer's work."""
        batch = pack(input_ids, attention_mask, token_type_ids)
        return self._call_under_own_path(lambda: self._module.first_token_states(batch))

    def mean_states(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> Tensor:
        """The mean of `last_hidden_state` over each row's real tokens: [batch, hidden]."""
        batch = pack(input_ids, attention_mask, token_type_ids)
        return self._call_under_own_path(lambda: self._module.mean_states(batch))

    def pooled(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> Tensor:
        """`pooler_output` alone, at the same saving."""
        batch = pack(input_ids, attention_mask, token_type_ids)
        return self._call_under_own_path(
            lambda: self._module.pool(self._module.first_token_states(batch))
        )
