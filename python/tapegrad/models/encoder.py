"""An encoder without a head."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad._messages import logger
from tapegrad.creation import as_tensor
from tapegrad.models.base import Ids, Output, Path, construct, take_loaded
from tapegrad.models.config import BertConfig
from tapegrad.nn.native import NativeModule, unpack


@dataclass
class EncoderOutput(Output):
    """The states, [batch, length, hidden] with zeros at padding, and the pooled first token."""

    last_hidden_state: Tensor
    pooler_output: Tensor | None


class BertModel(NativeModule):
    """Any encoder. Its inputs are Transformers' padded arrays; it drops the padding itself."""

    def __init__(self, config: BertConfig) -> None:
        """A model with random weights."""
        self._model: _C.EncoderModel = take_loaded(self, config) or _C.EncoderModel(
            config.to_json_string(), _C.HeadKind.NONE
        )
        self._encoder = self._model.encoder()
        super().__init__(self._encoder)
        self.config = BertConfig.from_json_string(self._model.config())

    @classmethod
    def from_pretrained(
        cls, name_or_path: Path, *, revision: str = "main", **config_changes: Any
    ) -> Self:
        """The encoder of a folder or a hub model, in evaluation mode. Any head is ignored."""
        saved = _C.ModelFolder(os.fspath(name_or_path), revision, logger.warning)
        config = BertConfig.from_json_string(saved.config()).replace(**config_changes)
        native = saved.load(config.to_json_string(), _C.HeadKind.NONE, False, logger.warning)
        return construct(cls, native, BertConfig.from_json_string(native.config())).eval()

    def save_pretrained(self, folder: Path) -> None:
        """Writes a folder that Transformers loads, with the companion files that it came with."""
        self._model.save(self.state_dict(), self.config.to_json_string(), folder)

    def gradient_checkpointing_enable(self) -> None:
        """Computes each layer again in backward: less memory, more time, and the same bits."""
        self._encoder.set_gradient_checkpointing(True)

    def gradient_checkpointing_disable(self) -> None:
        """Keeps every activation again, which is the default."""
        self._encoder.set_gradient_checkpointing(False)

    def forward(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> EncoderOutput:
        """The last layer's states. `pooler_output` is None if the saved model had no pooler."""
        batch = Batch(input_ids, attention_mask, token_type_ids)
        states = self._encoder.states(batch.tokens)
        pooled = (
            self._encoder.pool(states[batch.tokens.starts]) if self._encoder.has_pooler() else None
        )
        return EncoderOutput(batch.padded(states), pooled)

    def first_token_states(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> Tensor:
        """`last_hidden_state[:, 0]` alone, which spares most of the last layer's work."""
        batch = pack(input_ids, attention_mask, token_type_ids)
        return self._call_under_own_path(lambda: self._encoder.first_token_states(batch))

    def mean_states(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> Tensor:
        """The mean of `last_hidden_state` over each row's real tokens: [batch, hidden]."""
        batch = pack(input_ids, attention_mask, token_type_ids)
        return self._call_under_own_path(lambda: self._encoder.mean_states(batch))

    def pooled(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> Tensor:
        """`pooler_output` alone, at the same saving."""
        batch = pack(input_ids, attention_mask, token_type_ids)
        return self._call_under_own_path(
            lambda: self._encoder.pool(self._encoder.first_token_states(batch))
        )


def pack(input_ids: Ids, *optional: Ids | None) -> _C.TokenBatch:
    """Drops the padding from input_ids, attention_mask and token_type_ids."""
    mask, types = (None if x is None else as_tensor(x) for x in optional)
    return _C.TokenBatch(as_tensor(input_ids), mask, types)


class Batch:
    """Padded inputs without their padding, and the way back."""

    def __init__(self, input_ids: Ids, *optional: Ids | None) -> None:
        ids = as_tensor(input_ids)
        self.tokens = pack(ids, *optional)
        self.count, self.length = ids.shape
        positions, starts = self.tokens.positions.numpy(), self.tokens.starts.numpy()
        rows = np.repeat(np.arange(self.count), np.diff(starts, append=len(positions)))
        self.places = rows * self.length + positions  # In the flattened, padded arrays.

    def packed(self, labels: Ids) -> npt.NDArray[Any]:
        array = as_tensor(labels).numpy()
        if array.shape != (self.count, self.length):
            raise ValueError(f"labels are {array.shape}, but input_ids {self.count, self.length}")
        return np.asarray(np.take(array, self.places))

    def padded(self, rows: Tensor, fill: float = 0) -> Tensor:
        return unpack(rows, self.places, self.count, self.length, fill)
