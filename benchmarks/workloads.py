"""What is measured: the models, their batches, and the ratios to reach."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy.typing as npt

Batch = dict[str, npt.NDArray[Any]]

BASE = "google-bert/bert-base-uncased"
MINI = "sentence-transformers/all-MiniLM-L6-v2"
REFERENCE = "reference"
TORCH = ("pytorch", "pytorch-compiled")
SERVERS = (*TORCH, "onnxruntime")


@dataclass(frozen=True)
class Workload:
    title: str
    model: str
    optimizer: Literal["sgd", "adamw"] | None  # None for inference.
    rows: int
    tokens: int | Literal["shuffled", "sorted"]  # In each row, or as SST-2's sentences have.
    peers: tuple[str, ...]
    target: float | None = None
    steps: int = 1  # In a turn.
    checkpointing: bool = False


WORKLOADS = {
    "reference": Workload("the reference step", REFERENCE, "sgd", 1, 512, TORCH, 2.2, steps=4),
    "minilm": Workload("MiniLM-L6, shuffled", MINI, "adamw", 32, "shuffled", TORCH, 2.4, steps=3),
    "base": Workload("BERT-base, shuffled", BASE, "adamw", 32, "shuffled", TORCH, 2.3),
    "sorted": Workload(
        "BERT-base, sorted by length", BASE, "adamw", 32, "sorted", TORCH, 1.25, steps=2
    ),
    "infer128": Workload("inference, 1 x 128", BASE, None, 1, 128, SERVERS, 1.15, steps=8),
    "infer16": Workload("inference, 1 x 16", BASE, None, 1, 16, SERVERS, 1.1, steps=30),
}

# How time and memory grow. The last two have as many tokens, and so should need as much memory.
SCALING = {
    "batch320": Workload("320 rows", BASE, "adamw", 320, "shuffled", ()),
    "recomputed": Workload(
        "320 rows, checkpointed", BASE, "adamw", 320, "shuffled", (), checkpointing=True
    ),
    "length128": Workload("16 x 128", BASE, "adamw", 16, 128, ("pytorch",)),
    "length512": Workload("4 x 512", BASE, "adamw", 4, 512, ("pytorch",)),
}
