"""Training and inference of a classifier."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engines import Engine, Step
from workloads import Batch, Workload

ADAMW: dict[str, Any] = {"lr": 2e-5, "weight_decay": 0}
SGD: dict[str, Any] = {"lr": 0.01}


def tapegrad(work: Workload, folder: Path, threads: int) -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(folder)
    if work.optimizer is None:
        return lambda batch: model(**batch).logits

    model.train()
    if work.checkpointing:
        model.gradient_checkpointing_enable()
    parameters = list(model.parameters())
    adamw = work.optimizer == "adamw"
    optimizer = tg.optim.AdamW(parameters, **ADAMW) if adamw else tg.optim.SGD(parameters, **SGD)

    def step(batch: Batch) -> Any:
        with tg.Tape() as tape:
            output = model(**batch)
        tape.backward(output.loss)
        if adamw:
            tg.optim.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return output.logits

    return step


def pytorch(work: Workload, folder: Path, threads: int, compiled: bool = False) -> Step:
    import torch
    from transformers import AutoModelForSequenceClassification

    torch.set_num_threads(threads)
    model = AutoModelForSequenceClassification.from_pretrained(folder, attn_implementation="sdpa")
    model.train(work.optimizer is not None)
    if compiled:
        # Freezing lets the compiler pack the weights ahead of time.
        torch._inductor.config.freezing = work.optimizer is None
        model.compile(dynamic=not isinstance(work.tokens, int))

    def forward(batch: Batch) -> Any:
        return model(**{name: torch.from_numpy(array) for name, array in batch.items()})

    if work.optimizer is None:
        infer: Step = torch.inference_mode()(lambda batch: forward(batch).logits)
        return infer

    parameters = list(model.parameters())
    adamw = work.optimizer == "adamw"
    kind, options = (torch.optim.AdamW, ADAMW) if adamw else (torch.optim.SGD, SGD)
    optimizer = kind(parameters, fused=True, **options)

    def step(batch: Batch) -> Any:
        output = forward(batch)
        output.loss.backward()
        if adamw:
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return output.logits.detach()

    return step


def onnxruntime(_work: Workload, folder: Path, threads: int) -> Step:
    import onnxruntime as ort

    path = folder / "optimized.onnx"
    if not path.exists():
        script = Path(__file__).parents[1] / "onnx_export.py"
        subprocess.run([sys.executable, "-W", "ignore", script, folder, path], check=True)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(path, options)
    return lambda batch: session.run(
        None, {"attention_mask": np.ones_like(batch["input_ids"]), **batch}
    )[0]


ENGINES: dict[str, Engine] = {
    "tapegrad": tapegrad,
    "pytorch": pytorch,
    "pytorch-compiled": partial(pytorch, compiled=True),
    "onnxruntime": onnxruntime,
}
