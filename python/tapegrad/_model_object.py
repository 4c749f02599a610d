"""Fine-tuning a model object: the engine trains a saved copy, whose weights then come back."""

import contextlib
import tempfile
from collections.abc import Iterator, MutableMapping
from typing import Any

from tapegrad import models
from tapegrad._frames import Path
from tapegrad.models.pretrained import PretrainedEncoder
from tapegrad.tokenizer import Tokenizer

_TASKS: dict[type[PretrainedEncoder], tuple[str, ...]] = {
    models.BertForSequenceClassification: (
        "classification",
        "multi_label",
        "regression",
        "reranking",
    ),
    models.BertForTokenClassification: ("token_classification",),
    models.BertForQuestionAnswering: ("question_answering",),
    models.BertForMaskedLM: ("masked_lm",),
}


def _kind_of(model: PretrainedEncoder) -> Any:
    return next(kind for kind in (*_TASKS, models.BertModel) if isinstance(model, kind))


def check_model(model: PretrainedEncoder, options: MutableMapping[str, Any]) -> None:
    """Refuses what the engine's loop would not follow, and passes on what it can."""
    if not isinstance(model, PretrainedEncoder):
        raise TypeError(
            f"finetune takes an encoder of tapegrad.models, not a {type(model).__name__}"
        )
    kind = _kind_of(model)
    if type(model).forward is not kind.forward or any(x._hooks for x in model.modules()):
        raise TypeError("finetune cannot run a forward or a hook in Python; write a loop instead")
    if kind in _TASKS and options.get("task") not in (None, *_TASKS[kind]):
        raise ValueError(f"a {kind.__name__} has no head for the task {options['task']}")
    for name in ("ignore_mismatched_sizes", "model_revision"):
        if options.get(name):
            raise ValueError(f"{name} is for a model's name; pass its like to from_pretrained")
    if model._model.encoder().gradient_checkpointing():
        options.setdefault("gradient_checkpointing", True)
    if model.device != "cpu":
        options.setdefault("device", model.device)


def frozen_parameters(model: PretrainedEncoder) -> set[str]:
    """By the names that they have in a model with a head."""
    prefix = f"{model._model.encoder_name()}." if _kind_of(model) is models.BertModel else ""
    return {prefix + name for name, x in model.named_parameters() if not x.requires_grad}


@contextlib.contextmanager
def saved_copy(model: PretrainedEncoder, tokenizer: Tokenizer | None) -> Iterator[str]:
    """A temporary folder. By default, the tokenizer is from where the model was loaded."""
    if tokenizer is None:
        if model._source is None:
            raise ValueError("a model that was made from a config needs a tokenizer")
        tokenizer = Tokenizer.from_pretrained(model._source[0], revision=model._source[1])
    with tempfile.TemporaryDirectory(prefix="tapegrad-") as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        yield folder


def take_trained_weights(model: PretrainedEncoder, folder: Path) -> None:
    """An encoder alone gets its own layers back; the trained head is only in the folder."""
    trained = _kind_of(model).from_pretrained(folder)
    model.load_state_dict(trained.state_dict(), strict=_kind_of(model) in _TASKS)
    if _kind_of(model) in _TASKS:
        vars(model.config).update(vars(trained.config))
    model.eval()
