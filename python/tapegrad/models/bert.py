"""BERT, and BERT with a classification head."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad._messages import logger
from tapegrad.creation import as_tensor
from tapegrad.models.config import BertConfig
from tapegrad.nn import Dropout, Linear, Module
from tapegrad.nn.native import NativeModule, as_parameter, unpack

Model = TypeVar("Model", bound=Module)
Ids = Tensor | npt.ArrayLike
Path = str | os.PathLike[str]


class _Output:
    def __getitem__(self, key: int | str) -> Tensor:
        """A field by name, or by position among those that are not None."""
        fields: dict[str, Tensor] = {name: x for name, x in vars(self).items() if x is not None}
        return fields[key] if isinstance(key, str) else list(fields.values())[key]


@dataclass
class EncoderOutput(_Output):
    """The states, [batch, length, hidden] with zeros at padding, and the pooled first token."""

    last_hidden_state: Tensor
    pooler_output: Tensor | None


@dataclass
class ClassifierOutput(_Output):
    """The logits, [batch, labels], and their mean cross-entropy if labels were given."""

    loss: Tensor | None
    logits: Tensor


class _Loaded(BertConfig):
    """Carries a loaded model to our constructor, through that of a user's subclass."""

    __slots__ = ("native",)
    native: Any


def _construct(kind: Callable[[BertConfig], Model], native: object, config_json: str) -> Model:
    config = _Loaded.from_json_string(config_json)
    config.native = native
    model = kind(config)
    if hasattr(config, "native"):
        raise TypeError("__init__ must hand its config to super().__init__, or no weight is loaded")
    return model


def _take_loaded(config: BertConfig) -> Any:
    native = getattr(config, "native", None)
    if native is not None:
        delattr(config, "native")
    return native


