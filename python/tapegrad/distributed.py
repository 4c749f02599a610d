"""Training in the several processes, or ranks, that mpirun or srun starts.

Without a launcher, everything here works for one rank and needs no MPI. With one, the first call
waits for the other ranks, and all must then make the same calls in the same order.
"""

import itertools
import json
import zlib
from collections.abc import Iterable
from typing import Any, SupportsInt, TypeVar

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tape, Tensor
from tapegrad.creation import as_tensor
from tapegrad.nn import Module

__all__ = [
    "DataParallel",
    "all_gather_object",
    "all_reduce",
    "barrier",
    "get_local_rank",
    "get_rank",
    "get_world_size",
    "own_device",
    "share",
]

Item = TypeVar("Item")


def get_rank() -> int:
    """This process's number, from 0."""
    return _C.Group.world().rank()


def get_world_size() -> int:
    """The number of processes."""
    return _C.Group.world().size()


def get_local_rank() -> int:
    """This process's number among those on its host."""
    return _C.Group.world().local_rank()


def own_device(device: str = "cuda") -> str:
    """`device`, except that "cuda" becomes the GPU that is this rank's."""
    return _C.Group.world().own(device)


def barrier() -> None:
    """Waits for all ranks."""
    _meet("barrier")


def all_reduce(x: Tensor | npt.ArrayLike) -> Tensor:
    """The sum over the ranks, as a new tensor that has no gradient."""
    x = as_tensor(x)
    return _meet("all_reduce", tensor=f"{x.shape} of {x.dtype} on {x.device.split(':')[0]}").sum(x)


def all_gather_object(value: Any) -> list[Any]:
    """Each rank's value, which travels as JSON."""
    text = json.dumps(value)
    return [json.loads(one) for one in _meet("all_gather_object").gather(text)]


def share(items: Iterable[Item], costs: Iterable[int] | None = None) -> list[Item]:
    """This rank's part of a batch that all ranks have. It may be empty.

    The parts have about equally many items, and about equal `costs`, such as numbers of tokens.
    """
    batch = list(items)
    sizes = [1] * len(batch) if costs is None else [int(cost) for cost in costs]
    if len(sizes) != len(batch):
        raise ValueError(f"share: there are {len(sizes)} costs for {len(batch)} items")
    digest = zlib.crc32(repr((sizes, _comparable(batch))).encode())
    group = _meet("share", batch=f"{len(batch)} items with digest {digest:08x}")
    shares = _C.balanced_shares(sizes, group.size(), -(-len(batch) // group.size()))
    return [batch[i] for i in shares[group.rank()]]


class DataParallel:
    """Keeps the ranks' copies of `model` the same. It starts them from rank 0's weights."""

    _numbers = itertools.count(1)

    def __init__(self, model: Module) -> None:
        self._name = f"DataParallel number {next(self._numbers)}"
        parameters = list(model.parameters())
        self._native = _C.DataParallel(parameters, _meet("DataParallel"))
        self._device = parameters[0].device if parameters else "cpu"

    def backward(self, tape: Tape | None, loss: Tensor | None, count: SupportsInt = 1) -> Tensor:
        """In place of `tape.backward(loss)`, where `loss` is the mean over `count` targets.

        Every rank gets the gradient of the mean over all ranks' targets, and that mean is returned.
        A rank without targets passes None as its loss. Gradients from earlier calls accumulate.
        """
        count = 0 if loss is None else int(count)
        loss = loss if count else None  # The mean of nothing may be a NaN.
        if loss is not None and (not isinstance(tape, Tape) or count < 0):
            raise ValueError("backward: a loss needs its tape, and a count from 0 up")
        group = _meet("backward", model=self._name)
        total = group.sum(as_tensor(count)).item()
        weight = count / total if total else 1 / group.size()
        if loss is None:
            self._native.sum_gradients(weight)
        else:
            self._native.backward(tape, loss, weight)
        part = _C.full((), 0, dtype=_C.DType.float64, device=self._device)
        return group.sum(
            part if loss is None else part + weight * loss.detach().reshape(())
        ).float()


def _comparable(x: object) -> object:
    """The numbers and texts in `x`, by which ranks that shuffled differently are caught."""
    if isinstance(x, Tensor | np.generic | np.ndarray):
        array = np.asarray(x.detach() if isinstance(x, Tensor) else x)
        return _comparable(array.tolist()) if array.dtype == object else zlib.crc32(array.tobytes())
    if isinstance(x, dict):
        return _comparable(list(x.values()))
    if isinstance(x, list | tuple):
        return [_comparable(part) for part in x]
    return x if isinstance(x, int | float | str) else None


def _meet(call: str, **arguments: str) -> _C.Group:
    """Ranks that are out of step get an error here, where MPI would hang or mix up their data."""
    group = _C.Group.world()
    group.require_same({"the call": call, **{f"the {name}": x for name, x in arguments.items()}})
    return group
