"""How precisely linear layers multiply."""

import contextlib
from collections.abc import Iterator
from typing import Literal, TypedDict

from tapegrad import _C

Precision = Literal["auto", "float32", "int16", "int8", "tf32", "bfloat16"]


@contextlib.contextmanager
def precision(name: Precision) -> Iterator[None]:
    """Sets how this thread's ops multiply. Their backward follows, wherever it runs.

    "int16" and "int8" are for the CPU, and "tf32" and "bfloat16" for a GPU, where the last takes
    the place of PyTorch's autocast. Tensors on the other kind of device stay in float32.
    """
    outer = _C.exchange_precision(name)
    try:
        yield
    finally:
        _C.exchange_precision(outer)


class MachineKeywords(TypedDict, total=False):
    """Where and how precisely to compute. The last three are Transformers' ways to say so."""

    device: str
    precision: Precision
    bf16: bool
    fp16: bool
    tf32: bool


def pop_machine(keywords: MachineKeywords) -> tuple[str, str]:
    """Removes those keywords, and returns the device and the precision that they ask for."""
    name = keywords.pop("precision", "auto")
    bf16, fp16 = keywords.pop("bf16", False), keywords.pop("fp16", False)
    tf32 = keywords.pop("tf32", False)
    flag = "bfloat16" if bf16 else "float16" if fp16 else "tf32" if tf32 else None
    if flag and name != "auto":
        raise ValueError("give either precision, or one of bf16, fp16 and tf32")
    return keywords.pop("device", "auto"), flag or name
