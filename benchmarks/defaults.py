"""How well `train` does with no flags. DATA is a folder with the public sets of docs/results.md."""

import argparse
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

import tapegrad as tg
from quality import column
from workloads import MINI

# The training and test files, and their text and label columns.
SETS = {
    "Banking77": ("banking77/train.csv", "banking77/test.csv", "text", "category"),
    "SST-2": ("sst2/train.tsv", "sst2/dev.tsv", "sentence", "label"),
    "SST-5": ("sst5/train.tsv", "sst5/dev.tsv", "sentence", "label"),
}


@dataclass(frozen=True)
class Rows:
    texts: tuple[str, ...]
    labels: tuple[str, ...]

    def sample(self, per_class: int, seed: int) -> "Rows":
        """All of them for 0."""
        random, labels = np.random.default_rng(seed), np.array(self.labels)
        classes = (np.flatnonzero(labels == name) for name in np.unique(labels))
        chosen = np.concatenate([random.permutation(rows)[: per_class or None] for rows in classes])
        return Rows(tuple(self.texts[i] for i in chosen), tuple(self.labels[i] for i in chosen))


@cache
def embeddings(model: str, rows: Rows) -> Any:
    vectors = tg.Embedder(model)(rows.texts)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def regression_accuracies(model: str, samples: list[Rows], test: Rows) -> list[float]:
    """For the penalty that does best on the test rows, which favours the regression."""

    def accuracy(sample: Rows, strength: float) -> float:
        fitted = LogisticRegression(C=strength, max_iter=1000).fit(
            embeddings(model, sample), sample.labels
        )
        return 100 * float(fitted.score(embeddings(model, test), test.labels))

    return max(
        ([accuracy(one, strength) for one in samples] for strength in (1, 10, 100, 1000)), key=sum
    )


def finetuned(model: str, sample: Rows, test: Rows, seed: int) -> tuple[float, float, float]:
    """The accuracy, the mean confidence and the seconds of training."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        tg.finetune(model, texts=sample.texts, labels=sample.labels, output_dir=folder, seed=seed)
        seconds = time.perf_counter() - start
        results = tg.Pipeline(folder)(list(test.texts))
    right = [one["label"] == label for one, label in zip(results, test.labels, strict=True)]
    return 100 * float(np.mean(right)), 100 * float(np.mean([x["score"] for x in results])), seconds


def with_range(values: list[float]) -> str:
    spread = f" ({min(values):.1f} to {max(values):.1f})" if len(values) > 1 else ""
    return f"{np.mean(values):.1f}{spread}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=MINI)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--rows", nargs="+", type=int, default=[8, 32, 0], help="a class; 0 is all")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()

    print(
        "| Data | Rows a class | Regression | Accuracy | Confidence | Seconds |\n"
        + "|---" * 6
        + "|"
    )
    for name in args.sets:
        *files, text, label = SETS[name]
        train, test = (
            Rows(tuple(column(args.data / x, text)), tuple(column(args.data / x, label)))
            for x in files
        )
        for count in args.rows:
            samples = [train.sample(count, seed) for seed in args.seeds]
            baseline = with_range(regression_accuracies(args.model, samples, test)) if count else ""
            runs = [
                finetuned(args.model, x, test, seed)
                for x, seed in zip(samples, args.seeds, strict=True)
            ]
            _, confidence, seconds = np.mean(runs, axis=0)
            scores = f"{with_range([run[0] for run in runs])} | {confidence:.0f} | {seconds:.0f}"
            print(f"| {name} | {count or 'all'} | {baseline} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
