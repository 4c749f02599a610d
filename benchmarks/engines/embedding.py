"""From texts to vectors. The peers sort their texts by length, and take 64 at a time."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engines import Engine, Step, in_each_precision, runtimes
from workloads import RUNTIMES, Batch, Workload

ROWS = 64


def tapegrad(_work: Workload, folder: Path, threads: int, precision: Any) -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    embedder = tg.Embedder(folder, precision=precision)
    return lambda batch: embedder(batch["texts"].tolist())


def sentence_transformers(_work: Workload, folder: Path, threads: int, bf16: bool = False) -> Step:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    embedder = SentenceTransformer(str(folder), device="cpu").to(
        torch.bfloat16 if bf16 else torch.float32
    )
    return lambda batch: embedder.encode(batch["texts"].tolist(), batch_size=ROWS)


def runtime(name: str, _work: Workload, folder: Path, threads: int) -> Step:
    """With MiniLM's own modules: the mean, normalized."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    run = runtimes.load(name, folder, threads)

    def sums(ids: Any, mask: Any) -> Any:
        return (mask[:, None].astype(np.float32) @ run(ids, mask))[:, 0]

    def step(batch: Batch) -> Any:
        texts = [one.ids for one in tokenizer.encode_batch_fast(batch["texts"].tolist())]
        vectors = runtimes.by_length(texts, ROWS, sums)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return step


ENGINES: dict[str, Engine] = {
    **in_each_precision(tapegrad),
    "sentence-transformers": sentence_transformers,
    "sentence-transformers-bf16": partial(sentence_transformers, bf16=True),
    **{name: partial(runtime, name) for name in RUNTIMES},
}
