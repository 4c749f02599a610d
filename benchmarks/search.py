"""Whole runs of `train --task embedding` beside sentence-transformers, from start to saved model.

DATA is a folder with the public sets of docs/results.md. Both score the model before and after.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import BUILD
from report import table
from workloads import MINI

RECIPE = "--learning_rate 1e-4 --warmup_ratio 0.1 --per_device_train_batch_size 32 --max_steps 180"
# The training and test files, how to read them, and the score.
SETS = {
    "STS-B": ("stsb/train.csv", "stsb/dev.csv", "--column_names=text1,text2,score", "spearman"),
    "Banking77": (
        "banking77/train.csv",
        "banking77/test.csv",
        "--label_column_name=category",
        "ndcg@10",
    ),
}
PEER = [sys.executable, str(Path(__file__).with_name("sentence_transformers_finetune.py"))]
ENGINES = {
    "tapegrad": [
        str(BUILD / "bin/bert_finetune"),
        "train",
        "--task=embedding",
        "--precision=int16",
    ],
    "eager": PEER,
    "compiled": [*PEER, "--compile"],
    "bf16": [*PEER, "--bf16"],
    "sorted": [*PEER, "--sorted_parts=4"],
    "sorted-compiled": [*PEER, "--sorted_parts=4", "--compile"],
}


def run(engine: str, name: str, data: Path, seed: int) -> list[str]:
    """A row of the table."""
    training, test, columns, metric = SETS[name]
    files = [f"--train_file={data / training}", f"--validation_file={data / test}", columns]
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--model_name_or_path={MINI}", f"--output_dir={folder}", f"--seed={seed}"]
        start = time.perf_counter()
        printed = subprocess.check_output([*ENGINES[engine], *files, *flags, *RECIPE.split()])
        seconds = time.perf_counter() - start
    score = json.loads(printed.splitlines()[-1])[f"eval_{metric}"]
    row = [name, engine, str(seed), f"{metric} {100 * score:.2f}", f"{seconds:.0f} s"]
    print(*row, file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument(
        "--engines", nargs="+", choices=ENGINES, default=["tapegrad", "eager", "sorted"]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    args = parser.parse_args()
    rows = [
        run(engine, name, args.data, seed)
        for name in args.sets
        for seed in args.seeds
        for engine in args.engines
    ]
    print(table(["Data", "Engine", "Seed", "Score", "Time"], rows))


if __name__ == "__main__":
    main()
