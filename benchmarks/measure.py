"""Runs tapegrad and its peers in turns, so that a machine whose speed drifts affects them alike."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from engines import Engine, bert
from inputs import count_flops, make_batches, model_folder
from worker import Turn, Worker
from workloads import BASE, Batch, Workload

BUILD = Path(__file__).parents[1] / "build"

TRANSFORMERS_PREDICTION = """
import sys, torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
torch.set_num_threads(int(sys.argv[2]))
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1])
with torch.no_grad():
    print(model(**tokenizer(input(), return_tensors="pt")).logits.softmax(-1).tolist(), flush=True)
"""


@dataclass(frozen=True)
class Settings:
    rounds: int
    threads: int
    sst2: Path | None
    without: list[str]
    banking77: Path | None
    speech: Path | None


@dataclass
class Result:
    title: str
    target: float | None
    seconds: dict[str, list[float]]  # Of each engine, in each round.
    peak_shares: list[float] = field(default_factory=list)  # Ours, of the FMA peak.
    peak_bytes: dict[str, int] = field(default_factory=dict)
    arena_ratio: float | None = None

    def ratios(self, peer: str) -> list[float]:
        """How many times as fast as `peer` we were, in each round."""
        return [a / b for a, b in zip(self.seconds[peer], self.seconds["tapegrad"], strict=True)]

    def peers(self) -> list[str]:
        """The fastest first."""
        peers = [engine for engine in self.seconds if engine != "tapegrad"]
        return sorted(peers, key=lambda peer: statistics.median(self.ratios(peer)))


def fma_peak(threads: int) -> float:
    """In operations a second."""
    return float(subprocess.check_output([BUILD / "bin/fma_peak", str(threads)])) * 1e9


def take_turns(
    work: Workload,
    engines: Mapping[str, Engine],
    folder: Path,
    settings: Settings,
    *,
    warm_up: list[Batch],
    rounds: list[list[Batch]],
    tolerance: float | None,
    flops: Callable[[Batch], float] | None = None,
) -> Result:
    """Each engine gets each round's batches. Their last results must agree within `tolerance`."""
    names = [name for name in engines if name not in settings.without]
    result = Result(work.title, work.target, {name: [] for name in names})

    with contextlib.ExitStack() as stack:
        workers = {}
        for name in names:
            workers[name] = Worker(name, engines[name], work, folder, settings.threads)
            stack.callback(workers[name].close)
            workers[name].take_turn(warm_up)

        for batches in rounds:
            peak = fma_peak(settings.threads)
            turns = {name: worker.take_turn(batches) for name, worker in workers.items()}
            ours = turns["tapegrad"]
            for name, turn in turns.items():
                if tolerance is not None and not _agree(turn, ours, tolerance):
                    raise SystemExit(f"{name} gave {turn.logits}, and we {ours.logits}")
                result.seconds[name].append(turn.seconds)
                result.peak_bytes[name] = turn.peak_bytes
            if flops:
                result.peak_shares.append(
                    statistics.mean(map(flops, batches)) / ours.seconds / peak
                )
            result.arena_ratio = ours.arena_ratio
    return result


def measure_steps(work: Workload, settings: Settings) -> Result:
    folder = model_folder(work.model, BUILD / "bench")
    batches = make_batches(work, folder, settings.rounds * work.steps, settings.sst2)
    return take_turns(
        work,
        {name: bert.ENGINES[name] for name in ("tapegrad", *work.peers)},
        folder,
        settings,
        warm_up=_warm_up_batches(batches),
        rounds=[batches[index :: settings.rounds] for index in range(settings.rounds)],
        tolerance=None if work.optimizer else 1e-4,
        flops=partial(count_flops, work, folder),
    )


def measure_start(settings: Settings) -> Result:
    """From starting a process to its first prediction. A first round fills the page cache."""
    folder, threads = str(model_folder(BASE, BUILD / "bench")), str(settings.threads)
    flags = ["--model_name_or_path", folder, "--threads", threads, "--test_file", "-"]
    commands = {
        "tapegrad": [str(BUILD / "bin/bert_finetune"), "predict", *flags],
        "transformers": [sys.executable, "-c", TRANSFORMERS_PREDICTION, folder, threads],
    }
    rounds = [
        {engine: _time_to_first_line(command) for engine, command in commands.items()}
        for _ in range(1 + settings.rounds)
    ]
    seconds = {engine: [times[engine] for times in rounds[1:]] for engine in commands}
    return Result("start to first prediction", 8, seconds)


def _warm_up_batches(batches: list[Batch]) -> list[Batch]:
    """The widest and the narrowest with a mask, and without, for compilers and allocators."""
    chosen = []
    for masked in True, False:
        kind = [batch for batch in batches if ("attention_mask" in batch) == masked]
        kind.sort(key=lambda batch: batch["input_ids"].shape[1])
        chosen += kind[-1:] + kind[:1]
    return chosen


def _time_to_first_line(command: list[str]) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        process.stdin.write(b"a fine film with a great cast\n")
        process.stdin.close()
        if not process.stdout.readline():
            raise SystemExit(f"{command[0]} made no prediction")
        return time.perf_counter() - start


def _agree(a: Turn, b: Turn, tolerance: float) -> bool:
    same_shape = a.logits.shape == b.logits.shape
    return same_shape and np.allclose(a.logits, b.logits, rtol=0, atol=tolerance)
