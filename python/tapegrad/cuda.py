"""Whether there are GPUs to move tensors to."""

from tapegrad import _C
from tapegrad._precision import precision

__all__ = ["device_count", "is_available", "precision"]


def device_count() -> int:
    """The GPUs that can be used. If there is none, `to("cuda")` says what is missing."""
    return _C.cuda_device_count()


def is_available() -> bool:
    """Whether there is at least one."""
    return device_count() > 0
