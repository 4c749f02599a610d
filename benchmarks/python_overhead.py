"""Times what Python adds: the import, and a one-element multiply with its backward pass.

tapegrad and PyTorch take turns, and the medians are printed. Run it in the environment that
`make parity` creates: build/peer/bin/python benchmarks/python_overhead.py
"""

import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable

import torch

import tapegrad as tg

ROUNDS = 15
ours = tg.ones(1, requires_grad=True), tg.ones(1, requires_grad=True)
theirs = torch.ones(1, requires_grad=True), torch.ones(1, requires_grad=True)


def our_step() -> None:
    with tg.Tape() as tape:
        product = ours[0] * ours[1]
    tape.backward(product)


def their_step() -> None:
    (theirs[0] * theirs[1]).backward()


def microseconds(step: Callable[[], None]) -> float:
    return timeit.timeit(step, number=10_000) / 10_000 * 1e6


def import_seconds(name: str) -> float:
    script = (
        f"from time import perf_counter as now; start = now(); import {name}; print(now() - start)"
    )
    return float(
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
    )


def report(what: str, unit: str, pairs: list[tuple[float, float]]) -> None:
    us, them = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    print(f"{what}: tapegrad {us:.2f} {unit}, PyTorch {them:.2f} {unit}, ratio {ratio:.2f}")


report("import", "s", [(import_seconds("tapegrad"), import_seconds("torch")) for _ in range(5)])
report(
    "multiply and backward",
    "µs",
    [(microseconds(our_step), microseconds(their_step)) for _ in range(ROUNDS)],
)
