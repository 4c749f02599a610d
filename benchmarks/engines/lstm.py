"""An LSTM's forward and backward pass. The result is the gradient of its input."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engines import Engine, Step
from workloads import Batch, Workload


def tapegrad(_work: Workload, folder: Path, threads: int) -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    x = tg.tensor(np.load(folder / "input.npy"), requires_grad=True)
    output_grad = tg.tensor(np.load(folder / "output_grad.npy"))
    weights = dict(np.load(folder / "weights.npz"))
    lstm = tg.nn.LSTM(x.shape[2], output_grad.shape[2], len(weights) // 4)
    lstm.load_state_dict(weights)

    def step(_batch: Batch) -> Any:
        lstm.zero_grad()
        x.grad = None
        with tg.Tape() as tape:
            output, _ = lstm(x)
        tape.backward(output, output_grad)
        return x.grad

    return step


def pytorch(_work: Workload, folder: Path, threads: int, onednn: bool = True) -> Step:
    import torch

    torch.set_num_threads(threads)
    torch.backends.mkldnn.enabled = onednn
    x = torch.tensor(np.load(folder / "input.npy"), requires_grad=True)
    output_grad = torch.tensor(np.load(folder / "output_grad.npy"))
    weights = {name: torch.tensor(array) for name, array in np.load(folder / "weights.npz").items()}
    lstm = torch.nn.LSTM(x.shape[2], output_grad.shape[2], len(weights) // 4)
    lstm.load_state_dict(weights)

    def step(_batch: Batch) -> Any:
        lstm.zero_grad()
        x.grad = None
        output, _ = lstm(x)
        output.backward(output_grad)
        return x.grad

    return step


ENGINES: dict[str, Engine] = {
    "tapegrad": tapegrad,
    "pytorch": pytorch,
    "pytorch without oneDNN": partial(pytorch, onednn=False),
}
