"""MiniLM as a student of BERT-base on SST-2. DATA is a folder with the sets of docs/results.md.

Only some training rows keep their labels. The teacher learns from those, and labels the rest.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import tapegrad as tg
from quality import column
from report import table
from workloads import BASE, MINI


def accuracy_of(folder: Path, test: Path) -> float:
    return 100 * float(tg.Pipeline(folder).evaluate(test)["accuracy"])


def speed_of(folder: Path, texts: list[str], precision: Any) -> str:
    """Texts in a second, with their tokenizing."""
    pipeline = tg.Pipeline(folder, precision=precision)
    pipeline(texts[:64])
    start = time.perf_counter()
    pipeline(texts)
    return f"{len(texts) / (time.perf_counter() - start):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--labelled", type=int, default=1000, help="rows that keep their labels")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3], help="of the students")
    args = parser.parse_args()
    training, test = args.data / "sst2/train.tsv", args.data / "sst2/dev.tsv"
    rows = list(zip(column(training, "sentence"), column(training, "label"), strict=True))
    random.Random(0).shuffle(rows)
    texts, labels = zip(*rows[: args.labelled], strict=True)
    rest = [text for text, _ in rows[args.labelled :]]

    with tempfile.TemporaryDirectory() as scratch:

        def train(model: str, name: str, **options: Any) -> Path:
            folder = Path(scratch, name)
            tg.finetune(model, texts=texts, labels=labels, output_dir=folder, **options)
            return folder

        teacher = train(BASE, "teacher")
        unlabeled = {"text": rest} if rest else None
        taught = {"teacher_model_name_or_path": str(teacher), "unlabeled_file": unlabeled}
        models = {
            "BERT-base, the teacher": [teacher],
            "MiniLM-L6 alone": [train(MINI, f"alone{x}", seed=x) for x in args.seeds],
            "MiniLM-L6, distilled": [
                train(MINI, f"taught{x}", seed=x, **taught) for x in args.seeds
            ],
        }
        results = []
        for name, folders in models.items():
            scores = [accuracy_of(folder, test) for folder in folders]
            each = ", ".join(f"{score:.1f}" for score in scores)
            speeds = [
                speed_of(folders[0], column(test, "sentence"), x) for x in ("float32", "int8")
            ]
            results.append([name, f"{statistics.mean(scores):.1f} ({each})", *speeds])
    print(table(["Model", "Accuracy", "Texts/s, float32", "Texts/s, int8"], results))


if __name__ == "__main__":
    main()
