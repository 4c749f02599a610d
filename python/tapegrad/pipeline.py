"""Prediction with a fine-tuned classifier."""

import os
from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np

from tapegrad import _C
from tapegrad._messages import logger
from tapegrad.cuda import precision_of
from tapegrad.tokenizer import as_list, as_texts

Texts = Iterable[str] | Iterable[Sequence[str]]


class Prediction(TypedDict):
    """A label and its probability."""

    label: str
    score: float


class Pipeline:
    """A classifier with its tokenizer, from a folder or the hub. Threads may share one.

    Texts are cut to `max_seq_length` tokens: by default, as they were in fine-tuning. Batches are
    filled by their number of tokens, and have at most `batch_size` rows if that is given.
    """

    def __init__(
        self,
        name_or_path: str | os.PathLike[str],
        *,
        max_seq_length: int | None = None,
        batch_size: int | None = None,
        device: str = "auto",
        bf16: bool = False,
        tf32: bool = False,
    ) -> None:
        self._name = os.fspath(name_or_path)
        self._native = _C.Pipeline(
            self._name, max_seq_length, batch_size, device, precision_of(bf16, tf32), logger.warning
        )

    def __call__(self, texts: str | Texts) -> list[Prediction]:
        """What `bert_finetune predict` prints, for each text or (text, text) pair."""
        examples = [_C.Example(text, pair, "", 0) for text, pair in with_pairs(texts)]
        # The score is a float32, and gets the digits that it has, as in the program's output.
        return [
            {"label": label, "score": float(str(np.float32(score)))}
            for label, score in self._native.predict(examples)
        ]

    def __repr__(self) -> str:
        return f"Pipeline({self._name!r})"


def with_pairs(texts: str | Texts) -> list[tuple[str, str | None]]:
    """Each item's first text, and its second if the items are all pairs."""
    items = as_list(texts)
    pairs = [item for item in items if isinstance(item, list | tuple) and len(item) == 2]
    if len(pairs) < len(items):
        return [(text, None) for text in as_texts(items)]
    return list(zip(as_texts(a for a, _ in pairs), as_texts(b for _, b in pairs), strict=True))
