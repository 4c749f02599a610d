"""Runs tapegrad and its peers in turns, so that a machine whose speed drifts affects them alike."""

import contextlib
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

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


def measure_steps(work: Workload, settings: Settings) -> Result:
    folder = model_folder(work.model, BUILD / "bench")
    batches = make_batches(work, folder, settings.rounds * work.steps, settings.sst2)
    engines = ["tapegrad", *(peer for peer in work.peers if peer not in settings.without)]
    result = Result(work.title, work.target, {engine: [] for engine in engines})

    with contextlib.ExitStack() as stack:
        workers = {}
        for engine in engines:
            workers[engine] = Worker(engine, work, folder, settings.threads)
            stack.callback(workers[engine].close)
            workers[engine].take_turn(_warm_up_batches(batches))

        for index in range(settings.rounds):
            some = batches[index :: settings.rounds]
            peak = fma_peak(settings.threads)
            turns = {engine: worker.take_turn(some) for engine, worker in workers.items()}
            if work.optimizer is None:
                _require_same_logits(turns)
            for engine, turn in turns.items():
                result.seconds[engine].append(turn.seconds)
                result.peak_bytes[engine] = turn.peak_bytes
            flops = statistics.mean(count_flops(work, folder, batch) for batch in some)
            result.peak_shares.append(flops / turns["tapegrad"].seconds / peak)
            result.arena_ratio = turns["tapegrad"].arena_ratio
    return result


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


def _require_same_logits(turns: dict[str, Turn]) -> None:
    for engine, turn in turns.items():
        if not np.allclose(turn.logits, turns["tapegrad"].logits, rtol=0, atol=1e-4):
            raise SystemExit(f"{engine} gave {turn.logits}, and we {turns['tapegrad'].logits}")
