"""One engine in a process of its own, which is stopped whenever it is not its turn.

So its memory can be measured, and its idle threads cannot spin on another engine's time.
"""

import os
import pickle
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from engines import Engine
from workloads import Batch, Workload


@dataclass
class Turn:
    seconds: float  # For each batch.
    logits: npt.NDArray[np.float32]  # Of all, one after the other.
    peak_bytes: int  # Resident, since the process began.
    arena_ratio: float | None  # tapegrad's arena over its peak of live bytes.


class Worker:
    def __init__(
        self, name: str, engine: Engine, work: Workload, folder: Path, threads: int
    ) -> None:
        self._name = name
        self._process = subprocess.Popen(
            [sys.executable, "-W", "ignore", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ask((name, engine, work, folder, threads))

    def take_turn(self, batches: list[Batch]) -> Turn:
        return Turn(*self._ask(batches))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _ask(self, request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        self._process.send_signal(signal.SIGCONT)
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        try:
            answer = pickle.load(self._process.stdout)
        except EOFError:
            raise SystemExit(f"{self._name} ended with status {self._process.wait()}") from None
        self._process.send_signal(signal.SIGSTOP)
        return answer


def _peak_bytes() -> int:
    # Not getrusage, which counts what the parent held before the exec.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def _arena_ratio() -> float:
    import tapegrad as tg

    stats = tg.memory_stats()
    return stats.arena_bytes / stats.peak_live_bytes


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # Libraries print.
    name, engine, work, folder, threads = pickle.load(sys.stdin.buffer)
    step = engine(work, folder, threads)
    pickle.dump(None, answers)
    while True:  # Until it is killed.
        batches = pickle.load(sys.stdin.buffer)
        start = time.perf_counter()
        results = [step(batch) for batch in batches]
        seconds = (time.perf_counter() - start) / len(batches)
        arena = _arena_ratio() if name.startswith("tapegrad") else None
        logits = np.concatenate([np.ravel(np.asarray(result)) for result in results])
        pickle.dump((seconds, logits, _peak_bytes(), arena), answers)


if __name__ == "__main__":
    _serve()
