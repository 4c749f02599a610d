"""Times every op beside PyTorch's, from Python, and fails if a target is missed.

Run it with `make bench-ops`. docs/performance.md has the method.
"""

import argparse
import ctypes
import itertools
import math
import random
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from support.fused_cases import FUSED_CASES
from support.op_cases import CASES

import tapegrad as tg
from op_timing import Case, Operands, Sizes, Variant, time_case

SMALLEST_MEAN, LARGEST_SLOWDOWN = 1.2, 3
LAYOUTS = ["contiguous", "transposed", "broadcast"]
OTHER_DTYPES = ["bfloat16", "float16", "int64", "int32", "bool"]

# For the random ops, the tests compare stand-ins. These are the ops themselves.
TIMED_CASES: dict[str, Case] = CASES | {
    "dropout": lambda r: r.F.dropout(r.x(), 0.3),
    "multinomial": lambda r: r.t.multinomial(r.constant(r.a, r.b, low=0.1), 2),
    "multinomial with replacement": lambda r: r.constant(r.a, r.b, low=0.1).multinomial(r.c, True),
    "rand": lambda r: r.t.rand(r.a, r.b, r.c),
    "randn": lambda r: r.t.randn(r.a, r.b, r.c),
    "randint": lambda r: r.t.randint(1000, (r.a, r.b, r.c)),
    "randperm": lambda r: r.t.randperm(r.a),
    "arange": lambda r: r.t.arange(r.a),
}
# PyTorch's side of these is not its own op, so they would flatter the mean.
COMPOSED = FUSED_CASES.keys() - {"dropout"}


@dataclass
class Timing:
    name: str
    variant: Variant
    passes: str
    ours: float
    theirs: float

    @property
    def speed(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        v = self.variant
        return (
            f"{1 / self.speed:6.2f}  {self.name}, {self.passes}: {v.shape} {v.sizes},"
            f" axis {v.axis}, {v.layout}, {v.dtype}:"
            f" {self.ours * 1e6:.1f} against {self.theirs * 1e6:.1f} µs"
        )


def largest_tensor(name: str, sizes: Sizes) -> int:
    """The elements of the largest operand or result, or of attention's scores."""
    operands = Operands(tg, Variant("", sizes))
    result: int = TIMED_CASES[name](operands).numel()
    return max(result, operands.most_elements, sizes[0] * sizes[1] ** 2 * ("attention" in name))


def shapes_of(name: str, draw: random.Random) -> Iterator[tuple[str, Sizes]]:
    """Tiny sizes, and then all or one of them so long that the largest tensor is large."""
    small = [draw.randint(3, 5) for _ in range(4)]

    def with_long(axes: str, n: int) -> Sizes:
        a, b, c, d = (
            n + size if key in axes else size for key, size in zip("abcd", small, strict=True)
        )
        return a, b, c, d

    yield "tiny", with_long("", 0)
    if name in COMPOSED:
        yield "large", with_long("abcd", draw.randint(24, 40))
        return
    elements = draw.randint(300_000, 1_000_000)
    for shape, axes in [("large", "abcd"), ("narrow", "a"), ("middle", "b"), ("wide", "c")]:
        n = 24 if shape == "large" else 200
        few, more = (largest_tensor(name, with_long(axes, m)) for m in (n, 2 * n + 4))
        if power := round(math.log2(more / few)):
            yield shape, with_long(axes, int((2 * n + 8) * (elements / more) ** (1 / power)) - 4)


def variants_of(name: str, seed: int) -> Iterator[Variant]:
    operands = Operands(tg, Variant("", (3, 3, 3, 3)))
    TIMED_CASES[name](operands)
    shapes = list(shapes_of(name, random.Random(f"{name} {seed}")))
    for (shape, sizes), axis in itertools.product(
        shapes, range(3 if operands.asked_for_axis else 1)
    ):
        if not operands.has_values:
            yield Variant(shape, sizes, axis)
            continue
        yield from (Variant(shape, sizes, axis, layout) for layout in LAYOUTS)
        if shape in ("tiny", "large", "narrow") and name not in COMPOSED:
            yield from (Variant(shape, sizes, axis, dtype=dtype) for dtype in OTHER_DTYPES)


def take_turns(name: str, variants: list[Variant], budget: float) -> list[Timing]:
    times = []
    for library in (tg, torch):
        time.sleep(0.02 if tg.get_num_threads() > 1 else 0)  # The other's threads stop spinning.
        times.append([time_case(library, TIMED_CASES[name], v, budget) for v in variants])
    return [
        Timing(name, variant, passes, ours[passes], theirs[passes])
        for variant, ours, theirs in zip(variants, *times, strict=True)
        for passes in ours
        if passes in theirs
    ]


def measure(name: str, variants: list[Variant]) -> list[Timing]:
    """Whatever comes near the limit is timed again for longer, with both libraries."""
    timings = {(t.variant, t.passes): t for t in take_turns(name, variants, 5e-4)}
    close = {t.variant for t in timings.values() if 1 / t.speed > 0.8 * LARGEST_SLOWDOWN}
    for again in take_turns(name, list(close), 1e-2) if close else []:
        first = timings[again.variant, again.passes]
        first.ours, first.theirs = min(first.ours, again.ours), min(first.theirs, again.theirs)
    return list(timings.values())


def mean_speed(timings: list[Timing]) -> float:
    return statistics.geometric_mean(t.speed for t in timings if t.name not in COMPOSED)


def report(timings: list[Timing], listed: int) -> bool:
    keys: list[Callable[[Timing], str]] = [
        lambda t: t.passes,
        lambda t: t.variant.shape,
        lambda t: t.variant.layout,
        lambda t: t.variant.dtype,
    ]
    for key in keys:
        groups = dict.fromkeys(map(key, timings))
        means = {group: mean_speed([t for t in timings if key(t) == group]) for group in groups}
        print(", ".join(f"{group} {mean:.2f}" for group, mean in means.items()))
    slowest = sorted(timings, key=lambda t: t.speed)
    over = sum(1 / t.speed > LARGEST_SLOWDOWN for t in timings)
    print("The slowest, as multiples of PyTorch's time:", *slowest[:listed], sep="\n")
    print(
        f"{len(timings)} timings: {mean_speed(timings):.2f} times PyTorch's speed in the geometric "
        f"mean, and {over} over {LARGEST_SLOWDOWN} times slower"
    )
    return mean_speed(timings) >= SMALLEST_MEAN and over == 0


def keep_freed_memory() -> None:
    """Spares PyTorch the page faults of a fresh mapping for each result, as our arena does us."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 1 << 30)
    libc.mallopt(mmap_max, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seed", type=int, default=0, help="another gives other shapes")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--list", type=int, default=20, help="how many of the slowest to show")
    options = parser.parse_args()
    keep_freed_memory()

    met = True
    for threads in options.threads:
        tg.set_num_threads(threads)
        torch.set_num_threads(threads)
        print(f"Threads: {threads}, {tg.instruction_set()}, PyTorch {torch.__version__}")
        timings = []
        for name in filter(re.compile(options.only).search, TIMED_CASES):
            print(name, end=", ", file=sys.stderr, flush=True)
            timings += measure(name, list(variants_of(name, options.seed)))
        met &= report(timings, options.list)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
