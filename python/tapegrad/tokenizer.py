"""Texts to token ids."""

import os
from collections.abc import Iterable
from typing import Self

import numpy as np
import numpy.typing as npt

from tapegrad import _C


class Tokenizer:
    """BERT's WordPiece tokenizer, with the ids that Transformers gives. Threads may share one."""

    def __init__(self, native: _C.Tokenizer) -> None:
        self._native = native

    @classmethod
    def from_pretrained(cls, name_or_path: str | os.PathLike[str]) -> Self:
        """Loads the tokenizer of a folder, or of a model on the Hugging Face hub."""
        return cls(_C.Tokenizer(os.fspath(name_or_path)))

    def __call__(
        self,
        texts: str | Iterable[str],
        pairs: str | Iterable[str] | None = None,
        max_length: int | None = None,
    ) -> dict[str, npt.NDArray[np.int64]]:
        """Gives `input_ids`, `attention_mask` and `token_type_ids`, padded to the longest text.

        One string is a batch of one. Texts are cut to `max_length` tokens, if that is given.
        """
        arrays = self._native.encode_padded(
            as_texts(texts), None if pairs is None else as_texts(pairs), max_length
        )
        names = ("input_ids", "attention_mask", "token_type_ids")
        return {name: array.numpy().copy() for name, array in zip(names, arrays, strict=True)}

    def __len__(self) -> int:
        return self._native.vocab_size()

    def __repr__(self) -> str:
        return f"Tokenizer(WordPiece, {len(self)} tokens)"

    @property
    def pad_token_id(self) -> int:
        """The id that fills short rows."""
        return self._native.pad_id()

    @property
    def model_max_length(self) -> int | None:
        """The longest input that the tokenizer's files say the model takes."""
        return self._native.model_max_length()

    def convert_ids_to_tokens(self, ids: Iterable[int]) -> list[str]:
        """The token of each id."""
        return [self._native.id_to_token(int(one)) for one in ids]

    def token_to_id(self, token: str) -> int | None:
        """The id of a token, if the vocabulary has it."""
        return self._native.token_to_id(token)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Writes the tokenizer's files, which Transformers can load."""
        self._native.save_pretrained(folder)


def as_texts(texts: str | Iterable[str]) -> list[str]:
    """A list of texts. A missing value, such as a data frame's NaN, is an error and not a text."""
    result = [texts] if isinstance(texts, str) else list(texts)
    for i, text in enumerate(result):
        if not isinstance(text, str):
            raise TypeError(f"text {i} is {text!r}, not a string")
        text.encode()  # A lone surrogate gets Python's own error, with its position.
    return result
