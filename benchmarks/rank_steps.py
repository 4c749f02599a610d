"""One rank of a job that ranks.py starts. Rank 0 prints a step's time and loopback traffic."""

import json
import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path

from engines import Step
from engines.bert import ADAMW
from workloads import Batch

RANK = int(os.environ.get("OMPI_COMM_WORLD_RANK", 0))
RANKS = int(os.environ.get("OMPI_COMM_WORLD_SIZE", 1))
WARM_UP = 2


def rows_of(batch: Batch, rows: list[int]) -> Batch:
    """Padded to their own longest."""
    longest = batch["attention_mask"][rows].sum(1).max()
    return {name: x[rows, :longest] if x.ndim == 2 else x[rows] for name, x in batch.items()}


def tapegrad(folder: str, dense: bool = False) -> tuple[Step, Callable[[], object]]:
    import tapegrad as tg

    tg.set_num_threads(1)
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(folder).train()
    parameters = list(model.parameters())
    replicas, optimizer = tg.distributed.DataParallel(model), tg.optim.AdamW(parameters, **ADAMW)

    def step(batch: Batch) -> None:
        tokens = batch["attention_mask"].sum(1)
        rows = tg.distributed.share(range(len(tokens)), costs=tokens)
        with tg.Tape() as tape:
            loss = model(**rows_of(batch, rows)).loss
            if dense:  # Any other use of a table makes its gradient dense.
                loss += 0 * sum(x.sum() for name, x in model.named_parameters() if "embed" in name)
        replicas.backward(tape, loss, len(rows))
        tg.optim.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return step, tg.distributed.barrier


def pytorch(folder: str) -> tuple[Step, Callable[[], object]]:
    import torch
    from transformers import AutoModelForSequenceClassification

    torch.set_num_threads(1)
    model = AutoModelForSequenceClassification.from_pretrained(folder, attn_implementation="sdpa")
    optimizer = torch.optim.AdamW(model.train().parameters(), fused=True, **ADAMW)
    if RANKS > 1:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        meeting = f"file://{Path('meeting').resolve()}"
        torch.distributed.init_process_group("gloo", meeting, world_size=RANKS, rank=RANK)
        model = torch.nn.parallel.DistributedDataParallel(
            model, gradient_as_bucket_view=True, broadcast_buffers=False
        )

    def step(batch: Batch) -> None:
        own = rows_of(batch, list(range(RANK, len(batch["labels"]), RANKS)))
        model(**{name: torch.from_numpy(x.copy()) for name, x in own.items()}).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return step, torch.distributed.barrier if RANKS > 1 else lambda: None


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def main(engine: str, folder: str) -> None:
    batches = pickle.loads(Path("batches").read_bytes())
    step, barrier = pytorch(folder) if engine == "pytorch" else tapegrad(folder, engine == "dense")
    marks = []
    for some in batches[:WARM_UP], batches[WARM_UP:]:
        for batch in some:
            step(batch)
        barrier()
        marks.append((time.perf_counter(), loopback_bytes()))
    if RANK == 0:
        steps = len(batches) - WARM_UP
        print(json.dumps([(end - start) / steps for start, end in zip(*marks, strict=True)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
