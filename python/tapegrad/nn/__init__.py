"""Modules and their parameters."""

from tapegrad.nn import functional, init
from tapegrad.nn.attention import MultiheadAttention
from tapegrad.nn.containers import ModuleList, Sequential
from tapegrad.nn.layers import (
    GELU,
    Conv1d,
    Dropout,
    Embedding,
    Identity,
    LayerNorm,
    Linear,
    ReLU,
    Sigmoid,
    Tanh,
)
from tapegrad.nn.lstm import LSTM
from tapegrad.nn.module import Module, Parameter

__all__ = [
    "GELU",
    "LSTM",
    "Conv1d",
    "Dropout",
    "Embedding",
    "Identity",
    "LayerNorm",
    "Linear",
    "Module",
    "ModuleList",
    "MultiheadAttention",
    "Parameter",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Tanh",
    "functional",
    "init",
]
