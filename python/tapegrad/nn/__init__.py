"""Modules and their parameters."""

from tapegrad.nn import functional, init
from tapegrad.nn.attention import MultiheadAttention
from tapegrad.nn.containers import ModuleDict, ModuleList, Sequential
from tapegrad.nn.layers import (
    GELU,
    Conv1d,
    Dropout,
    Embedding,
    Identity,
    LayerNorm,
    LeakyReLU,
    Linear,
    ReLU,
    RMSNorm,
    Sigmoid,
    SiLU,
    Tanh,
)
from tapegrad.nn.losses import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    KLDivLoss,
    L1Loss,
    MSELoss,
    NLLLoss,
)
from tapegrad.nn.lstm import LSTM
from tapegrad.nn.module import Module, Parameter
from tapegrad.nn.transformer import TransformerEncoderLayer

__all__ = [
    "GELU",
    "LSTM",
    "BCELoss",
    "BCEWithLogitsLoss",
    "Conv1d",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "Identity",
    "KLDivLoss",
    "L1Loss",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "MSELoss",
    "Module",
    "ModuleDict",
    "ModuleList",
    "MultiheadAttention",
    "NLLLoss",
    "Parameter",
    "RMSNorm",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "Tanh",
    "TransformerEncoderLayer",
    "functional",
    "init",
]
