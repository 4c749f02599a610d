"""Examples from lists of texts and labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tapegrad import _C
from tapegrad._C import Target
from tapegrad.tokenizer import as_list, as_texts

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
    if target == Target.SIMILARITY:
        return [
            _with_negatives(as_texts(item if isinstance(item, list | tuple) else [item]))
            for item in items
        ]
    pairs = [item for item in items if isinstance(item, list | tuple) and len(item) == 2]
    if len(pairs) < len(items):
        return [_C.Example(text, None) for text in as_texts(items)]
    firsts, seconds = as_texts(a for a, _ in pairs), as_texts(b for _, b in pairs)
    return [_C.Example(a, b) for a, b in zip(firsts, seconds, strict=True)]


def _with_negatives(texts: list[str]) -> _C.Example:
    """A text, or an anchor with its positive and any negatives."""
    if not texts:
        raise ValueError("a row has no texts")
    example = _C.Example(texts[0], texts[1] if len(texts) > 1 else None)
    example.negatives = texts[2:]
    return example


def labelled(
    schema: _C.Schema, name: str, texts: Texts | None, labels: Iterable[object] | None
) -> _C.Examples:
    """Errors call the texts `name`."""
    target = schema.target
    if texts is None or (
        (labels is None) != (target == Target.NONE) and not schema.may_lack_labels
    ):
        with_labels = (
            "" if target == Target.NONE or schema.may_lack_labels else " together with their labels"
        )
        raise ValueError(f"give either a file, or {name}{with_labels}")

    items = as_list(texts)
    rows = unlabelled(target, items)
    values = [] if labels is None else [_listed(label) for label in as_list(labels)]
    if labels is not None:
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
    examples = _C.Examples(name, text_columns, rows)
    examples.may_lack_labels = labels is None and not any(
        row.is_pair and target == Target.SIMILARITY for row in rows
    )
    examples.has_literal_labels = all(map(_is_literal, values))
    return examples


def _listed(label: object) -> object:
    """An iterator can be read only once."""
    return list(label) if isinstance(label, Iterator) else label


def _is_literal(label: object) -> bool:
    """Whether it is a number or a boolean, or holds only those."""
    value: Any = label.tolist() if hasattr(label, "tolist") else label
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    return all(map(_is_literal, value)) if is_collection else isinstance(value, int | float)


def _with_label(target: Target, item: Any, row: _C.Example, label: Any) -> _C.Example:
    if target in (Target.CLASS, Target.SCORE, Target.SIMILARITY):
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
