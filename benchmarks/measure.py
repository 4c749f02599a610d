"""Runs tapegrad and its peers in turns, so that a machine whose speed drifts affects them alike."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engines import Engine, bert
from inputs import make_batches, model_folder
from worker import Turn, Worker
from workloads import BASE, Batch, Workload, precision_of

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
    squad: Path | None


@dataclass
class Result:
    title: str
    targets: Mapping[str, float]  # By our precision.
    seconds: dict[str, list[float]]  # Of each engine, in each round.
    errors: dict[str, float] = field(default_factory=dict)  # Relative L2, against our float32.
    peak_bytes: dict[str, int] = field(default_factory=dict)
    arena_ratio: float | None = None

    def ours(self) -> list[str]:
        return [engine for engine in self.seconds if engine.startswith("tapegrad")]

    def ratios(self, ours: str, peer: str) -> list[float]:
        """How many times as fast as `peer` we were, in each round."""
        return [a / b for a, b in zip(self.seconds[peer], self.seconds[ours], strict=True)]

    def peers(self, ours: str) -> list[str]:
        """The fastest first. In inference, only our int8 meets peers of 8 bits."""
        peers = [
            engine
            for engine in self.seconds
            if engine not in self.ours()
            and (precision_of(engine) != "int8" or precision_of(ours) == "int8")
        ]
        return sorted(peers, key=lambda peer: statistics.median(self.ratios(ours, peer)))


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
    probe: Batch | None = None,
) -> Result:
    """Each engine gets each round's batches. Those in float32 must agree within `tolerance`.

    Errors are those of the results for the `probe`, or else for the last round.
    """
    names = [name for name in engines if name not in settings.without and _suits_the_cpu(name)]
    result = Result(work.title, work.targets, {name: [] for name in names})

    with contextlib.ExitStack() as stack:
        workers, probed = {}, {}
        for name in names:
            workers[name] = Worker(name, engines[name], work, folder, settings.threads)
            stack.callback(workers[name].close)
            if probe:
                probed[name] = workers[name].take_turn([probe])
            workers[name].take_turn(warm_up)

        for batches in rounds:
            turns = {name: worker.take_turn(batches) for name, worker in workers.items()}
            ours = turns["tapegrad"]
            for name, turn in turns.items():
                must_agree = tolerance is not None and precision_of(name) == "float32"
                if must_agree and not _agree(turn, ours, tolerance or 0):
                    raise SystemExit(f"{name} gave {turn.logits}, and we {ours.logits}")
                result.seconds[name].append(turn.seconds)
                result.peak_bytes[name] = turn.peak_bytes
            result.arena_ratio = ours.arena_ratio

    if probe or tolerance:
        exact = (probed or turns)["tapegrad"].logits
        for name, turn in (probed or turns).items():
            result.errors[name] = float(np.linalg.norm(turn.logits - exact) / np.linalg.norm(exact))
    return result


def measure_steps(work: Workload, settings: Settings) -> Result:
    folder = model_folder(work.model, BUILD / "bench")
    batches = make_batches(work, folder, settings.rounds * work.steps, settings.sst2)
    if work.optimizer is None and not (folder / "calibration.npy").exists():
        others = make_batches(replace(work, tokens=64), folder, 64, None)
        np.save(folder / "calibration.npy", np.concatenate([one["input_ids"] for one in others]))
    return take_turns(
        work,
        {
            name: engine
            for name, engine in bert.ENGINES.items()
            if name.startswith("tapegrad") or name in work.peers
        },
        folder,
        settings,
        warm_up=_warm_up_batches(batches),
        rounds=[batches[index :: settings.rounds] for index in range(settings.rounds)],
        tolerance=None if work.optimizer else 1e-4,
        probe=batches[len(batches) // 2] | {"probe": np.array(True)} if work.optimizer else None,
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
    return Result("start to first prediction", {"float32": 8}, seconds)


def _suits_the_cpu(engine: str) -> bool:
    """Without the instructions, bf16 is many times slower than float32."""
    return precision_of(engine) != "bf16" or "bf16" in Path("/proc/cpuinfo").read_text()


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
