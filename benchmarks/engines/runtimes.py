"""A BERT on the inference runtimes: ids and a mask in; logits, or without a head states, out."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[Any, Any], Any]
SEPARATOR = 102


def token_types(ids: Any) -> Any:
    """1 for the second text of each pair."""
    ends = ids == SEPARATOR
    return (np.cumsum(ends, axis=1) - ends == 1).astype(np.int64)


def inputs(ids: Any, mask: Any, count: int) -> dict[str, Any]:
    """For an exported model that has `count` of them."""
    types = {"token_type_ids": token_types(ids)} if count == 3 else {}
    return {"input_ids": ids, "attention_mask": mask, **types}


def load(name: str, folder: Path, threads: int, shape: tuple[int, int] | None = None) -> Run:
    """`shape` is that of every batch, if they have one. A model with one output takes pairs."""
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


def by_length(texts: list[list[int]], rows: int, run: Run) -> Any:
    """A result for each text's ids. They are sorted, and padded in batches of `rows`."""
    order = np.argsort([len(ids) for ids in texts])
    results = []
    for first in range(0, len(texts), rows):
        chosen = [texts[i] for i in order[first : first + rows]]
        ids = np.array([row + [0] * (len(chosen[-1]) - len(row)) for row in chosen])
        results.append(run(ids, (ids != 0).astype(np.int64)))
    return np.concatenate(results)[np.argsort(order)]


def _onnxruntime(converted: Path, threads: int) -> Run:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(converted / "model.onnx", options)
    count = len(session.get_inputs())
    return lambda ids, mask: session.run(None, inputs(ids, mask, count))[0]


def _openvino(converted: Path, threads: int, shape: tuple[int, int] | None) -> Run:
    import openvino as ov

    core = ov.Core()
    model = core.read_model(converted / "model.xml")
    if shape:
        model.reshape({name: list(shape) for name in ("input_ids", "attention_mask")})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    count = len(model.inputs)
    return lambda ids, mask: request.infer(inputs(ids, mask, count))[0]


def _ctranslate2(converted: Path, threads: int) -> Run:
    """It has no classifier, which is one small product in NumPy."""
    import ctranslate2

    encoder = ctranslate2.Encoder(str(converted), compute_type="int8", intra_threads=threads)
    head = dict(np.load(converted / "head.npz"))
    takes_pairs = len(head.get("bias", [])) == 1

    def run(ids: Any, mask: Any) -> Any:
        def unpadded(rows: Any) -> list[list[int]]:
            return [row[kept == 1].tolist() for row, kept in zip(rows, mask, strict=True)]

        types = unpadded(token_types(ids)) if takes_pairs else None
        output = encoder.forward_batch(unpadded(ids), token_type_ids=types)
        if not head:
            return np.array(output.last_hidden_state)
        return np.array(output.pooler_output) @ head["weight"].T + head["bias"]

    return run
