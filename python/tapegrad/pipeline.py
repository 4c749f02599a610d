"""Predictions and embeddings."""

import json
import os
import pathlib
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Unpack

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Target
from tapegrad._examples import Texts, labelled, unlabelled
from tapegrad._frames import Path, Table, open_table
from tapegrad._keywords import ColumnKeywords, EmbeddingKeywords, TaskKeywords
from tapegrad._messages import logger, warn
from tapegrad._options import require_a_file_for_columns, set_options
from tapegrad._precision import MachineKeywords, pop_machine
from tapegrad.tokenizer import as_texts

Label = str | int | float | bool


class ModelOptions(MachineKeywords, total=False):
    """How to load and run a model. Inputs have up to `max_seq_length` tokens: by default, as they
    had in fine-tuning. Batches are filled by tokens, and have at most `batch_size` rows."""

    revision: str
    cache_dir: Path
    max_seq_length: int | None
    batch_size: int | None


class PipelineOptions(ModelOptions, TaskKeywords):
    """The keywords of a Pipeline."""


class EmbedderOptions(ModelOptions, EmbeddingKeywords):
    """The keywords of an Embedder."""


def _native_options(options: ModelOptions, group: _C.Group) -> _C.PipelineOptions:
    sizes = options.pop("max_seq_length", None), options.pop("batch_size", None)
    hub = options.pop("revision", "main"), options.pop("cache_dir", "")
    return _C.PipelineOptions(*sizes, *pop_machine(options), *hub, group)


def _literal(name: str) -> Label:
    """A number or a boolean; or a name that the class has been given since."""
    is_literal = re.fullmatch(r"true|false|-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", name.lower())
    return json.loads(name.lower()) if is_literal else name


class _Loaded:
    """It is pickled as its name and keywords, and so loads its model again."""

    def __init__(self, name_or_path: Path, keywords: dict[str, Any]) -> None:
        self._name, self._keywords = os.fspath(name_or_path), keywords
        is_folder = pathlib.Path(name_or_path).is_dir()
        self._source = str(pathlib.Path(name_or_path).absolute()) if is_folder else self._name

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._keywords), (self._source,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._name!r})"


