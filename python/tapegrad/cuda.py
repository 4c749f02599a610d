"""Whether there are GPUs to move tensors to, and how precisely they multiply."""

import contextlib
from collections.abc import Iterator
from typing import Literal

from tapegrad import _C

__all__ = ["device_count", "is_available", "precision"]

Precision = Literal["float32", "tf32", "bfloat16"]


def device_count() -> int:
    """The GPUs that can be used. If there is none, `to("cuda")` says what is missing."""
    return _C.cuda_device_count()


def is_available() -> bool:
    """Whether there is at least one."""
    return device_count() > 0


@contextlib.contextmanager
def precision(name: Precision) -> Iterator[None]:
    """Sets how this thread's ops multiply on a GPU. Their backward follows, wherever it runs.

    "bfloat16" is mixed precision, in place of PyTorch's autocast. The CPU is not affected.
    """
    outer = _C.exchange_precision(name)
    try:
        yield
    finally:
        _C.exchange_precision(outer)


def precision_of(bf16: bool, tf32: bool) -> Precision:
    """What Transformers' two flags ask for."""
    return "bfloat16" if bf16 else "tf32" if tf32 else "float32"
