"""A BERT on the inference runtimes: ids and a mask in; logits, or without a head states, out."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[Any, Any], Any]


def load(name: str, folder: Path, threads: int, shape: tuple[int, int] | None = None) -> Run:
    """`shape` is that of every batch, if they have one."""
    # Converting takes more memory than running, so another process does it.
    converted = folder / name
    if not converted.exists():
        script = Path(__file__).parents[1] / "convert.py"
        subprocess.run([sys.executable, "-W", "ignore", script, name, folder], check=True)
    if name.startswith("onnxruntime"):
        return _onnxruntime(converted, threads)
    if name.startswith("openvino"):
        return _openvino(converted, threads, shape)
    return _ctranslate2(converted, threads)


def _onnxruntime(converted: Path, threads: int) -> Run:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(converted / "model.onnx", options)
    return lambda ids, mask: session.run(None, {"input_ids": ids, "attention_mask": mask})[0]


def _openvino(converted: Path, threads: int, shape: tuple[int, int] | None) -> Run:
    import openvino as ov

    core = ov.Core()
    model = core.read_model(converted / "model.xml")
    if shape:
        model.reshape({name: list(shape) for name in ("input_ids", "attention_mask")})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda ids, mask: request.infer({"input_ids": ids, "attention_mask": mask})[0]


def _ctranslate2(converted: Path, threads: int) -> Run:
    """It has no classifier, which is one small product in NumPy."""
    import ctranslate2

    encoder = ctranslate2.Encoder(str(converted), compute_type="int8", intra_threads=threads)
    head = dict(np.load(converted / "head.npz"))

    def run(ids: Any, mask: Any) -> Any:
        output = encoder.forward_batch(
            [row[kept == 1].tolist() for row, kept in zip(ids, mask, strict=True)]
        )
        if not head:
            return np.array(output.last_hidden_state)
        return np.array(output.pooler_output) @ head["weight"].T + head["bias"]

    return run
