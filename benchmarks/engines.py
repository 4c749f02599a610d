"""A step on each engine, with the best settings found for it, in float32.

Each imports its own libraries, so that a process holds one engine's threads and memory.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from workloads import Batch, Workload

# Returns the logits, as something that NumPy can read.
Step = Callable[[Batch], Any]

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
        script = Path(__file__).with_name("onnx_export.py")
        subprocess.run([sys.executable, "-W", "ignore", script, folder, path], check=True)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(path, options)
    return lambda batch: session.run(
        None, {"attention_mask": np.ones_like(batch["input_ids"]), **batch}
    )[0]


def tapegrad_embedder(_work: Workload, model: Path, threads: int) -> Step:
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


def tapegrad_lstm(_work: Workload, folder: Path, threads: int) -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    x = tg.tensor(np.load(folder / "input.npy"), requires_grad=True)
    output_grad = tg.tensor(np.load(folder / "output_grad.npy"))
    weights = dict(np.load(folder / "weights.npz"))
    lstm = tg.nn.LSTM(x.shape[2], output_grad.shape[2], len(weights) // 4)
    lstm.load_state_dict(weights)

    def step(_batch: Batch) -> Any:
        lstm.zero_grad()
        x.grad = None
        with tg.Tape() as tape:
            output, _ = lstm(x)
        tape.backward(output, output_grad)
        return x.grad

    return step


def pytorch_lstm(_work: Workload, folder: Path, threads: int, onednn: bool = True) -> Step:
    import torch

    torch.set_num_threads(threads)
    torch.backends.mkldnn.enabled = onednn
    x = torch.tensor(np.load(folder / "input.npy"), requires_grad=True)
    output_grad = torch.tensor(np.load(folder / "output_grad.npy"))
    weights = {name: torch.tensor(array) for name, array in np.load(folder / "weights.npz").items()}
    lstm = torch.nn.LSTM(x.shape[2], output_grad.shape[2], len(weights) // 4)
    lstm.load_state_dict(weights)

    def step(_batch: Batch) -> Any:
        lstm.zero_grad()
        x.grad = None
        output, _ = lstm(x)
        output.backward(output_grad)
        return x.grad

    return step


ENGINES: dict[str, Callable[[Workload, Path, int], Step]] = {
    "tapegrad": tapegrad,
    "pytorch": pytorch,
    "pytorch-compiled": partial(pytorch, compiled=True),
    "onnxruntime": onnxruntime,
    "tapegrad-embedder": tapegrad_embedder,
    "sentence-transformers": sentence_transformers,
    "tapegrad-lstm": tapegrad_lstm,
    "pytorch-lstm": pytorch_lstm,
    "pytorch-native-lstm": partial(pytorch_lstm, onednn=False),
}
