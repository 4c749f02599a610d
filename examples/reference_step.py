"""One training step of a two-layer BERT, written out in primitive ops, and checked.

The expected numbers come from a float64 TensorFlow graph of the same model, with dropout off.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import tapegrad as tg
import tapegrad.nn.functional as F

HEADS = 12
EXPECTED = json.loads(
    (Path(__file__).parents[1] / "tests/fixtures/models/bert_step.json").read_text()
)


def pattern(stream: int, shape: list[int]) -> npt.NDArray[np.float64]:
    """The numbers from -1 to 1 that define the weights, by SplitMix64."""
    z: npt.NDArray[Any] = np.arange(math.prod(shape), dtype=np.uint64) + np.uint64(
        (stream << 32) + 0x9E3779B97F4A7C15
    )
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((z ^ (z >> 31)) >> 40, np.float64).reshape(shape) / 2**23 - 1


weights = {
    p["name"]: tg.tensor(
        p["offset"] + p["scale"] * pattern(p["stream"], p["shape"]),
        dtype=tg.float32,
        requires_grad=True,
    )
    for p in EXPECTED["parameters"]
}


def dense(name: str, x: tg.Tensor) -> tg.Tensor:
    return tg.einsum("...i,oi->...o", x, weights[f"{name}.weight"]) + weights[f"{name}.bias"]


def norm(name: str, x: tg.Tensor) -> tg.Tensor:
    centred = x - x.mean(-1, keepdim=True)
    unit = centred * tg.rsqrt((centred**2).mean(-1, keepdim=True) + 1e-12)
    return unit * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]


def gelu(x: tg.Tensor) -> tg.Tensor:
    return x / 2 * (1 + tg.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def encoder_layer(name: str, x: tg.Tensor, seen: tg.Tensor, dropout: float) -> tg.Tensor:
    query, key, value = (
        dense(f"{name}.attention.self.{part}", x).reshape(len(x), HEADS, -1)
        for part in ("query", "key", "value")
    )
    scores = tg.where(seen, tg.einsum("qhd,khd->hqk", query, key) / 8, -math.inf)
    context = tg.einsum("hqk,khd->qhd", F.dropout(scores.softmax(-1), dropout), value).flatten(1)
    x = norm(
        f"{name}.attention.output",
        x + F.dropout(dense(f"{name}.attention.output.dense", context), dropout),
    )
    hidden = gelu(dense(f"{name}.intermediate.dense", x))
    return norm(f"{name}.output", x + F.dropout(dense(f"{name}.output.dense", hidden), dropout))


def classify(dropout: float = 0) -> tg.Tensor:
    def look_up(table: str, ids: list[int]) -> tg.Tensor:
        return F.embedding(tg.tensor(ids), weights[f"bert.embeddings.{table}_embeddings.weight"])

    x = look_up("word", EXPECTED["input_ids"]) + look_up("token_type", EXPECTED["token_type_ids"])
    x = F.dropout(norm("bert.embeddings", x + look_up("position", list(range(len(x))))), dropout)
    for layer in range(2):
        x = encoder_layer(
            f"bert.encoder.layer.{layer}", x, tg.tensor(EXPECTED["attention_mask"]) == 1, dropout
        )
    return dense("classifier", F.dropout(tg.tanh(dense("bert.pooler.dense", x[0])), dropout))


def train_step(dropout: float) -> float:
    with tg.Tape() as tape:
        # That graph treats logits as probabilities. To train, use cross-entropy on the logits.
        log_probabilities = classify(dropout).clamp(1e-7, 1 - 1e-7).log()
        loss = F.cross_entropy(log_probabilities[None], tg.tensor([EXPECTED["label"]]))
    tape.backward(loss)
    optimizer.step()
    optimizer.zero_grad()
    return float(loss)


def check(what: str, actual: npt.ArrayLike, expected: npt.ArrayLike, tolerance: float) -> None:
    if not np.allclose(actual, expected, rtol=0, atol=tolerance):
        raise SystemExit(f"{what}: got {actual!r}, but expected {expected!r}")


optimizer = tg.optim.SGD(weights.values(), lr=0.01)
before = {name: weight.double().numpy() for name, weight in weights.items()}
check("logits before", classify(), EXPECTED["logits_before"], 1e-4)
check("loss", train_step(dropout=0), EXPECTED["loss"], 1e-4)
check("logits after", classify(), EXPECTED["logits_after"], 1e-4)
for p in EXPECTED["parameters"]:
    change = weights[p["name"]].numpy() - before[p["name"]]
    measures = [np.linalg.norm(change), np.sum(change * pattern(p["stream"] + 500, p["shape"]))]
    check(
        p["name"], measures, [p["change_norm"], p["change_probe"]], 2e-3 * p["change_norm"] + 1e-7
    )
print(f"the loss, the logits and all {len(weights)} updates match")
print(f"another step, with dropout: loss {train_step(dropout=0.1):.4f}")
