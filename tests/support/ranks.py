"""Runs jobs of several processes, as a user would."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import PROGRAM, ROOT, TINY
from support.programs import run

import tapegrad as tg

needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="Open MPI is not installed")
# The last option spares each job a search for network cards.
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --timeout 120 --mca pml ob1".split()
LOOPBACK = "--mca btl self,tcp --mca btl_tcp_if_include lo".split()


def on_ranks(count, *command, launcher=MPIRUN, **options):
    """One rank is a plain process."""
    return run(*([*launcher, "-n", count] if count > 1 else []), *command, **options)


def run_script(count, script, **options):
    """The script has `tg`, `np`, `dist` and `rank`, and can import the tests' support."""
    start = f"import sys; sys.path.append('{ROOT}/tests')\nimport numpy as np, tapegrad as tg\n"
    Path("script.py").write_text(f"{start}dist = tg.distributed\nrank = dist.get_rank()\n{script}")
    return on_ranks(count, sys.executable, "script.py", **options)


def write_texts(name="texts.csv", rows=25):
    """Of 1 to 20 words, and three labels."""
    random, words = np.random.default_rng(rows), (TINY / "vocab.txt").read_text().split()[5:23]
    texts = (" ".join(random.choice(words, random.integers(1, 21))) for _ in range(rows))
    Path(name).write_text("text,label\n" + "".join(f'"{x}",{len(x) % 3}\n' for x in texts))


def train_command(folder, batch, flags="", model=TINY):
    """With 25 rows and a global batch of 6, each epoch ends with a single row."""
    flags += "" if "--num_train_epochs" in flags else " --num_train_epochs 3"
    return shlex.split(
        f"{PROGRAM} train --model_name_or_path {model} --ignore_mismatched_sizes "
        f"--train_file texts.csv --output_dir {folder} --per_device_train_batch_size {batch} "
        f"--optim sgd --momentum 0.9 --learning_rate 0.02 --logging_steps 1 {flags}"
    )


def log_of(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def largest_difference(*folders):
    """Between the weights of two classifiers."""
    kind = tg.models.AutoModelForSequenceClassification
    a, b = (kind.from_pretrained(folder).state_dict() for folder in folders)
    return max((a[name] - b[name]).abs().max().item() for name in a)
