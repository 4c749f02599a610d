"""From texts to vectors."""

from pathlib import Path

from engines import Engine, Step
from workloads import Workload


def tapegrad(_work: Workload, model: Path, threads: int) -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    embedder = tg.Embedder(model)
    return lambda batch: embedder(batch["texts"].tolist())


def sentence_transformers(_work: Workload, model: Path, threads: int) -> Step:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    embedder = SentenceTransformer(str(model), device="cpu")
    return lambda batch: embedder.encode(batch["texts"].tolist(), batch_size=64)


ENGINES: dict[str, Engine] = {"tapegrad": tapegrad, "sentence-transformers": sentence_transformers}
