"""Training and inference of a classifier.

A batch with the key "probe" takes no step. It returns the gradient of one early weight, without
dropout, by which the engines' errors are compared.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engines import Engine, Step, in_each_precision, runtimes
from workloads import RUNTIMES, Batch, Workload

ADAMW: dict[str, Any] = {"lr": 2e-5, "weight_decay": 0}
SGD: dict[str, Any] = {"lr": 0.01}
PROBED = ("layer.0.intermediate.dense.weight", "layers.0.mlp.Wi.weight")


def _probed(parameters: dict[str, Any]) -> Any:
    return next(x for name, x in parameters.items() if name.endswith(PROBED))


def tapegrad(work: Workload, folder: Path, threads: int, precision: Any = "float32") -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(folder)

    def forward(batch: Batch) -> Any:
        with tg.precision(precision):
            return model(**batch)

    if work.optimizer is None:
        return lambda batch: forward(batch).logits

    if work.checkpointing:
        model.gradient_checkpointing_enable()
    parameters = dict(model.named_parameters())
    adamw = work.optimizer == "adamw"
    kind, options = (tg.optim.AdamW, ADAMW) if adamw else (tg.optim.SGD, SGD)
    optimizer = kind(parameters.values(), **options)

    def step(batch: Batch) -> Any:
        probing = batch.pop("probe", None) is not None
        if model.training == probing:
            model.train(not probing)
        with tg.Tape() as tape:
            output = forward(batch)
        tape.backward(output.loss)
        gradient = _probed(parameters).grad
        result = gradient.numpy() if probing else output.logits
        if not probing:
            if adamw:
                tg.optim.clip_grad_norm_(parameters.values(), 1.0)
            optimizer.step()
        optimizer.zero_grad()
        return result

    return step


def pytorch(
    work: Workload, folder: Path, threads: int, compiled: bool = False, bf16: bool = False
) -> Step:
    import torch
    from transformers import AutoModelForSequenceClassification

    torch.set_num_threads(threads)
    # Transformers takes SDPA wherever the model has it, which MPNet and DeBERTa do not.
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    trains = work.optimizer is not None
    if bf16 and not trains:
        model.to(torch.bfloat16)  # Autocast would convert the weights in every call.
    # Freezing lets the compiler pack the weights ahead of time.
    torch._inductor.config.freezing = not trains
    fast = torch.compile(model, dynamic=not isinstance(work.tokens, int)) if compiled else model

    def forward(module: Any, batch: Batch) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16 and trains):
            return module(**{name: torch.from_numpy(array) for name, array in batch.items()})

    if not trains:
        infer: Step = torch.inference_mode()(lambda batch: forward(fast, batch).logits.float())
        return infer

    parameters = dict(model.named_parameters())
    adamw = work.optimizer == "adamw"
    kind, options = (torch.optim.AdamW, ADAMW) if adamw else (torch.optim.SGD, SGD)
    optimizer = kind(parameters.values(), fused=True, **options)

    def step(batch: Batch) -> Any:
        probing = batch.pop("probe", None) is not None
        if model.training == probing:
            model.train(not probing)
        output = forward(model if probing else fast, batch)
        output.loss.backward()
        result = _probed(parameters).grad if probing else output.logits.detach().float()
        if not probing:
            if adamw:
                torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0)
            optimizer.step()
        optimizer.zero_grad()
        return result

    return step


def runtime(name: str, work: Workload, folder: Path, threads: int) -> Step:
    run = runtimes.load(name, folder, threads, (work.rows, int(work.tokens)))
    return lambda batch: run(batch["input_ids"], np.ones_like(batch["input_ids"]))


ENGINES: dict[str, Engine] = {
    **in_each_precision(tapegrad),
    "pytorch": pytorch,
    "pytorch-compiled": partial(pytorch, compiled=True),
    "pytorch-bf16": partial(pytorch, bf16=True),
    "pytorch-compiled-bf16": partial(pytorch, compiled=True, bf16=True),
    **{name: partial(runtime, name) for name in RUNTIMES},
}
