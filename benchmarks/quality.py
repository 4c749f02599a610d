"""What int16 and int8 cost in quality. DATA is a folder with the public sets of docs/results.md."""

import argparse
import csv
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

import tapegrad as tg
from report import table
from workloads import BASE, MINI, MODERNBERT, MPNET, PRECISIONS

ROBERTA = "FacebookAI/roberta-base"
ALL: Any = PRECISIONS

# Short recipes: the files, the figure, and the options.
RECIPES: dict[str, tuple[str, str, str, dict[str, Any]]] = {
    "SST-2": ("sst2/train.tsv", "sst2/dev.tsv", "accuracy", {"learning_rate": 1e-4}),
    "Banking77": (
        "banking77/train.csv",
        "banking77/test.csv",
        "accuracy",
        {"learning_rate": 5e-4, "label_column_name": "category", "max_steps": 120},
    ),
    "STS-B": (
        "stsb/train.csv",
        "stsb/dev.csv",
        "pearson",
        {
            "learning_rate": 1e-4,
            "task": "regression",
            "column_names": ["sentence1", "sentence2", "score"],
            "max_steps": 180,
            "per_device_train_batch_size": 16,
        },
    ),
    "WNUT-17": (
        "wnut17/train.conll",
        "wnut17/dev.conll",
        "f1",
        {
            "learning_rate": 4e-4,
            "task": "token_classification",
            "per_device_train_batch_size": 16,
            "max_steps": 120,
        },
    ),
}


def column(path: Path, name: str) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".tsv" else {}
        return [row[name] for row in csv.DictReader(file, **dialect)]  # type: ignore[call-overload]


def score(model: str, recipe: str, data: Path, **changes: Any) -> float:
    train, validation, figure, options = RECIPES[recipe]
    usual = {
        "per_device_train_batch_size": 32,
        "max_steps": 60,
        "warmup_ratio": 0.1,
        "head_init": "random",
    }
    with tempfile.TemporaryDirectory() as folder:
        settings: Any = usual | options | changes
        result = tg.finetune(model, data / train, data / validation, output_dir=folder, **settings)
    return 100 * result.metrics[f"eval_{figure}"]


def training(data: Path) -> str:
    rows = []
    for recipe in RECIPES:
        runs = ([score(MINI, recipe, data, precision=one, seed=i) for i in range(5)] for one in ALL)
        cells = [f"{mean(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})" for scores in runs]
        rows.append([f"MiniLM-L6, {recipe}", *cells])
    short = {"learning_rate": 3e-5, "per_device_train_batch_size": 16, "max_steps": 80}
    scores = [score(ROBERTA, "SST-2", data, precision=one, **short) for one in ALL]
    rows.append(["RoBERTa-base, SST-2, one seed", *(f"{one:.1f}" for one in scores)])
    return table(["Run", *ALL], rows)


def gradient_errors(name: str, texts: list[str], labels: list[int]) -> list[str]:
    """Of all the layers' weights together, without dropout: in int16, int8 and bf16 autocast."""
    import torch
    from transformers import AutoModelForSequenceClassification

    def joined(gradients: dict[str, Any]) -> Any:
        layers = sorted(key for key in gradients if ".layer" in key)
        return np.concatenate([gradients[key].numpy().ravel() for key in layers])

    inputs = tg.Tokenizer(name)(texts) | {"labels": np.array(labels)}
    del inputs["token_type_ids"]
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(name, num_labels=2)
    found = []
    for precision in ALL:
        with tg.precision(precision), tg.Tape() as tape:
            loss: Any = model(**inputs).loss
        tape.backward(loss)
        found.append(joined({key: x.grad for key, x in model.named_parameters()}))
        model.zero_grad()

    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        theirs = AutoModelForSequenceClassification.from_pretrained(folder)
        with torch.autocast("cpu", torch.bfloat16):
            loss = theirs(**{key: torch.from_numpy(x) for key, x in inputs.items()}).loss
        loss.backward()
        found.append(joined({key: x.grad for key, x in theirs.named_parameters()}))
    return [f"{np.linalg.norm(one - found[0]) / np.linalg.norm(found[0]):.1e}" for one in found[1:]]


