"""What the models with a head share: how they are made and loaded."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad._messages import logger
from tapegrad.models.base import Output, Path, construct, take_loaded
from tapegrad.models.batch import Layers
from tapegrad.models.config import BertConfig
from tapegrad.models.pretrained import PretrainedEncoder


@dataclass
class ClassifierOutput(Output):
    """The logits, and their mean loss if labels were given. The others are EncoderOutput's."""

    loss: Tensor | None
    logits: Tensor
    hidden_states: Layers = None
    attentions: Layers = None


class WithHead(PretrainedEncoder):
    """An encoder, under the name that it has in Transformers (such as `bert`), and a head."""

    _kind: ClassVar[_C.HeadKind]

    def __init__(self, config: BertConfig) -> None:
        """A model with random weights, and two labels if it needs some and the config has none."""
        count = (config.num_labels or 2) if self._kind.has_labels else None
        self._model = take_loaded(self, config) or _C.EncoderModel(
            config.replace(num_labels=count).to_json_string(), self._kind
        )
        self.config = BertConfig.from_json_string(self._model.config())
        self._adopt_parameters()

    def _adopt_parameters(self) -> None:
        """Makes the parameters of the engine's model this module's own."""
        raise NotImplementedError

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: Path,
        *,
        revision: str = "main",
        config: BertConfig | None = None,
        num_labels: int | None = None,
        id2label: Mapping[int, str] | None = None,
        label2id: Mapping[str, int] | None = None,
        ignore_mismatched_sizes: bool = False,
        **config_changes: Any,
    ) -> Self:
        """Loads a folder or a hub model, in evaluation mode.

        A model without this kind of head gets a random one. A saved head is kept; if it has another
        number of labels, `ignore_mismatched_sizes` must allow replacing it.
        """
        saved = _C.ModelFolder(os.fspath(name_or_path), revision, logger.warning)
        stored = BertConfig.from_json_string(saved.config())
        config = (config or stored).replace()
        if config.id2label != stored.id2label and num_labels is None and not label2id:
            id2label = id2label or config.id2label
        saved_labels = saved.saved_labels(cls._kind)
        is_new = saved_labels is None
        labels: dict[str, Any] = {}
        if cls._kind.has_labels:
            if id2label and label2id and {y: int(i) for i, y in id2label.items()} != dict(label2id):
                raise ValueError("label2id is not the inverse of id2label")
            id2label = id2label or {i: name for name, i in (label2id or {}).items()}
            head = dict(enumerate(saved_labels or []))
            count = num_labels if num_labels is not None else len(id2label or head) or 2
            is_new = count != len(head)
            if head and is_new and not ignore_mismatched_sizes:
                raise ValueError(
                    f"{name_or_path} has a head for {len(head)} labels, not {count}; "
                    "pass ignore_mismatched_sizes=True to start a new one"
                )
            labels = {"id2label": dict(id2label or ({} if is_new else head)), "num_labels": count}
        elif num_labels is not None or id2label or label2id:
            raise TypeError(f"{cls.__name__} has no labels")
        if is_new:  # What the old head was for, and how its texts were fed to it.
            if vars(config).get("problem_type") == vars(stored).get("problem_type"):
                vars(config).pop("problem_type", None)
            vars(config).pop("tapegrad", None)
        config = config.replace(**config_changes, **labels)
        native = saved.load(config.to_json_string(), cls._kind, is_new, logger.warning)
        model = construct(cls, native, BertConfig.from_json_string(native.config()))
        model._source = os.fspath(name_or_path), revision
        return model.eval()
