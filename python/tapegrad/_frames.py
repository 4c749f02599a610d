"""Data frames and the like, which the engine reads as it would the same rows in JSON Lines.

No library is imported for this: each kind of table is known by its methods.
"""

import importlib
import json
import os
from collections.abc import Mapping
from typing import Any

from tapegrad import _C

Path = str | os.PathLike[str]
# A path, a pandas or Polars frame, a datasets.Dataset, an Arrow table or a dict of columns.
Table = Any


def is_path(table: Table) -> bool:
    return isinstance(table, str | os.PathLike)


def open_table(table: Table, name: str) -> _C.DataFile:
    """Messages call it `name`, unless it is a file, and count its rows from 1."""
    if is_path(table):
        if not os.fspath(table).lower().endswith((".parquet", ".pq")):
            return _C.DataFile(table)
        name, table = os.fspath(table), _read_parquet(table)
    columns = _columns_of(table, name)
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError(f"the columns of {name} differ in length")
    encode = json.JSONEncoder(allow_nan=False).encode
    cells = [[x if type(x) is str else _plain(x) for x in column] for column in columns.values()]
    keys = [str(key) for key in columns]
    rows = (encode(dict(zip(keys, row, strict=True))) for row in zip(*cells, strict=True))
    return _C.DataFile.from_rows(name, "\n".join(rows))


def class_names(table: Table, column: object) -> list[str] | None:
    """Those of a Dataset's ClassLabel, in the column that is named or in one of the usual ones."""
    features = getattr(table, "features", None)
    if not isinstance(features, Mapping):
        return None
    for name in [column] if isinstance(column, str) else ["label", "labels", "ner_tags", "tags"]:
        feature = features.get(name)
        if names := getattr(getattr(feature, "feature", feature), "names", None):
            return list(names)
    return None


def _read_parquet(path: Path) -> Table:
    try:
        parquet = importlib.import_module("pyarrow.parquet")
    except ImportError:
        raise ValueError(f"{path} is a Parquet file, which needs `pip install pyarrow`") from None
    return parquet.read_table(path)


def _columns_of(table: Table, name: str) -> dict[Any, list[Any]]:
    if isinstance(table, Mapping):
        if any(isinstance(x, str) or hasattr(x, "column_names") for x in table.values()):
            raise TypeError(f"{name} must map names to columns; of a DatasetDict, pass one split")
        return {key: list(column) for key, column in table.items()}
    if hasattr(table, "iloc") and hasattr(table, "columns"):  # pandas
        if not table.columns.is_unique:
            raise ValueError(f"{name} has two columns of one name")
        return {key: x.astype(object).where(x.notna(), None).tolist() for key, x in table.items()}
    if hasattr(table, "get_columns"):  # Polars
        return dict(table.to_dict(as_series=False))
    if hasattr(table, "to_pydict"):  # Arrow
        return dict(table.to_pydict())
    if hasattr(table, "features") and hasattr(table, "to_dict"):  # datasets
        return dict(table.to_dict())
    raise TypeError(f"{name} must be a path, a data frame or a dict, not {type(table).__name__}")


def _plain(value: Any) -> Any:
    """As JSON can hold it. NaN is a missing value."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float):
        return value if value - value == 0 else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value)
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else str(value)
