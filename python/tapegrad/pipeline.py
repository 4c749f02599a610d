"""Predictions and embeddings."""

import json
import os
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Target
from tapegrad._examples import (
    Path,
    Texts,
    labelled,
    require_a_file_for_columns,
    set_options,
    unlabelled,
)
from tapegrad._keywords import ColumnKeywords, TaskKeywords
from tapegrad._messages import logger, warn
from tapegrad._precision import MachineKeywords, pop_machine


class ModelOptions(MachineKeywords, total=False):
    """How to load and run a model. Inputs have up to `max_seq_length` tokens: by default, as they
    had in fine-tuning. Batches are filled by tokens, and have at most `batch_size` rows."""

    revision: str
    max_seq_length: int | None
    batch_size: int | None


class PipelineOptions(ModelOptions, TaskKeywords):
    """The keywords of a Pipeline."""


def _native_options(options: ModelOptions, group: _C.Group) -> _C.PipelineOptions:
    sizes = options.pop("max_seq_length", None), options.pop("batch_size", None)
    return _C.PipelineOptions(*sizes, *pop_machine(options), options.pop("revision", "main"), group)


class Pipeline:
    """A model that has a head, with its tokenizer, from a folder or the hub. Threads may share one.

    If it is `distributed`, all ranks make the same calls, compute a part each, and get the whole.
    """

    def __init__(
        self, name_or_path: Path, *, distributed: bool = False, **options: Unpack[PipelineOptions]
    ) -> None:
        self._name = os.fspath(name_or_path)
        native = _native_options(options, _C.Group.world() if distributed else _C.Group())
        set_options(options, native.task_options)
        self._native = _C.Pipeline(self._name, native, logger.warning, warn)
        self._schema = self._native.schema()

    @property
    def task(self) -> str:
        """What the model's head is for, such as "classification"."""
        return self._native.task()

    def __call__(self, texts: str | Texts) -> list[dict[str, Any]]:
        """What `bert_finetune predict` prints for each text, pair or (question, context).

        A tuple of two texts is one pair for a model that takes pairs.
        """
        is_two = isinstance(texts, tuple) and [isinstance(x, str) for x in texts] == [True, True]
        items: Any = [texts] if is_two and self._takes_pairs() else texts
        lines = self._native.predict(unlabelled(self._schema.target, items))
        return [json.loads(line) for line in lines]

    def _takes_pairs(self) -> bool:
        if trained := self._native.text_columns():
            return len(trained) == 2
        if self._schema.target in (Target.CLASS, Target.CLASSES):
            raise ValueError("a tuple may be a pair or two texts; pass [(a, b)] or [a, b]")
        return self._schema.target in (Target.ANSWERS, Target.SCORE)

    def evaluate(
        self,
        file: Path | None = None,
        *,
        texts: Texts | None = None,
        labels: Iterable[object] | None = None,
        **column_options: Unpack[ColumnKeywords],
    ) -> dict[str, Any]:
        """What `bert_finetune evaluate` prints. The data is given as it is to `finetune`."""
        require_a_file_for_columns(column_options, file)
        columns = _C.ColumnOptions()
        set_options(column_options, columns)
        trained = self._native.text_columns()
        examples = labelled(self._schema, "texts", file, texts, labels, columns, trained)
        if examples is None:
            raise ValueError("evaluate needs a file, or texts and labels")
        return dict(json.loads(self._native.evaluate(examples)))

    def __repr__(self) -> str:
        return f"Pipeline({self._name!r})"


class Embedder:
    """Turns texts into vectors, as `bert_finetune embed` does."""

    def __init__(self, name_or_path: Path, **options: Unpack[ModelOptions]) -> None:
        self._name = os.fspath(name_or_path)
        native = _native_options(options, _C.Group())
        set_options(options)
        self._native = _C.Embedder(self._name, native, logger.warning, warn)

    def __call__(self, texts: str | Iterable[str]) -> npt.NDArray[np.float32]:
        """A row for each text."""
        return np.asarray(self._native.embed(unlabelled(Target.NONE, texts)).numpy())

    def __repr__(self) -> str:
        return f"Embedder({self._name!r})"
