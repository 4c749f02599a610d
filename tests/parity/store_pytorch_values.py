"""Stores a few of PyTorch's results, so that `make test` can compare without PyTorch."""

import numpy as np
import torch
from support import op_cases, training_cases
from support.draw import STORED_SEEDS
from support.fixtures import PYTORCH_VALUES

values = {}
for name in op_cases.CASES:
    for seed in range(STORED_SEEDS):
        for i, x in enumerate(op_cases.evaluate(torch, name, seed, "float32")):
            values[f"op/{name}/{seed}/{i}"] = x
for name in op_cases.EXACT_CASES:
    for dtype in op_cases.EXACT_DTYPES:
        for x in op_cases.evaluate_unless_refused(torch, name, 0, dtype):
            values[f"{dtype}/{name}"] = x
for name in training_cases.OPTIMIZERS:
    values[f"losses/{name}"], values[f"weights/{name}"] = training_cases.train_with_pytorch(name)
np.savez_compressed(PYTORCH_VALUES, **values)