class BertModel(NativeModule):
    """The encoder. Its inputs are Transformers' padded arrays; it drops the padding itself."""

    def __init__(self, config: BertConfig) -> None:
        """A model with random weights."""
        self._bert: _C.BertModel = _take_loaded(config) or _C.BertModel.from_config(
            config.to_json_string()
        )
        super().__init__(self._bert)
        self.config = BertConfig.from_json_string(self._bert.config())

    @classmethod
    def from_pretrained(cls, name_or_path: Path, **config_changes: Any) -> Self:
        """The encoder of a folder or a hub model, in evaluation mode. Any head is ignored."""
        saved = _C.Pretrained(os.fspath(name_or_path), logger.warning)
        config = BertConfig.from_json_string(saved.config()).replace(**config_changes)
        native = saved.encoder(config.to_json_string(), logger.warning)
        return _construct(cls, native, native.config()).eval()

    def save_pretrained(self, folder: Path) -> None:
        """Writes config.json and model.safetensors, which Transformers can load."""
        _C.save_model(self.state_dict(), self.config.to_json_string(), folder)

    def gradient_checkpointing_enable(self) -> None:
        """Computes each layer again in backward: less memory, more time, and the same bits."""
        self._bert.set_gradient_checkpointing(True)

    def gradient_checkpointing_disable(self) -> None:
        """Keeps every activation again, which is the default."""
        self._bert.set_gradient_checkpointing(False)

    def forward(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> EncoderOutput:
        """The last layer's states. `pooler_output` is None if the saved model had no pooler."""
        ids = as_tensor(input_ids)
        batch = _pack(ids, attention_mask, token_type_ids)
        states = self._bert.states(batch)
        count, length = ids.shape
        starts = batch.starts.numpy()
        rows = np.repeat(np.arange(count), np.diff(starts, append=len(states)))
        return EncoderOutput(
            last_hidden_state=unpack(
                states, rows * length + batch.positions.numpy(), count, length
            ),
            pooler_output=self._bert.pool(states[starts]) if self._bert.has_pooler() else None,
        )

    def pooled(
        self, input_ids: Ids, attention_mask: Ids | None = None, token_type_ids: Ids | None = None
    ) -> Tensor:
        """`pooler_output` alone, which spares most of the last layer's work."""
        batch = _pack(input_ids, attention_mask, token_type_ids)
        return self._call_under_own_path(
            lambda: self._bert.pool(self._bert.first_token_states(batch))
        )


class BertForSequenceClassification(Module):
    """The encoder `bert`, and a linear `classifier` on its pooled first token."""

    def __init__(self, config: BertConfig) -> None:
        """A model with random weights, and two labels unless the config names its own."""
        native = _take_loaded(config) or _C.new_classifier(
            config.replace(num_labels=config.num_labels or 2).to_json_string()
        )
        self.bert = _construct(BertModel, native.bert(), native.bert().config())
        self.config = BertConfig.from_json_string(self.bert.config.to_json_string())
        self.bert.config = self.bert.config.replace(architectures=["BertModel"])

        rate = self.config.classifier_dropout
        self.dropout = Dropout(self.config.hidden_dropout_prob if rate is None else rate)
        weights = dict(native.named_parameters())
        self.classifier = Linear.__new__(Linear)  # Takes the engine's weights, and draws none.
        self.classifier.weight = as_parameter(weights["classifier.weight"])
        self.classifier.bias = as_parameter(weights["classifier.bias"])

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: Path,
        *,
        num_labels: int | None = None,
        id2label: Mapping[int, str] | None = None,
        label2id: Mapping[str, int] | None = None,
        ignore_mismatched_sizes: bool = False,
        **config_changes: Any,
    ) -> Self:
        """Loads a folder or a hub model, in evaluation mode.

        A model without a head gets a random one. A saved head is kept; if it has another number of
        labels, `ignore_mismatched_sizes` must allow replacing it.
        """
        saved = _C.Pretrained(os.fspath(name_or_path), logger.warning)
        id2label = id2label or {i: name for name, i in (label2id or {}).items()}
        head = dict(enumerate(saved.labels()))
        count = num_labels if num_labels is not None else len(id2label or head) or 2
        if head and count != len(head) and not ignore_mismatched_sizes:
            raise ValueError(
                f"{name_or_path} has a head for {len(head)} labels, not {count}; "
                "pass ignore_mismatched_sizes=True to start a new one"
            )
        names = id2label or (head if count == len(head) else {})
        config = BertConfig.from_json_string(saved.config())
        config = config.replace(**config_changes, id2label=dict(names), num_labels=count)
        if count != len(head):
            vars(config).pop("tapegrad", None)  # How the old head's texts were fed to it.
        native = saved.classifier(config.to_json_string(), count != len(head), logger.warning)
        return _construct(cls, native, native.bert().config()).eval()

    def save_pretrained(self, folder: Path) -> None:
        """Writes config.json and model.safetensors, which Transformers can load."""
        weights = self.state_dict()
        head = {name: x.shape[0] for name, x in weights.items() if not name.startswith("bert.")}
        if head != dict.fromkeys(["classifier.weight", "classifier.bias"], self.config.num_labels):
            raise ValueError(
                f"the head is no longer one linear layer for the config's {self.config.num_labels} "
                "labels, so the folder would not load; use save_checkpoint"
            )
        _C.save_model(weights, self.config.to_json_string(), folder)

    def gradient_checkpointing_enable(self) -> None:
        """That of the encoder."""
        self.bert.gradient_checkpointing_enable()

    def gradient_checkpointing_disable(self) -> None:
        """That of the encoder."""
        self.bert.gradient_checkpointing_disable()

    def forward(
        self,
        input_ids: Ids,
        attention_mask: Ids | None = None,
        token_type_ids: Ids | None = None,
        labels: Ids | None = None,
    ) -> ClassifierOutput:
        """The logits, and the loss if there are `labels`: a class index for each row."""
        logits = self.classifier(
            self.dropout(self.bert.pooled(input_ids, attention_mask, token_type_ids))
        )
        loss = None if labels is None else _C.cross_entropy(logits, as_tensor(labels))
        return ClassifierOutput(loss, logits)


def _pack(input_ids: Ids, *optional: Ids | None) -> _C.TokenBatch:
    mask, types = (None if x is None else as_tensor(x) for x in optional)
    return _C.TokenBatch(as_tensor(input_ids), mask, types)
