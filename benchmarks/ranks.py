"""Two ranks against one, with a thread each, beside PyTorch's DDP. See `make bench-ranks`."""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from inputs import make_batches, model_folder
from measure import BUILD
from rank_steps import WARM_UP
from report import table
from workloads import BASE, MINI, WORKLOADS, Batch

MPIRUN = "mpirun --allow-run-as-root -n 2 --mca pml ob1".split()
OVER_TCP = "--mca btl self,tcp --mca btl_tcp_if_include lo".split()
STEPS = {"minilm": 8, "base": 3}
MODELS = {"minilm": MINI, "base": BASE}


def run_job(launcher: list[str], engine: str, model: Path, batches: list[Batch]) -> list[float]:
    """The seconds of a step, and the bytes that it put on the loopback interface."""
    script = Path(__file__).with_name("rank_steps.py").resolve()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "batches").write_bytes(pickle.dumps(batches))
        command = [*launcher, sys.executable, "-W", "ignore", str(script), engine, str(model)]
        return list(json.loads(subprocess.check_output(command, cwd=folder)))


def measure(name: str, rounds: int, sst2: Path | None) -> tuple[list[list[str]], list[str]]:
    """A row of speed for each engine, and one of traffic."""
    work = replace(WORKLOADS["shuffled"], model=MODELS[name], title=MODELS[name])
    model = model_folder(work.model, BUILD / "bench").resolve()
    single, double = (
        make_batches(replace(work, rows=rows), model, WARM_UP + STEPS[name], sst2)
        for rows in (work.rows, 2 * work.rows)
    )
    more_tokens = _tokens(double) / _tokens(single)

    engines = "tapegrad", "pytorch"
    turns = [
        {x: (run_job([], x, model, single), run_job(MPIRUN, x, model, double)) for x in engines}
        for _ in range(rounds)
    ]
    speed = []
    for engine in engines:
        one, two = ([turn[engine][job][0] for turn in turns] for job in (0, 1))
        gains = [more_tokens * a / b for a, b in zip(one, two, strict=True)]
        gain = f"**{median(gains):.2f}** ({min(gains):.2f} to {max(gains):.2f})"
        speed.append([work.title, engine, f"{median(one):.3f} s", f"{median(two):.3f} s", gain])

    sent = [run_job(MPIRUN + OVER_TCP, x, model, double)[1] for x in ("tapegrad", "dense")]
    sent.append(turns[0]["pytorch"][1][1])
    return speed, [work.title, *(f"{both / 2e6:.1f} MB" for both in sent)]


def _tokens(batches: list[Batch]) -> int:
    return sum(int(batch["attention_mask"].sum()) for batch in batches[WARM_UP:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--sst2", type=Path, help="its train.tsv [random ids of such lengths]")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"

    results = [measure(name, args.rounds, args.sst2) for name in args.only]
    speed = [row for rows, _ in results for row in rows]
    print(table(["Work", "Engine", "1 rank", "2 ranks", "Tokens a second, 2 over 1"], speed))
    print()
    traffic = [row for _, row in results]
    print(table(["Sent by a rank in a step", "Sparse tables", "Dense tables", "DDP"], traffic))


if __name__ == "__main__":
    main()
