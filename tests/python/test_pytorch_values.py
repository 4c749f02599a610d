"""The comparison with results that PyTorch gave: see tests/parity/store_pytorch_values.py."""

import numpy as np
import pytest
from support import op_cases, training_cases
from support.draw import STORED_SEEDS
from support.fixtures import PYTORCH_VALUES, ROOT

import tapegrad as tg

STORED = dict(np.load(PYTORCH_VALUES))


@pytest.mark.parametrize("name", op_cases.CASES)
def test_values_and_gradients(name):
    for seed in range(STORED_SEEDS):
        theirs = [x for key, x in STORED.items() if key.startswith(f"op/{name}/{seed}/")]
        op_cases.assert_agree(op_cases.evaluate(tg, name, seed, "float32"), theirs, "float32")


@pytest.mark.parametrize("dtype", op_cases.EXACT_DTYPES)
def test_integers_and_bools(dtype):
    names = [name for name in op_cases.EXACT_CASES if f"{dtype}/{name}" in STORED]
    assert len(names) > 80
    for name in names:
        op_cases.assert_agree_unless_refused(name, 0, dtype, [STORED[f"{dtype}/{name}"]])


def test_every_op_of_the_engine_has_a_case():
    declared = set((ROOT / "build/tests/ops/op_names.txt").read_text().split())
    # Only the engine's own layers use the first, and the second needs a GPU: see test_cuda.py.
    assert declared - op_cases.CASES.keys() == {"adjoin", "to"}


@pytest.mark.parametrize("name", training_cases.OPTIMIZERS)
def test_fifty_steps(name):
    losses, weights = training_cases.train_with_tapegrad(name)
    np.testing.assert_allclose(losses, STORED[f"losses/{name}"], rtol=0, atol=1e-4)
    np.testing.assert_allclose(weights, STORED[f"weights/{name}"], rtol=0, atol=1e-4)