def gradients(data: Path) -> str:
    texts, labels = (column(data / "sst2/train.tsv", name)[:16] for name in ("sentence", "label"))
    rows = [
        [name, *gradient_errors(name, texts, list(map(int, labels)))]
        for name in (MINI, BASE, ROBERTA, MPNET, MODERNBERT)
    ]
    return table(["Model", "int16", "int8", "PyTorch's bf16 autocast"], rows)


def wnut_in_conll_types(data: Path) -> tuple[list[list[str]], list[list[str]]]:
    """The published NER model has other types than WNUT-17."""
    types = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}
    sentences = (data / "wnut17/dev.conll").read_text(encoding="utf-8").strip().split("\n\n")
    rows = [[line.split("\t") for line in sentence.splitlines()] for sentence in sentences]
    tags = [[x if x == "O" else x[:2] + types.get(x[2:], "MISC") for _, x in row] for row in rows]
    return [[word for word, _ in row] for row in rows], tags


def inference(data: Path, sst2_model: str | None, banking77_model: str | None) -> str:
    words, tags = wnut_in_conll_types(data)
    squad = json.loads((data / "squad/xquad.en.json").read_text(encoding="utf-8"))["data"]
    asked = [
        (one, part["context"])
        for page in squad
        for part in page["paragraphs"]
        for one in part["qas"]
    ]
    sentences, classes = (column(data / "sst2/dev.tsv", name) for name in ("sentence", "label"))
    cases: list[tuple[str, str, Any, Any]] = [
        (
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            "accuracy",
            sentences,
            classes,
        ),
        ("dslim/bert-base-NER", "f1", words, tags),
        (
            "distilbert/distilbert-base-cased-distilled-squad",
            "f1",
            [(one["question"], context) for one, context in asked],
            [one["answers"][0]["text"] for one, _ in asked],
        ),
    ]
    if sst2_model:
        cases.append((sst2_model, "accuracy", sentences, classes))
    queries, intents = (column(data / "banking77/test.csv", name) for name in ("text", "category"))
    if banking77_model:
        cases.append((banking77_model, "accuracy", queries, intents))
    rows = []
    for name, figure, texts, labels in cases:
        cells, exact = [], None
        for precision in ALL:
            pipeline = tg.Pipeline(name, precision=precision)
            found = decisions(pipeline(texts), texts)
            exact = exact or found
            same = mean(a == b for a, b in zip(found, exact, strict=True))
            value = pipeline.evaluate(texts=texts, labels=labels)[figure]
            cells.append(f"{value if value > 1 else 100 * value:.2f} ({same:.1%})")
        rows.append([f"`{name}`, {figure}", *cells])

    for name in MINI, MPNET, MODERNBERT:
        vectors = [tg.Embedder(name, precision=precision)(queries) for precision in ALL]
        units = [x / np.linalg.norm(x, axis=1, keepdims=True) for x in vectors]
        cosines = (f"{(x * units[0]).sum(1).mean():.5f}" for x in units)
        rows.append([f"`{name}`, mean cosine", *cosines])
    return table(["Model and figure (labels kept)", *ALL], rows)


def decisions(predictions: list[dict[str, Any]], texts: list[Any]) -> list[Any]:
    """Each text's label or answer, or each word's type of entity."""
    if "entities" not in predictions[0]:
        return [one.get("label", one.get("answer")) for one in predictions]
    found = []
    for one, words in zip(predictions, texts, strict=True):
        for start in np.cumsum([0, *(len(word) + 1 for word in words[:-1])]):
            found.append([x["label"] for x in one["entities"] if x["start"] <= start < x["end"]])
    return found


def main() -> None:
    parts: dict[str, Callable[[], str]] = {
        "gradients": lambda: gradients(args.data),
        "inference": lambda: inference(args.data, args.sst2_model, args.banking77_model),
        "training": lambda: training(args.data),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for flag in "--sst2_model", "--banking77_model":
        parser.add_argument(flag, help="another classifier to score in each precision")
    args = parser.parse_args()
    for name in args.only:
        print(parts[name](), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
