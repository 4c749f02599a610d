"""Examples, from a file or from Python's own values."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tapegrad import _C
from tapegrad._C import Target
from tapegrad._keywords import ColumnKeywords
from tapegrad.tokenizer import as_list, as_texts

Path = str | os.PathLike[str]
Texts = Iterable[str] | Iterable[Sequence[str]]


def unlabelled(target: Target, texts: str | Texts) -> list[_C.Example]:
    """An item is a text or a pair of texts; where words are tagged, a text or its words."""
    items = as_list(texts)
    if target == Target.TAGS:
        return [
            _C.Example.from_words(as_texts(item), [])
            if isinstance(item, Iterable) and not isinstance(item, str)
            else _C.Example(as_texts([item])[0], None)
            for item in items
        ]
    pairs = [item for item in items if isinstance(item, list | tuple) and len(item) == 2]
    if len(pairs) < len(items):
        return [_C.Example(text, None) for text in as_texts(items)]
    firsts, seconds = as_texts(a for a, _ in pairs), as_texts(b for _, b in pairs)
    return [_C.Example(a, b) for a, b in zip(firsts, seconds, strict=True)]


def labelled(
    schema: _C.Schema,
    name: str,
    file: Path | None,
    texts: Texts | None,
    labels: Iterable[object] | None,
    columns: _C.ColumnOptions,
    trained_columns: list[str],
) -> _C.Examples | None:
    """From `file`, or from `texts` and `labels`, which errors call `name`."""
    target = schema.target
    if texts is None and labels is None:
        return None if file is None else _C.read_examples(file, schema, columns, trained_columns)
    if texts is None or file is not None or (labels is None) != (target == Target.NONE):
        with_labels = "" if target == Target.NONE else " together with their labels"
        raise ValueError(f"give either a file, or {name}{with_labels}")

    items = as_list(texts)
    rows = unlabelled(target, items)
    if labels is not None:
        values = as_list(labels)
        if len(rows) != len(values):
            raise ValueError(f"there are {len(rows)} {name}, but {len(values)} labels")
        for i, value in enumerate(values):
            try:
                rows[i] = _with_label(target, items[i], rows[i], value)
            except ValueError as error:
                raise ValueError(f"label {i} {error}") from None
    for i, row in enumerate(rows):
        row.line = i

    pair = next((x for x in schema.text_columns if len(x) == 2), ["sentence1", "sentence2"])
    text_columns = pair if rows and rows[0].is_pair else ["text"]
    if trained_columns and len(trained_columns) != len(text_columns):
        raise ValueError("training and validation must both be single texts, or both pairs")
    return _C.Examples(name, text_columns, rows)


def _with_label(target: Target, item: Any, row: _C.Example, label: Any) -> _C.Example:
    if target in (Target.CLASS, Target.SCORE):
        row.label = _spelling(label)
    elif target == Target.ANSWERS:
        if not row.is_pair:
            raise ValueError("is for a text that is not a (question, context) pair")
        answers = _answers(label)
        try:
            return _C.Example.from_question(item[0], item[1], answers)
        except ValueError as error:
            raise ValueError(f"does not fit: {error}") from None
    elif isinstance(label, Mapping) and target == Target.CLASSES:
        if not all(applies in (0, 1) for applies in label.values()):
            raise ValueError(f"is {label!r}, but its values must be 0 or 1")
        row.labels = [_spelling(name) for name, applies in label.items() if applies]
    elif isinstance(label, set | frozenset) and target != Target.CLASSES:
        raise ValueError("is a set, which has no order")
    elif isinstance(label, str | bytes | Mapping) or not isinstance(label, Iterable):
        raise ValueError(f"is {label!r}, but must be a list")
    else:
        row.labels = [_spelling(one) for one in label]
    return row


def _answers(label: Any) -> list[tuple[str, int | None]]:
    if isinstance(label, Mapping):
        return list(zip(as_texts(label["text"]), map(int, label["answer_start"]), strict=True))
    return [(text, None) for text in as_texts(label)]


def _spelling(label: object) -> str:
    """The label as a file would spell it."""
    value = label.item() if hasattr(label, "item") else label
    if not isinstance(value, str | int | float) or value != value or not str(value).strip():
        raise ValueError(f"is {label!r}, but must be a text or a number")
    return str(value).strip()


def require_a_file_for_columns(options: Mapping[str, object], *files: Path | None) -> None:
    """How to read a file means nothing for texts that are given directly."""
    for name in ColumnKeywords.__annotations__:
        if options.get(name) and all(file is None for file in files):
            raise ValueError(f"{name} is for data in a file")


def set_options(
    keywords: Mapping[str, object], *tables: _C.ColumnOptions | _C.TaskOptions | _C.FinetuneOptions
) -> None:
    """Sets each keyword on the first of `tables` that has it."""
    for name, value in keywords.items():
        if not any(table.set(name, value) for table in tables):
            raise TypeError(f"got an unexpected keyword argument {name!r}")
