"""A model's config.json."""

import json
import os
from typing import Any, ClassVar, Self

from tapegrad import _C
from tapegrad._messages import logger

# Older config.json files list these switches of Transformers' Python classes.
_FIXED = {
    "return_dict": True,
    "torchscript": False,
    "gradient_checkpointing": False,
}

_OUTPUTS = ("output_hidden_states", "output_attentions")

# A change to one of ModernBERT's older keys must not be overruled by the newer key's saved value.
_NEWER_SPELLINGS = {
    "global_attn_every_n_layers": "layer_types",
    "global_rope_theta": "rope_parameters",
    "local_rope_theta": "rope_parameters",
}


class Config:
    """The keys of Transformers' config.json as attributes, with its defaults."""

    _optional_keys: ClassVar[frozenset[str]] = frozenset()
    _fixed: ClassVar[dict[str, bool]] = _FIXED | dict.fromkeys(_OUTPUTS, False)
    model_type: str

    def __init__(self, **keys: Any) -> None:
        vars(self).update(keys)

    @classmethod
    def from_json_string(cls, text: str) -> Self:
        """The config that the text of a config.json describes."""
        return cls(**json.loads(text))

    def to_json_string(self) -> str:
        """The text of a config.json."""
        return json.dumps(vars(self), indent=2)

    def replace(self, **changes: Any) -> Self:
        """A copy with some keys changed. A key that this config lacks is an error."""
        if unknown := changes.keys() - vars(self).keys() - self._optional_keys:
            raise TypeError(f"the config has no {', '.join(sorted(unknown))}")
        for name, only in self._fixed.items():
            if changes.get(name, only) != only:
                raise ValueError(f"{name}={changes[name]!r} is not supported")
        dropped = {newer: None for older, newer in _NEWER_SPELLINGS.items() if older in changes}
        return type(self)(**{**vars(self), **dropped, **changes})

    def __repr__(self) -> str:
        return f"{type(self).__name__} {self.to_json_string()}"


class BertConfig(Config):
    """Any encoder's config. Its keys are those of its `model_type`, such as DistilBERT's `dim`."""

    _optional_keys = frozenset({"num_labels", "problem_type", *_OUTPUTS})
    _fixed = _FIXED
    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    hidden_dropout_prob: float
    attention_probs_dropout_prob: float
    classifier_dropout: float | None
    id2label: dict[int, str]

    def __init__(self, *, num_labels: int | None = None, **keys: Any) -> None:
        super().__init__(**json.loads(_C.complete_config(json.dumps(keys))))
        vars(self).pop("label2id", None)
        self.id2label = {int(i): name for i, name in vars(self).get("id2label", {}).items()}
        if num_labels is not None and num_labels != self.num_labels:
            if self.id2label:
                raise ValueError(f"num_labels is {num_labels}, but id2label has {self.num_labels}")
            self.id2label = {i: f"LABEL_{i}" for i in range(num_labels)}

    @property
    def num_labels(self) -> int:
        """The number of classes."""
        return len(self.id2label)

    @property
    def label2id(self) -> dict[str, int]:
        """The inverse of id2label."""
        return {name: i for i, name in self.id2label.items()}


class WhisperConfig(Config):
    """Whisper's sizes, dropout and special tokens."""

    vocab_size: int
    num_mel_bins: int
    d_model: int
    encoder_layers: int
    decoder_layers: int
    max_source_positions: int
    max_target_positions: int
    pad_token_id: int
    decoder_start_token_id: int

    def __init__(self, **keys: Any) -> None:
        given = json.dumps({"model_type": "whisper", **keys})
        super().__init__(**json.loads(_C.complete_whisper_config(given)))


class AutoConfig:
    """Loads a config without its model."""

    @staticmethod
    def from_pretrained(
        name_or_path: str | os.PathLike[str], *, revision: str = "main", **changes: Any
    ) -> Any:
        """That of a folder or a hub model: a WhisperConfig, or for any encoder a BertConfig."""
        file = _C.find_config(os.fspath(name_or_path), revision, logger.warning)
        keys = json.loads(file.read_bytes())
        config = (WhisperConfig if keys.get("model_type") == "whisper" else BertConfig)(**keys)
        if names := changes.pop("label2id", None):  # It follows from id2label.
            changes.setdefault("id2label", {i: name for name, i in names.items()})
        if changes.get("num_labels", len(keys.get("id2label", ()))) != len(
            keys.get("id2label", ())
        ):
            changes.setdefault("id2label", {})
        return config.replace(**changes)
