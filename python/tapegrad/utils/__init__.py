"""The namespace in which PyTorch keeps `data`."""

from tapegrad.utils import data

__all__ = ["data"]
