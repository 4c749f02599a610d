"""What is measured: the models, their batches, and the ratios to reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy.typing as npt

Batch = dict[str, npt.NDArray[Any]]
Tokens = int | Literal["shuffled", "sorted"]  # In each row, or as SST-2's sentences have.

BASE = "google-bert/bert-base-uncased"
MINI = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MODERNBERT = "answerdotai/ModernBERT-base"
MPNET = "sentence-transformers/all-mpnet-base-v2"
DEBERTA = "deberta"  # With random weights.
REFERENCE = "reference"
TORCH = ("pytorch", "pytorch-compiled", "pytorch-bf16", "pytorch-compiled-bf16")
RUNTIMES = ("onnxruntime", "onnxruntime-int8", "openvino", "openvino-int8", "ctranslate2-int8")
SERVERS = (*TORCH, *RUNTIMES)
PRECISIONS = ("float32", "int16", "int8")


def precision_of(engine: str) -> str:
    """By the end of its name. OpenVINO chooses its own, which is bf16 where the CPU has it."""
    ending = engine.rpartition("-")[2]
    return (
        ending
        if ending in ("bf16", "int16", "int8")
        else "own"
        if engine == "openvino"
        else "float32"
    )


@dataclass(frozen=True)
class Workload:
    title: str
    model: str
    optimizer: Literal["sgd", "adamw"] | None  # None for inference.
    rows: int
    tokens: Tokens
    peers: tuple[str, ...]
    targets: Mapping[str, float] = field(default_factory=dict)  # By our precision.
    steps: int = 1  # In a turn.
    checkpointing: bool = False


def _training(
    title: str, model: str, rows: int, tokens: Tokens, steps: int = 1, **targets: float
) -> Workload:
    return Workload(title, model, "adamw", rows, tokens, TORCH, targets, steps)


WORKLOADS = {
    "sorted": _training("BERT-base, 32 rows, sorted", BASE, 32, "sorted", 2, int16=1.5, int8=2),
    "sorted8": _training("BERT-base, 8 rows, sorted", BASE, 8, "sorted", 3, int16=2.2, int8=3),
    "minilm": _training("MiniLM-L6, 32 rows, sorted", MINI, 32, "sorted", 6, int16=2.2, int8=2.8),
    "length512": _training("BERT-base, 4 x 512", BASE, 4, 512, int16=1.5, int8=2),
    "shuffled": _training("BERT-base, 32 rows, shuffled", BASE, 32, "shuffled"),
    "modernbert": _training(
        "ModernBERT-base, 32 rows, sorted", MODERNBERT, 32, "sorted", 2, int16=1.5
    ),
    "modernbert2048": _training("ModernBERT-base, 1 x 2,048", MODERNBERT, 1, 2048, int16=2),
    "mpnet": _training("MPNet-base, 32 rows, sorted", MPNET, 32, "sorted", 2),
    "deberta": _training("DeBERTa-v3-small, 32 rows, sorted", DEBERTA, 32, "sorted", 2),
    "reference": Workload("the reference step", REFERENCE, "sgd", 1, 512, TORCH, steps=4),
    "infer16": Workload(
        "inference, 1 x 16", BASE, None, 1, 16, SERVERS, {"int16": 1.2, "int8": 1.5}, steps=30
    ),
    "infer128": Workload(
        "inference, 1 x 128", BASE, None, 1, 128, SERVERS, {"int16": 1.1, "int8": 1.2}, steps=8
    ),
}

# Other sizes. 16 x 128 has as many tokens as 4 x 512, and so should need as much memory.
SCALING = {
    "batch320": Workload("320 rows", BASE, "adamw", 320, "shuffled", ()),
    "recomputed": Workload(
        "320 rows, checkpointed", BASE, "adamw", 320, "shuffled", (), checkpointing=True
    ),
    "length128": Workload("16 x 128", BASE, "adamw", 16, 128, ("pytorch",)),
    "mpnet512": Workload("MPNet-base, 4 x 512", MPNET, "adamw", 4, 512, ("pytorch",)),
    "deberta512": Workload("DeBERTa-v3-small, 4 x 512", DEBERTA, "adamw", 4, 512, ("pytorch",)),
    "rows3": Workload("BERT-base, 3 rows", BASE, "adamw", 3, "shuffled", (), steps=3),
    "rows128": Workload("MiniLM-L6, 128 rows", MINI, "adamw", 128, "shuffled", ()),
    "width312": Workload("4 layers of width 312", "width312", "adamw", 32, "shuffled", (), steps=4),
    "width1024": Workload("4 layers of width 1,024", "width1024", "adamw", 32, "shuffled", ()),
}
