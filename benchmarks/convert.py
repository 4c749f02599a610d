"""Usage: convert.py RUNTIME FOLDER. Converts the BERT in FOLDER, and writes FOLDER/RUNTIME.

OpenVINO's int8 is calibrated on FOLDER/calibration.npy: rows of ids, padded with zeros.
"""

import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from engines.runtimes import inputs


def for_onnxruntime(model: Any, folder: Path, out: Path, int8: bool) -> None:
    from onnxruntime import quantization
    from onnxruntime.transformers.optimizer import optimize_model

    optimized = optimize_model(_export(model, folder), "bert")
    if optimized.get_fused_operator_statistics()["Attention"] != model.config.num_hidden_layers:
        raise SystemExit("ONNX Runtime's optimizer no longer fuses this attention")
    optimized.save_model_to_file(str(out / "model.onnx"))
    if int8:
        options = {"DefaultTensorType": 1}  # Float, which the fused ops do not declare.
        quantization.quantize_dynamic(
            out / "model.onnx",
            out / "model.onnx",
            per_channel=True,
            reduce_range="vnni" not in Path("/proc/cpuinfo").read_text(),  # Or its sums saturate.
            extra_options=options,
        )


def for_openvino(model: Any, folder: Path, out: Path, int8: bool) -> None:
    import nncf
    import openvino as ov

    converted = ov.convert_model(_export(model, folder))
    if int8:
        rows = [row[row != 0][None] for row in np.load(folder / "calibration.npy")]
        data = nncf.Dataset([inputs(ids, np.ones_like(ids), len(converted.inputs)) for ids in rows])
        converted = nncf.quantize(
            converted, data, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(rows)
        )
    ov.save_model(converted, out / "model.xml", compress_to_fp16=False)


def for_ctranslate2(model: Any, folder: Path, out: Path, int8: bool) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(str(folder)).convert(
        str(out), quantization="int8" if int8 else None, force=True
    )
    head = model.classifier.state_dict() if hasattr(model, "classifier") else {}
    np.savez(out / "head.npz", **head)


def _export(model: Any, folder: Path) -> str:
    path, names = folder / "plain.onnx", ["input_ids", "attention_mask"]
    if model.config.num_labels == 1:
        names.append("token_type_ids")
    if not path.exists():
        model.forward = _plain_forward(model)
        torch.onnx.export(
            model,
            tuple(torch.ones(2, 16, dtype=torch.int64) for _ in names),
            path,
            input_names=names,
            dynamic_axes={name: {0: "batch", 1: "length"} for name in names},
            dynamo=False,
        )
    return str(path)


def _plain_forward(model: Any) -> Callable[..., Any]:
    """The optimizers match patterns, and do not know those of today's Transformers."""

    def forward(input_ids: Any, attention_mask: Any, token_type_ids: Any = None) -> Any:
        x = model.base_model.embeddings(input_ids, token_type_ids)
        mask = (1.0 - attention_mask.unsqueeze(1).unsqueeze(2).to(torch.float32)) * -10000.0
        for layer in model.base_model.encoder.layer:
            attention = layer.attention.self
            heads, size = attention.num_attention_heads, attention.attention_head_size
            query, key, value = (
                project(x).view(x.size(0), x.size(1), heads, size).permute(0, 2, 1, 3)
                for project in (attention.query, attention.key, attention.value)
            )
            weights = torch.softmax(query @ key.transpose(-1, -2) / math.sqrt(size) + mask, -1)
            context = (weights @ value).permute(0, 2, 1, 3)
            context = context.reshape(x.size(0), x.size(1), heads * size)
            x = layer.feed_forward_chunk(layer.attention.output(context, x))
        return model.classifier(model.bert.pooler(x)) if hasattr(model, "classifier") else x

    return forward


def main(runtime: str, folder: Path) -> None:
    converters = {
        "onnxruntime": for_onnxruntime,
        "openvino": for_openvino,
        "ctranslate2": for_ctranslate2,
    }
    kind = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    model = getattr(transformers, kind).from_pretrained(folder)
    out = Path(tempfile.mkdtemp(dir=folder))
    converters[runtime.partition("-")[0]](model, folder, out, runtime.endswith("-int8"))
    out.rename(folder / runtime)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
