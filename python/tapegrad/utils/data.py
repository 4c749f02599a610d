"""Data sets, and batches of their rows. They load in the calling thread."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.creation import as_tensor

__all__ = ["DataLoader", "Dataset", "TensorDataset", "default_collate"]

Row_co = TypeVar("Row_co", covariant=True)


class Dataset(Generic[Row_co]):
    """Rows by position. Define `__len__` and `__getitem__`; anything that has them will do."""

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: int) -> Row_co:
        raise NotImplementedError


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Each row is a tuple of one row from each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if len({len(x) for x in tensors}) != 1:
            raise ValueError(f"the tensors have {[len(x) for x in tensors]} rows, not one number")
        self.tensors = tensors

    def __len__(self) -> int:
        return len(self.tensors[0])

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        return tuple(x[index] for x in self.tensors)


def default_collate(batch: Sequence[Any]) -> Any:
    """Stacks tensors, arrays and numbers, within any dicts, tuples and lists. Strings stay a list.

    As in PyTorch, a list is a record of fields and not a vector. Python's floats become float32.
    """
    first = batch[0]
    if isinstance(first, Tensor | np.ndarray):
        return _C.stack([as_tensor(row) for row in batch])
    if isinstance(first, str | bytes):
        return list(batch)
    if isinstance(first, Mapping):
        return {key: default_collate([row[key] for row in batch]) for key in first}
    if isinstance(first, Sequence):
        if len({len(row) for row in batch}) > 1:
            raise ValueError("the rows of a batch differ in length; pad them in a collate_fn")
        fields = [default_collate(field) for field in zip(*batch, strict=True)]
        return first._make(fields) if hasattr(first, "_make") else fields
    return _C.tensor(np.stack(batch) if isinstance(first, np.generic) else batch)


class DataLoader:
    """Iterates over batches. Each pass is shuffled anew, by the numbers that manual_seed starts."""

    def __init__(
        self,
        dataset: Dataset[Any] | Sequence[Any],
        batch_size: int = 1,
        shuffle: bool = False,
        *,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        drop_last: bool = False,
    ) -> None:
        if batch_size < 1:
            raise ValueError(f"batch_size must be positive, got {batch_size}")
        self.dataset, self.batch_size, self.shuffle = dataset, batch_size, shuffle
        self.collate_fn, self.drop_last = collate_fn or default_collate, drop_last

    def __len__(self) -> int:
        whole, rest = divmod(len(self.dataset), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        rows = len(self.dataset)
        order = _C.randperm(rows).tolist() if self.shuffle else range(rows)
        for first in range(0, len(self) * self.batch_size, self.batch_size):
            yield self.collate_fn([self.dataset[i] for i in order[first : first + self.batch_size]])
