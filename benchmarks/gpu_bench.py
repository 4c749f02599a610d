"""Times BERT-base training steps on a GPU beside PyTorch, with random weights. See docs/cuda.md.

It needs only PyTorch and the program gpu_steps.
"""

import argparse
import random
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import mean, median
from typing import Any

import torch

from gpu_peer import INNER, VOCABULARY, WIDTH, Classifier

Lengths = list[int]
# Trains on some batches, and returns the seconds that took.
Engine = Callable[[list[Lengths]], float]

PEERS = {"eager": None, "graphs": "reduce-overhead", "compiled": "default"}


@dataclass(frozen=True)
class Workload:
    batches: list[Lengths]
    target: str


def workloads(steps: int) -> dict[str, Workload]:
    draw = random.Random(0)
    # With the mean and the spread of SST-2's sentences.
    short = [
        [max(int(draw.gammavariate(4.9, 5.2)), 4) for _ in range(32)] for _ in range(5 * steps)
    ]
    return {
        "short": Workload(short, "2 times the fastest"),
        "long": Workload([[512] * 64] * steps, "1.1 times the fastest, and 35% of the peak"),
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="+", help="the command that starts gpu_steps")
    parser.add_argument("--only", choices=["short", "long"], required=True)
    parser.add_argument("--peer", choices=PEERS, default="eager", help="PyTorch's setting")
    parser.add_argument("--profile", help="writes a trace of ours there, and times no peer")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision", choices=["float32", "tf32", "bfloat16"], default="bfloat16")
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--steps", type=int, default=8, help="in a turn; five times as many short")
    parser.add_argument("--rounds", type=int, default=5)
    return parser.parse_args()


def timed(work: Callable[[], Any]) -> float:
    """`work` returns a tensor that is ready only when all of it is done."""
    start = time.perf_counter()
    work().flatten()[0].item()
    return time.perf_counter() - start


def peak_flops(args: argparse.Namespace) -> float:
    size = 1024 if args.device == "cpu" else 8192
    dtype = torch.bfloat16 if args.precision == "bfloat16" else torch.float32
    a, b = torch.randn(2, size, size, dtype=dtype, device=args.device)
    fastest = min(timed(lambda: [a @ b for _ in range(10)][-1]) for _ in range(3))
    return 10 * 2 * size**3 / fastest


def count_flops(lengths: Lengths, layers: int) -> int:
    """In the products that a step needs: no padding, and one query in the last layer."""

    def layer(keys: int, queries: int) -> int:
        return 2 * WIDTH * (2 * WIDTH * keys + (2 * WIDTH + 2 * INNER + 2 * keys) * queries)

    return 3 * sum((layers - 1) * layer(n, n) + layer(n, 1) for n in lengths)


def tapegrad(process: subprocess.Popen[str]) -> Engine:
    def train(batches: list[Lengths]) -> float:
        assert process.stdin and process.stdout
        lines = "".join(" ".join(map(str, lengths)) + "\n" for lengths in batches)
        print(lines, file=process.stdin, flush=True)
        if answer := process.stdout.readline():
            return float(answer)
        raise SystemExit(f"gpu_steps ended with status {process.wait()}")

    return train


def pytorch(args: argparse.Namespace, mode: str | None) -> Engine:
    model = Classifier(args.layers).to(args.device)
    parameters = list(model.parameters())
    optimizer = torch.optim.AdamW(parameters, lr=2e-5, weight_decay=0, fused=True)
    if mode:
        model.compile(mode=mode)
    device_type = parameters[0].device.type

    def inputs(lengths: Lengths) -> tuple[Any, bool]:
        width = -(-max(lengths) // 8) * 8  # As tensor cores like it, and for fewer graphs.
        ids = torch.randint(1, VOCABULARY, (len(lengths), width))
        ids *= torch.arange(width) < torch.tensor(lengths)[:, None]
        return ids.pin_memory() if device_type == "cuda" else ids, min(lengths) < width

    def steps(batches: list[tuple[Any, bool]]) -> Any:
        for ids, padded in batches:
            on_device = ids.to(args.device, non_blocking=True)
            if padded:
                torch._dynamo.maybe_mark_dynamic(on_device, 1)
            with torch.autocast(device_type, torch.bfloat16, args.precision == "bfloat16"):
                loss = model(on_device, padded)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            optimizer.zero_grad()
        return parameters[-1]

    def train(batches: list[Lengths]) -> float:
        ready = [inputs(lengths) for lengths in batches]
        return timed(lambda: steps(ready))

    return train


def compare(args: argparse.Namespace, work: Workload, ours: Engine) -> None:
    steps, peak = len(work.batches), peak_flops(args)
    flops = mean(count_flops(lengths, args.layers) for lengths in work.batches)
    print(f"{args.only} batches in {args.precision}, beside PyTorch {torch.__version__}.")
    print(f"The peak is {peak / 1e12:.3g} TFLOP/s. The target is {work.target}.", flush=True)

    engines = ours, pytorch(args, PEERS[args.peer])
    # The first two rounds compile, and record graphs.
    rounds = [[run(work.batches) / steps for run in engines] for _ in range(2 + args.rounds)]
    us, them = (median(times) for times in zip(*rounds[2:], strict=True))
    ratios = [theirs / our for our, theirs in rounds[2:]]
    print(
        f"tapegrad {us * 1e3:.2f} ms ({flops / us / peak:.0%} of the peak), "
        f"{args.peer} {them * 1e3:.2f} ms: {median(ratios):.2f} times as fast "
        f"({min(ratios):.2f} to {max(ratios):.2f})"
    )


def main() -> None:
    args = parse_arguments()
    torch.set_float32_matmul_precision("highest" if args.precision == "float32" else "high")
    work = workloads(args.steps)[args.only]
    command = [*args.program, args.device, args.precision, str(args.layers)]
    command += [args.profile] if args.profile else []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as ours:
        if args.profile:
            tapegrad(ours)(work.batches)
        else:
            compare(args, work, tapegrad(ours))


if __name__ == "__main__":
    main()
