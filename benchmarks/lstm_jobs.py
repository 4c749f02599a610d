"""An LSTM's forward and backward pass, with the gradients of its input and of every weight."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tapegrad as tg
from engines import lstm
from measure import Result, Settings, take_turns
from workloads import Workload

LAYERS = 2
BATCH = 32
INPUTS = 200


def measure_lstm(settings: Settings, time: int, width: int, target: float, steps: int) -> Result:
    """A turn has `steps` passes over sequences of length `time`."""
    work = Workload(
        f"LSTM, {time} steps, hidden {width}", "lstm", None, BATCH, time, (), {"float32": target}
    )
    with tempfile.TemporaryDirectory() as folder:
        _write_problem(Path(folder), time, width)
        return take_turns(
            work,
            lstm.ENGINES,
            Path(folder),
            settings,
            warm_up=[{}] * steps,
            rounds=[[{}] * steps] * settings.rounds,
            tolerance=1e-5,
        )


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
