"""Texts to token ids."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, TypeVar

from tapegrad import _C
from tapegrad._messages import logger

Item = TypeVar("Item")
Truncation = bool | Literal["longest_first", "only_first", "only_second", "do_not_truncate"]


class Tokenizer:
    """WordPiece, byte-level BPE or Unigram, with Transformers' ids. Threads may share one."""

    def __init__(
        self,
        name_or_path: str | os.PathLike[str],
        language: str | None = None,
        task: str | None = None,
        revision: str = "main",
    ) -> None:
        self._name, self._arguments = os.fspath(name_or_path), (language, task, revision)
        self._native = _C.Tokenizer(self._name, revision, logger.warning)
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
        revision: str = "main",
    ) -> Self:
        """Loads the tokenizer of a folder, or of a model on the Hugging Face hub.

        To train a multilingual Whisper, give the `language`: texts then start as generation does.
        """
        return cls(name_or_path, language, task, revision)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._name, *self._arguments)

    def __call__(
        self,
        texts: str | Iterable[str],
        pairs: str | Iterable[str] | None = None,
        max_length: int | None = None,
        *,
        truncation: Truncation | None = None,
        return_offsets_mapping: bool = False,
        padding: Literal[True, "longest"] = True,
        return_tensors: Literal["np", "pt"] | None = None,
    ) -> dict[str, Any]:
        """Gives `input_ids`, `attention_mask` and `token_type_ids`, padded to the longest text.

        One string is a batch of one. Texts are cut to `max_length` tokens, if that is given, or
        with `truncation` to the model's limit; its values are Transformers'. The results are NumPy
        arrays, which models take as they are, or with `return_tensors="pt"` tapegrad's tensors.

        `offset_mapping`, if asked for, has each token's start and end in its text, in characters.
        """
        if padding not in (True, "longest"):
            raise ValueError("padding is always to the longest text; models drop it anyway")
        if return_tensors not in (None, "np", "pt"):
            raise ValueError(f"return_tensors is {return_tensors!r}, but must be 'np' or 'pt'")
        arrays = self._native.encode_padded(
            as_texts(texts),
            None if pairs is None else as_texts(pairs),
            *self._cut(truncation, max_length),
            return_offsets_mapping,
        )
        names = ("input_ids", "attention_mask", "token_type_ids", "offset_mapping")
        tensors = {name: arrays[name] for name in names if name in arrays}
        return tensors if return_tensors == "pt" else {k: x.numpy() for k, x in tensors.items()}

    def _cut(
        self, truncation: Truncation | None, max_length: int | None
    ) -> tuple[int | None, _C.Truncation]:
        rules = _C.Truncation.__members__
        if truncation not in (None, True, False, "do_not_truncate", *rules):
            raise ValueError(
                f"truncation is {truncation!r}, but must be a bool, do_not_truncate, "
                + ", ".join(rules)
            )
        if truncation in (False, "do_not_truncate"):
            max_length = None
        elif truncation and max_length is None:
            max_length = self.model_max_length or self._native.model_positions()
            if max_length is None:
                raise ValueError("truncation needs a max_length: the folder states none")
        return max_length, rules.get(str(truncation), _C.Truncation.longest_first)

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
    if isinstance(items, set | frozenset):
        raise TypeError("a set has no order; pass a list")
    return [items] if isinstance(items, str) else list(items)


def as_texts(texts: str | Iterable[Any]) -> list[str]:
    """A list of texts. A missing value, such as a data frame's NaN, is an error and not a text."""
    result = as_list(texts)
    for i, text in enumerate(result):
        if not isinstance(text, str):
            raise TypeError(f"text {i} is {text!r}, not a string")
        text.encode()  # A lone surrogate gets Python's own error, with its position.
    return result
