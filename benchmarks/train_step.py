"""Times a fine-tuning step of bert_finetune against PyTorch eager with Transformers.

Each round draws a sample of the file. Both sides train on it for two epochs of shuffled batches,
with AdamW, clipping and dropout, and the second epoch is timed. They take turns, so that a machine
whose speed drifts affects both. Needs `pip install torch transformers`.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

PROGRAM = Path(__file__).parents[1] / "build/bin/bert_finetune"
LEARNING_RATE = 2e-5


def time_tapegrad(args: argparse.Namespace, rows: list[str]) -> float:
    """Seconds per step, from the moments at which the program logs its steps."""
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.tsv")
        sample.write_text("\n".join(["text\tlabel", *rows]), encoding="utf-8")
        flags = {
            "model_name_or_path": args.model,
            "train_file": sample,
            "output_dir": Path(folder, "out"),
            "per_device_train_batch_size": args.batch_size,
            "learning_rate": LEARNING_RATE,
            "num_train_epochs": 2,
            "logging_steps": 1,
            "threads": args.threads,
        }
        command = [str(PROGRAM), "train", *(f"--{name}={value}" for name, value in flags.items())]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            lines = [(time.perf_counter(), line) for line in process.stderr or []]
    if process.returncode != 0:
        raise SystemExit(lines[-1][1])
    moments = [moment for moment, line in lines if line.startswith("step ")]
    return float((moments[-1] - moments[-1 - args.steps]) / args.steps)


def time_pytorch(args: argparse.Namespace, rows: list[str]) -> float:
    """Seconds per step, with SDPA, fused AdamW and padding to the longest text of each batch."""
    torch.set_num_threads(args.threads)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSequenceClassification.from_pretrained(
        args.model, attn_implementation="sdpa"
    ).train()
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=0, fused=True)

    for _epoch in range(2):
        batches = []
        shuffled = [row.split("\t") for row in random.sample(rows, len(rows))]
        for first in range(0, len(rows), args.batch_size):
            texts, labels = zip(*shuffled[first : first + args.batch_size], strict=True)
            inputs = tokenizer(
                list(texts), padding=True, truncation=True, max_length=128, return_tensors="pt"
            )
            batches.append({**inputs, "labels": torch.tensor([int(label) for label in labels])})

        start = time.perf_counter()
        for batch in batches:
            model(**batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
    return (time.perf_counter() - start) / len(batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train_file", type=Path, help="a TSV with a header: text, then 0 or 1")
    parser.add_argument("--model", default="google-bert/bert-base-uncased")
    parser.add_argument("--batch_size", type=int, default=32)
    parser.add_argument("--steps", type=int, default=5, help="timed steps in a round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    random.seed(0)
    rows = args.train_file.read_text(encoding="utf-8").splitlines()[1:]
    ratios = []
    for _round in range(args.rounds):
        sample = random.sample(rows, args.steps * args.batch_size)
        ours, theirs = time_tapegrad(args, sample), time_pytorch(args, sample)
        ratios.append(theirs / ours)
        print(f"tapegrad {ours:.3f} s, PyTorch {theirs:.3f} s: {ratios[-1]:.2f}x", flush=True)
    print(f"median: {statistics.median(ratios):.2f}x (PyTorch {torch.__version__})")


if __name__ == "__main__":
    main()
