"""Exports a BERT classifier so that ONNX Runtime's transformer optimizer fuses all of it."""

import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForSequenceClassification


def export(folder: Path, path: Path) -> None:
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    model.forward = _plain_forward(model)
    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        model,
        tuple(torch.ones(2, 16, dtype=torch.int64) for _ in names),
        path.with_stem("plain"),
        input_names=names,
        dynamic_axes={name: {0: "batch", 1: "length"} for name in names},
        dynamo=False,
    )
    optimized = optimize_model(str(path.with_stem("plain")), "bert")
    if optimized.get_fused_operator_statistics()["Attention"] != model.config.num_hidden_layers:
        raise SystemExit("ONNX Runtime's optimizer no longer fuses this attention")
    optimized.save_model_to_file(str(path))


def _plain_forward(model: Any) -> Callable[[Any, Any], Any]:
    """The optimizer matches patterns, and does not know those of today's Transformers."""

    def forward(input_ids: Any, attention_mask: Any) -> Any:
        x = model.bert.embeddings(input_ids)
        mask = (1.0 - attention_mask.unsqueeze(1).unsqueeze(2).to(torch.float32)) * -10000.0
        for layer in model.bert.encoder.layer:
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
        return model.classifier(model.bert.pooler(x))

    return forward


if __name__ == "__main__":
    export(*map(Path, sys.argv[1:]))