class Pipeline(_Loaded):
    """A model that has a head, with its tokenizer, from a folder or the hub. Threads may share one.

    If it is `distributed`, all ranks make the same calls, compute a part each, and get the whole.
    """

    def __init__(
        self,
        name_or_path: Path,
        *,
        top_k: int | None = None,
        distributed: bool = False,
        **options: Unpack[PipelineOptions],
    ) -> None:
        super().__init__(name_or_path, {"top_k": top_k, "distributed": distributed, **options})
        native = _native_options(options, _C.Group.world() if distributed else _C.Group())
        set_options(options, native.task_options, others=ModelOptions.__annotations__)
        self._native = _C.Pipeline(self._name, native, logger.warning, warn)
        self._schema = self._native.schema()
        self._top_k = top_k
        is_literal = self._native.labels_are_literals()
        self._labels = {x: _literal(x) if is_literal else x for x in self._native.labels()}

    @property
    def task(self) -> str:
        """What the model's head is for, such as "classification"."""
        return self._native.task()

    @property
    def labels(self) -> list[Label]:
        """The classes, in the order of the columns of `predict_proba`."""
        return list(self._labels.values())

    def __call__(self, texts: str | Texts, *, top_k: int | None = None) -> list[dict[str, Any]]:
        """What `bert_finetune predict` prints for each text, pair or (question, context).

        A tuple of two texts is one pair for a model that takes pairs. `top_k` adds that many of the
        likeliest classes, or all for 0.
        """
        lines = self._native.predict(self._examples(texts), self._top_k if top_k is None else top_k)
        hook = self._with_own_label if self._native.labels_are_literals() else None
        return [json.loads(line, object_hook=hook) for line in lines]

    def predict_proba(self, texts: str | Texts) -> npt.NDArray[np.float32]:
        """The probability of each of `labels`, in a row for each text."""
        return np.asarray(self._native.probabilities(self._examples(texts)).numpy())

    def rank(
        self, query: str, passages: Iterable[str], *, top_k: int | None = None
    ) -> list[dict[str, Any]]:
        """A reranker's `top_k` best passages, in order. `corpus_id` is a place in `passages`."""
        texts = as_texts(passages)
        ranked = self._native.rank(
            as_texts([query])[0], texts, self._top_k if top_k is None else top_k
        )
        return [{"corpus_id": i, **json.loads(line), "text": texts[i]} for i, line in ranked]

    def write_predictions(
        self,
        test_file: Table,
        output_file: Path,
        *,
        top_k: int | None = None,
        keep_columns: Iterable[str] = (),
        **column_options: Unpack[ColumnKeywords],
    ) -> None:
        """As `bert_finetune predict --output_file`, for a file or a data frame."""
        columns, output = _C.ColumnOptions(), _C.OutputOptions()
        own = {"top_k": self._top_k if top_k is None else top_k, "keep_columns": keep_columns}
        set_options({**column_options, **own, "output_file": output_file}, columns, output)
        self._write(open_table(test_file, "test_file"), columns, output, logger.warning)

    def _write(
        self,
        file: _C.DataFile,
        columns: _C.ColumnOptions,
        output: _C.OutputOptions,
        say: Callable[[str], None],
    ) -> None:
        self._native.write_predictions(self._name, file, columns, output, say)

    def _with_own_label(self, result: dict[str, Any]) -> dict[str, Any]:
        return result | {"label": self._labels[result["label"]]} if "label" in result else result

    def _examples(self, texts: str | Texts) -> list[_C.Example]:
        is_two = isinstance(texts, tuple) and [isinstance(x, str) for x in texts] == [True, True]
        items: Any = [texts] if is_two and self._takes_pairs() else texts
        return unlabelled(self._schema.target, items)

    def _takes_pairs(self) -> bool:
        if trained := self._native.text_columns():
            return len(trained) == 2
        if self._schema.target in (Target.CLASS, Target.CLASSES):
            raise ValueError("a tuple may be a pair or two texts; pass [(a, b)] or [a, b]")
        return self._schema.target in (Target.ANSWERS, Target.SCORE)

    def evaluate(
        self,
        file: Table | None = None,
        *,
        texts: Texts | None = None,
        labels: Iterable[object] | None = None,
        **column_options: Unpack[ColumnKeywords],
    ) -> dict[str, Any]:
        """What `bert_finetune evaluate` prints. The data is given as it is to `finetune`."""
        require_a_file_for_columns(column_options, file)
        columns = _C.ColumnOptions()
        set_options(column_options, columns)
        if file is None and texts is None:
            raise ValueError("evaluate needs a file, or texts and labels")
        if file is None:
            examples = labelled(self._schema, "texts", texts, labels)
        elif texts is None and labels is None:
            examples = self._native.read(open_table(file, "file"), columns)
        else:
            raise ValueError("give either a file, or texts together with their labels")
        return dict(json.loads(self._native.evaluate(examples)))


class Embedder(_Loaded):
    """Turns texts into vectors, as `bert_finetune embed` does."""

    def __init__(self, name_or_path: Path, **options: Unpack[EmbedderOptions]) -> None:
        super().__init__(name_or_path, dict(options))
        native, defaults = _native_options(options, _C.Group()), _C.EmbeddingOptions()
        set_options(options, defaults, others=ModelOptions.__annotations__)
        self._defaults = {k: x for k, x in options.items() if k in defaults.annotations()}
        self._native = _C.Embedder(self._name, native, logger.warning, warn)
        self._native.dimension(defaults)  # It checks them against the model.

    def __call__(
        self, texts: str | Iterable[str], **options: Unpack[EmbeddingKeywords]
    ) -> npt.NDArray[np.float32]:
        """A row for each text. Keywords override those that the Embedder was made with."""
        keywords = dict(self._defaults)
        if options.keys() & {"prompt", "prompt_name"}:
            keywords.update(prompt=None, prompt_name=None)
        chosen = _C.EmbeddingOptions()
        set_options({**keywords, **options}, chosen)
        return np.asarray(self._native.embed(unlabelled(Target.NONE, texts), chosen).numpy())
