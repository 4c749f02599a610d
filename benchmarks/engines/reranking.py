"""From a query and its passages to their logits. The peers sort the pairs by length."""

from functools import partial
from pathlib import Path
from typing import Any

from engines import Engine, Step, in_each_precision, runtimes
from workloads import RUNTIMES, Batch, Workload

# In a batch: the fastest of 1, 2, 4, 8 and 32.
ROWS = {"onnxruntime": 2, "openvino": 4, "ctranslate2": 2, "sentence-transformers": 4}


def tapegrad(_work: Workload, folder: Path, threads: int, precision: Any) -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    reranker = tg.Pipeline(folder, precision=precision)

    def step(batch: Batch) -> Any:
        ranked = reranker.rank(str(batch["query"]), batch["passages"].tolist())
        return [one["score"] for one in sorted(ranked, key=lambda one: one["corpus_id"])]

    return step


def _pairs(batch: Batch) -> list[tuple[str, str]]:
    return [(str(batch["query"]), passage) for passage in batch["passages"].tolist()]


def sentence_transformers(_work: Workload, folder: Path, threads: int) -> Step:
    import torch
    from sentence_transformers import CrossEncoder

    torch.set_num_threads(threads)
    reranker = CrossEncoder(str(folder), device="cpu")
    return lambda batch: reranker.predict(_pairs(batch), batch_size=ROWS["sentence-transformers"])


def runtime(name: str, _work: Workload, folder: Path, threads: int) -> Step:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    run, rows = runtimes.load(name, folder, threads), ROWS[name.partition("-")[0]]

    def step(batch: Batch) -> Any:
        pairs = [one.ids for one in tokenizer.encode_batch_fast(_pairs(batch))]
        return runtimes.by_length(pairs, rows, run)

    return step


ENGINES: dict[str, Engine] = {
    **in_each_precision(tapegrad),
    "sentence-transformers": sentence_transformers,
    **{name: partial(runtime, name) for name in RUNTIMES},
}
