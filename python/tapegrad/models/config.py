"""A model's config.json."""

import json
from typing import Any, Self

from tapegrad import _C


class BertConfig:
    """The keys of Transformers' config.json as attributes, with its defaults.

    `model_type` chooses the family, whose own names then hold, such as DistilBERT's `dim`.
    """

    model_type: str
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
        vars(self).update(json.loads(_C.complete_config(json.dumps(keys))))
        vars(self).pop("label2id", None)
        self.id2label = {int(i): name for i, name in vars(self).get("id2label", {}).items()}
        if num_labels is not None and num_labels != self.num_labels:
            if self.id2label:
                raise ValueError(f"num_labels is {num_labels}, but id2label has {self.num_labels}")
            self.id2label = {i: f"LABEL_{i}" for i in range(num_labels)}

    @classmethod
    def from_json_string(cls, text: str) -> Self:
        """The config that the text of a config.json describes."""
        return cls(**json.loads(text))

    def to_json_string(self) -> str:
        """The text of a config.json."""
        return json.dumps(vars(self), indent=2)

    def replace(self, **changes: Any) -> Self:
        """A copy with some keys changed. A key that this config lacks is an error."""
        if unknown := changes.keys() - vars(self).keys() - {"num_labels", "problem_type"}:
            raise TypeError(f"the config has no {', '.join(sorted(unknown))}")
        return type(self)(**{**vars(self), **changes})

    @property
    def num_labels(self) -> int:
        """The number of classes."""
        return len(self.id2label)

    @property
    def label2id(self) -> dict[str, int]:
        """The inverse of id2label."""
        return {name: i for i, name in self.id2label.items()}

    def __repr__(self) -> str:
        return f"BertConfig {self.to_json_string()}"
