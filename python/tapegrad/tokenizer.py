"""Texts to token ids, and back."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, SupportsIndex, TypeVar, overload

import numpy as np

from tapegrad import _C
from tapegrad._messages import logger
from tapegrad.encoding import Array, BatchEncoding

Item = TypeVar("Item")
Texts = str | Iterable[str] | Iterable[Iterable[str]]
Truncation = bool | Literal["longest_first", "only_first", "only_second", "do_not_truncate"]
Padding = bool | Literal["longest", "max_length", "do_not_pad"]

_ROLES = [f"{name}_token" for name in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]


def _id_property(role: str) -> property:
    return property(lambda self: self._native.special_id(role), doc=f"The id of {role}, or None.")


def _token_property(role: str) -> property:
    def get(self: "Tokenizer") -> str | None:
        found = self._native.special_id(role)
        return None if found is None else self._native.id_to_token(found)

    def set_(self: "Tokenizer", token: str) -> None:
        self.add_special_tokens({role: token})

    return property(get, set_, doc="The token that has this role, or None.")


class Tokenizer:
    """WordPiece, byte-level BPE or Unigram, with Transformers' ids. Threads may share one."""

    bos_token, eos_token, unk_token, sep_token, pad_token, cls_token, mask_token = map(
        _token_property, _ROLES
    )
    bos_token_id, eos_token_id, unk_token_id, sep_token_id = map(_id_property, _ROLES[:4])
    pad_token_id, cls_token_id, mask_token_id = map(_id_property, _ROLES[4:])

    def __init__(
        self,
        name_or_path: str | os.PathLike[str],
        language: str | None = None,
        task: str | None = None,
        revision: str = "main",
    ) -> None:
        self._name, self._arguments = os.fspath(name_or_path), (language, task, revision)
        self._native = _C.Tokenizer(self._name, revision, logger.warning)
        self._changes: list[tuple[Any, ...]] = []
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
        add_prefix_space: bool | None = None,
    ) -> Self:
        """Loads the tokenizer of a folder, or of a model on the Hugging Face hub.

        To train a multilingual Whisper, give the `language`: texts then start as generation does.
        `add_prefix_space` makes a text's first word look like the others, as WordPiece's always do.
        """
        tokenizer = cls(name_or_path, language, task, revision)
        if add_prefix_space is not None:
            tokenizer._change("with_settings", json.dumps({"add_prefix_space": add_prefix_space}))
        return tokenizer

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._name, *self._arguments), self._changes

    def __setstate__(self, changes: list[tuple[Any, ...]]) -> None:
        for change in changes:
            self._change(*change)

    def _change(self, method: str, *arguments: Any) -> None:
        self._native = getattr(self._native, method)(*arguments)
        self._changes.append((method, *arguments))

    def __call__(
        self,
        texts: Texts | None = None,
        pairs: Texts | None = None,
        max_length: int | None = None,
        *,
        text: Texts | None = None,
        text_pair: Texts | None = None,
        is_split_into_words: bool = False,
        add_special_tokens: bool = True,
        truncation: Truncation | None = None,
        return_overflowing_tokens: bool = False,
        stride: int = 0,
        padding: Padding = True,
        pad_to_multiple_of: int | None = None,
        return_offsets_mapping: bool = False,
        return_tensors: Literal["np", "pt"] | None = None,
    ) -> BatchEncoding:
        """Gives `input_ids`, `attention_mask` and `token_type_ids`, padded to the longest text.

        The results are NumPy arrays, which models take as they are, or with `return_tensors="pt"`
        tapegrad's tensors. One text is a batch of one. With `padding=False` they are lists, and one
        text gives one list. `text` and `text_pair` are Transformers' names for the first arguments.

        Texts are cut to `max_length` tokens, if that is given, or with `truncation` to the model's
        limit. `return_overflowing_tokens` puts the rest into more rows, which overlap by `stride`.

        `offset_mapping`, if asked for, has each token's start and end in its text, in characters.
        """
        first, second = _either("texts", texts, text), _either("pairs", pairs, text_pair)
        if first is None:
            raise TypeError("the tokenizer needs a text")
        if return_tensors not in (None, "np", "pt"):
            raise ValueError(f"return_tensors is {return_tensors!r}, but must be 'np' or 'pt'")
        if stride < 0 or (stride and not return_overflowing_tokens):
            raise ValueError("a stride is zero or more, and needs return_overflowing_tokens")
        pads = padding not in (False, "do_not_pad")
        inputs, is_single = _as_inputs(first, is_split_into_words)
        tensors = _C.encode_padded(
            self._native if add_special_tokens else self._native.without_special_tokens(),
            inputs,
            None if second is None else _as_inputs(second, is_split_into_words)[0],
            _C.EncodingOptions(
                *self._cut(truncation, max_length),
                stride if return_overflowing_tokens else None,
                return_offsets_mapping,
            ),
            *self._padded_length(padding, max_length, pad_to_multiple_of),
        )

        arrays = {name: x.numpy() for name, x in tensors.items()}
        names = ["input_ids", "attention_mask", "token_type_ids"]
        names += ["offset_mapping"] * return_offsets_mapping
        names += ["overflow_to_sample_mapping"] * return_overflowing_tokens
        mask = arrays["attention_mask"]
        lengths: list[int] = [mask.shape[1]] * len(mask) if pads else mask.sum(1).tolist()
        if (pads or return_tensors) and not mask.all():
            self._require_padding(pads)
        if pads or return_tensors:
            values = {name: (tensors if return_tensors == "pt" else arrays)[name] for name in names}
        else:
            one = is_single and not return_overflowing_tokens
            values = {name: _as_lists(arrays[name], lengths, one) for name in names}
        origins = {**arrays, "input_ids": arrays["input_ids"].copy()}  # The user may mask some.
        return BatchEncoding(values, origins, lengths, self.convert_ids_to_tokens)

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
            max_length = self._model_limit("truncation")
        return max_length, rules.get(str(truncation), _C.Truncation.longest_first)

    def _padded_length(
        self, padding: Padding, max_length: int | None, multiple: int | None
    ) -> tuple[int, int]:
        """The least length of a row, and what it is a multiple of."""
        if padding not in (True, False, "longest", "max_length", "do_not_pad"):
            raise ValueError(
                f"padding is {padding!r}, but must be a bool, longest, max_length or do_not_pad"
            )
        if multiple is not None and (multiple < 1 or padding in (False, "do_not_pad")):
            raise ValueError("pad_to_multiple_of is 1 or more, and needs padding")
        least = (max_length or self._model_limit("padding")) if padding == "max_length" else 0
        return least, multiple or 1

    def _model_limit(self, purpose: str) -> int:
        limit = self.model_max_length or self._native.model_positions()
        if limit is None:
            raise ValueError(f"{purpose} needs a max_length: the folder states none")
        return limit

    def _require_padding(self, is_allowed: bool) -> None:
        if not is_allowed:
            raise ValueError("texts of different lengths need padding to make one tensor")
        if self.pad_token_id is None:
            raise ValueError(
                "the tokenizer has no pad token; pass padding=False, or choose one, as in "
                "tokenizer.pad_token = tokenizer.eos_token"
            )

    def encode(self, text: Texts, text_pair: Texts | None = None, **options: Any) -> Any:
        """The ids of one text or pair, as a list. The options are those of a call."""
        if not _as_inputs(text, options.get("is_split_into_words", False))[1]:
            raise TypeError("encode takes one text; call the tokenizer for several")
        ids = self(text, text_pair, **{"padding": False, **options})["input_ids"]
        is_padded_batch = isinstance(ids, np.ndarray) and not options.get("return_tensors")
        return ids[0].tolist() if is_padded_batch else ids

    def tokenize(
        self, text: Texts, *, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        """The tokens of one text."""
        ids = self.encode(text, add_special_tokens=add_special_tokens, **options)
        return self.convert_ids_to_tokens(list(ids))

    def decode(
        self, ids: SupportsIndex | Iterable[SupportsIndex], skip_special_tokens: bool = False
    ) -> str:
        """The text that the tokens spell."""
        kept = self._kept(ids, skip_special_tokens)
        return self._native.decode(kept).decode(errors="replace")

    def batch_decode(
        self, sequences: Iterable[Iterable[SupportsIndex]], skip_special_tokens: bool = False
    ) -> list[str]:
        """The text of each row."""
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = False) -> str: ...
    @overload
    def convert_ids_to_tokens(
        self, ids: Iterable[SupportsIndex], skip_special_tokens: bool = False
    ) -> list[str]: ...
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> str | list[str]:
        """The token of an id, or of each."""
        if _is_one_id(ids):
            return self._native.id_to_token(int(ids))
        return [self._native.id_to_token(one) for one in self._kept(ids, skip_special_tokens)]

    def _kept(self, ids: Any, skip_special_tokens: bool) -> list[int]:
        ids = ids.tolist() if hasattr(ids, "tolist") else ids
        skipped = set(self.all_special_ids if skip_special_tokens else ())
        return [one for one in map(int, [ids] if _is_one_id(ids) else ids) if one not in skipped]

    def convert_tokens_to_ids(self, tokens: str | Iterable[str]) -> Any:
        """The id of a token, or of each. One that the vocabulary lacks gets unk_token_id."""
        if not isinstance(tokens, str):
            return [self.convert_tokens_to_ids(token) for token in tokens]
        found = self.token_to_id(tokens)
        return self.unk_token_id if found is None else found

    def token_to_id(self, token: str) -> int | None:
        """The id of a token, if the vocabulary has it."""
        return self._native.token_to_id(token)

    def add_tokens(self, new_tokens: str | Iterable[str], special_tokens: bool = False) -> int:
        """Makes each a token wherever it occurs, and returns how many ids are new.

        A model then needs `resize_token_embeddings(len(tokenizer))`.
        """
        before = len(self)
        self._change("with_tokens", as_texts(new_tokens), special_tokens)
        return len(self) - before

    def add_special_tokens(self, special_tokens_dict: Mapping[str, str | Iterable[str]]) -> int:
        """Gives tokens roles such as "pad_token", or none with "additional_special_tokens"."""
        lists = ("additional_special_tokens", "extra_special_tokens")
        roles: dict[str, Any] = {
            key: x for key, x in special_tokens_dict.items() if key not in lists
        }
        for key, token in roles.items():
            if key not in _ROLES or not isinstance(token, str):
                raise ValueError(f"{key} cannot be {token!r}; the roles are {', '.join(_ROLES)}")
        others = [token for key in lists for token in as_texts(special_tokens_dict.get(key, []))]
        added = self.add_tokens([*roles.values(), *others], special_tokens=True)
        if roles:
            self._change("with_settings", json.dumps(roles))
        return added

    def __len__(self) -> int:
        return self._native.vocab_size()

    def __repr__(self) -> str:
        return f"Tokenizer({self._name!r}, {len(self)} tokens)"

    @property
    def all_special_ids(self) -> list[int]:
        """The ids that skip_special_tokens leaves out."""
        return self._native.all_special_ids()

    @property
    def all_special_tokens(self) -> list[str]:
        """Their tokens."""
        return self.convert_ids_to_tokens(self.all_special_ids)

    @property
    def model_max_length(self) -> int | None:
        """The longest input that the tokenizer's files say the model takes."""
        return self._native.model_max_length()

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Writes the tokenizer's files, which Transformers can load."""
        self._native.save_pretrained(folder)


def _either(name: str, ours: Item | None, theirs: Item | None) -> Item | None:
    if ours is not None and theirs is not None:
        raise TypeError(f"the {name} were given twice")
    return theirs if ours is None else ours


def _as_inputs(texts: Texts, is_split_into_words: bool) -> tuple[list[Any], bool]:
    """A list of texts, or of lists of words, and whether it was given as a single one."""
    if not is_split_into_words:
        return as_texts(texts), isinstance(texts, str)
    items = as_list(texts)
    is_single = not items or isinstance(items[0], str)
    if isinstance(texts, str) or (not is_single and any(isinstance(x, str) for x in items)):
        raise TypeError("with is_split_into_words, a text is a list of its words")
    return [as_texts(words) for words in ([items] if is_single else items)], is_single


def _as_lists(array: Array, lengths: list[int], is_single: bool) -> Any:
    if array.ndim == 1:
        return array.tolist()
    rows = [row[:length] for row, length in zip(array.tolist(), lengths, strict=True)]
    if array.ndim == 3:
        rows = [list(map(tuple, row)) for row in rows]
    return rows[0] if is_single else rows


def _is_one_id(ids: Any) -> bool:
    return isinstance(ids, int) or getattr(ids, "ndim", None) == 0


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
