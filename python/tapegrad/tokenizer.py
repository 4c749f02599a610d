"""Texts to token ids."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, TypeVar

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._messages import logger

Item = TypeVar("Item")


class Tokenizer:
    """WordPiece, byte-level BPE or Unigram, with Transformers' ids. Threads may share one."""

    def __init__(
        self,
        name_or_path: str | os.PathLike[str],
        language: str | None = None,
        task: str | None = None,
    ) -> None:
        self._name, self._speech = os.fspath(name_or_path), (language, task)
        self._native = _C.Tokenizer(self._name, logger.warning)
        if language is not None:
            self._native = self._native.for_speech(language, task or "transcribe")
        elif task is not None:
            raise ValueError("a task needs the language of the speech as well")

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: str | os.PathLike[str],
        *,
        language: str | None = None,
        task: str | None = None,
    ) -> Self:
        """Loads the tokenizer of a folder, or of a model on the Hugging Face hub.

        To train a multilingual Whisper, give the `language`: texts then start as generation does.
        """
        return cls(name_or_path, language, task)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._name, *self._speech)

    def __call__(
        self,
        texts: str | Iterable[str],
        pairs: str | Iterable[str] | None = None,
        max_length: int | None = None,
        *,
        truncation: bool = False,
        return_offsets_mapping: bool = False,
        padding: Literal[True, "longest"] = True,
        return_tensors: str | None = None,
    ) -> dict[str, npt.NDArray[np.int64]]:
        """Gives `input_ids`, `attention_mask` and `token_type_ids`, padded to the longest text.

        One string is a batch of one. Texts are cut to `max_length` tokens, if that is given, or
        with `truncation` to the model's limit. The last two arguments are there for ported code:
        the result is always padded NumPy arrays, which models take as they are.

        `offset_mapping`, if asked for, has each token's start and end in its text, in characters.
        """
        if padding not in (True, "longest"):
            raise ValueError("padding is always to the longest text; models drop it anyway")
        if truncation and max_length is None:
            max_length = self.model_max_length
        arrays = self._native.encode_padded(
            as_texts(texts),
            None if pairs is None else as_texts(pairs),
            max_length,
            return_offsets_mapping,
        )
        names = ("input_ids", "attention_mask", "token_type_ids", "offset_mapping")
        return {name: arrays[name].numpy() for name in names if name in arrays}

    def __len__(self) -> int:
        return self._native.vocab_size()

    def __repr__(self) -> str:
        return f"Tokenizer({self._name!r}, {len(self)} tokens)"

    @property
    def pad_token_id(self) -> int:
        """The id that fills short rows."""
        return self._native.pad_id()

    @property
    def mask_token_id(self) -> int | None:
        """The id that hides a token from a masked LM."""
        return self._native.mask_id()

    @property
    def model_max_length(self) -> int | None:
        """The longest input that the tokenizer's files say the model takes."""
        return self._native.model_max_length()

    def decode(self, ids: Iterable[int]) -> str:
        """The text that the tokens spell, special ones included."""
        return self._native.decode([int(one) for one in ids]).decode(errors="replace")

    def convert_ids_to_tokens(self, ids: Iterable[int]) -> list[str]:
        """The token of each id."""
        return [self._native.id_to_token(int(one)) for one in ids]

    def token_to_id(self, token: str) -> int | None:
        """The id of a token, if the vocabulary has it."""
        return self._native.token_to_id(token)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Writes the tokenizer's files, which Transformers can load."""
        self._native.save_pretrained(folder)


def as_list(items: str | Iterable[Item]) -> list[str | Item]:
    """One string is one item. A table is refused, since iterating it gives its column names."""
    if isinstance(items, Mapping) or hasattr(items, "columns"):
        raise TypeError(
            f"expected texts, but got a {type(items).__name__}; pass one of its columns"
        )
    return [items] if isinstance(items, str) else list(items)


def as_texts(texts: str | Iterable[Any]) -> list[str]:
    """A list of texts. A missing value, such as a data frame's NaN, is an error and not a text."""
    result = as_list(texts)
    for i, text in enumerate(result):
        if not isinstance(text, str):
            raise TypeError(f"text {i} is {text!r}, not a string")
        text.encode()  # A lone surrogate gets Python's own error, with its position.
    return result
