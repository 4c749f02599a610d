"""An LSTM's forward and backward pass, with the gradients of its input and of every weight."""

import contextlib
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tapegrad as tg
from measure import Result, Settings, fma_peak
from worker import Worker
from workloads import Workload

LAYERS = 2
BATCH = 32
INPUTS = 200
ENGINES = {
    "tapegrad": "tapegrad-lstm",
    "pytorch": "pytorch-lstm",
    "pytorch without oneDNN": "pytorch-native-lstm",
}


def measure_lstm(settings: Settings, time: int, width: int, target: float, steps: int) -> Result:
    """A turn has `steps` passes over sequences of length `time`."""
    title = f"LSTM, {time} steps, hidden {width}"
    work = Workload(title, "lstm", None, BATCH, time, (), target, steps)
    result = Result(title, target, {name: [] for name in ENGINES})

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        _write_problem(folder, time, width)
        workers = {}
        for name, engine in ENGINES.items():
            workers[name] = Worker(engine, work, folder, settings.threads)
            stack.callback(workers[name].close)
            workers[name].take_turn([{}] * steps)

        for _ in range(settings.rounds):
            peak = fma_peak(settings.threads)
            turns = {name: worker.take_turn([{}] * steps) for name, worker in workers.items()}
            ours = turns["tapegrad"]
            for name, turn in turns.items():
                if not np.allclose(turn.logits, ours.logits, rtol=0, atol=1e-5):
                    raise SystemExit(f"{name} gave another gradient for the LSTM's input")
                result.seconds[name].append(turn.seconds)
                result.peak_bytes[name] = turn.peak_bytes
            result.peak_shares.append(_count_flops(time, width) / ours.seconds / peak)
            result.arena_ratio = ours.arena_ratio
    return result


LSTM_JOBS = {
    "lstm": partial(measure_lstm, time=3, width=100, target=1.2, steps=300),
    "lstm512": partial(measure_lstm, time=100, width=512, target=1.0, steps=2),
}


def _write_problem(folder: Path, time: int, width: int) -> None:
    """Every step's output has a gradient, so that no engine meets denormals."""
    tg.manual_seed(0)
    weights = tg.nn.LSTM(INPUTS, width, LAYERS).state_dict()
    np.savez(folder / "weights.npz", allow_pickle=False, **weights)
    np.save(folder / "input.npy", tg.randn(time, BATCH, INPUTS))
    np.save(folder / "output_grad.npy", tg.randn(time, BATCH, width))


def _count_flops(time: int, width: int) -> int:
    """Each product is taken once forward and twice backward. The first state, zero, needs none."""
    inner = time * (INPUTS + (LAYERS - 1) * width) + (time - 1) * LAYERS * width
    return 3 * 2 * BATCH * 4 * width * inner
