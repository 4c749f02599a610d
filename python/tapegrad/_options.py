"""Hands keywords to the engine's tables of options."""

import os
from collections.abc import Iterable, Mapping

from tapegrad import _C
from tapegrad._keywords import ColumnKeywords
from tapegrad._messages import logger

Options = (
    _C.ColumnOptions | _C.TaskOptions | _C.EmbeddingOptions | _C.FinetuneOptions | _C.OutputOptions
)


def set_options(
    keywords: Mapping[str, object],
    *tables: Options,
    others: Iterable[str] = (),
) -> None:
    """Sets each keyword on the first of `tables` that has it. A misspelt one may mean `others`."""
    for name, value in keywords.items():
        if name in ("label_column_name", "report_to") and isinstance(value, list | tuple):
            value = ",".join(value) or "none"
        if name == "matryoshka_dims" and isinstance(value, str):
            value = value.split(",")
        if name == "teacher_model_name_or_path" and isinstance(value, os.PathLike):
            value = os.fspath(value)
        if any(table.set(name, value) for table in tables):
            continue
        known = [*others, *(key for table in tables for key in table.annotations())]
        try:
            logger.warning(_C.excuse_unknown_option(name, value is False or value is None, known))
        except ValueError as error:
            raise TypeError(f"got an unexpected keyword argument {name!r}: {error}") from None


def require_a_file_for_columns(keywords: Mapping[str, object], *files: object) -> None:
    """How to read a file means nothing for texts that are given directly."""
    for name in ColumnKeywords.__annotations__:
        if keywords.get(name) and all(file is None for file in files):
            raise ValueError(f"{name} is for data in a file or a frame")
