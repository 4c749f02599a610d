"""Numbers at the edge give finite results."""

import numpy as np
import pytest

import tapegrad as tg
from tapegrad.nn import functional


def value_and_gradient(function, values):
    x = tg.tensor(values, requires_grad=True)
    with tg.Tape() as tape:
        loss = function(x)
    tape.backward(loss)
    return loss.item(), x.grad.numpy().tolist()


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lambda x: functional.cross_entropy(x, tg.tensor([-100])), [[1.0, 2.0]], (0, [[0, 0]])),
        (lambda x: functional.cross_entropy(x, tg.tensor([1])), [[1e4, -1e4]], (2e4, [[1, -1]])),
        (
            lambda x: functional.binary_cross_entropy_with_logits(x, tg.tensor([0.0, 1.0])),
            [1e4, -1e4],
            (1e4, [0.5, -0.5]),
        ),
        (lambda x: (x - np.inf).softmax(0).sum(), [1.0, 2.0], (0, [0, 0])),
    ],
    ids=["all labels ignored", "huge logits", "huge binary logits", "all masked"],
)
def test_the_result_and_its_gradient_are_the_limits(function, values, expected):
    assert value_and_gradient(function, values) == expected
