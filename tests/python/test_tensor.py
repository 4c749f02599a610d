import copy
import pickle
import sys

import numpy as np
import pytest
from support import op_cases
from support.draw import Draw
from support.programs import run

import tapegrad as tg


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        ([1.5], tg.float32),
        (2, tg.int64),
        ([[True]], tg.bool),
        (np.array([1.5]), tg.float64),
        (np.array([1.5], np.float16), tg.float32),
        (np.array([1.5], ">f4"), tg.float32),
        (np.array([200], np.uint8), tg.int32),
        (np.array([2**32 - 1], np.uint32), tg.int64),
        (np.arange(12).reshape(3, 4)[::-1, ::2].T, tg.int64),
        (np.zeros((0, 3), np.float32), tg.float32),
    ],
)
def test_data_keeps_its_values_and_a_fitting_type(data, dtype):
    x = tg.tensor(data)
    assert (x.dtype, x.shape, x.tolist()) == (dtype, np.shape(data), np.asarray(data).tolist())


def test_numbers_keep_their_digits():
    assert tg.tensor([0.1], dtype=tg.float64).item() == 0.1
    assert tg.full([1], 0.1, dtype=tg.float64).item() == 0.1
    assert tg.tensor(2**60 + 1).item() == 2**60 + 1
    assert (tg.ones(1) * np.float32(0.5) + np.int64(2)).item() == 2.5


def test_a_write_through_numpy_cannot_reach_a_saved_tensor():
    source = np.array([2.0, 3.0])
    x = tg.from_numpy(source).requires_grad_()
    with tg.Tape() as tape:
        y = (x * x).sum()
    source[:] = 0
    for array in [x.numpy(), np.asarray(x), np.from_dlpack(x)]:
        np.add.at(array, [0], 5)  # Even a read-only flag would not stop this.
        assert array.tolist() == [7, 3]
    with pytest.raises(BufferError, match="never shares"):
        np.from_dlpack(x, copy=False)
    tape.backward(y)
    assert x.grad.tolist() == [4, 6]


def test_a_strided_tensor_goes_out_and_back_in():
    array = tg.arange(100_000)[::2].numpy()
    assert array[-1] == 99_998
    assert tg.from_dlpack(array).sum().item() == array.sum()


def test_numpy_does_not_cut_a_gradient():
    x = tg.ones(2, requires_grad=True)
    with tg.Tape():
        assert (np.array([1, 2]) * x).requires_grad
        assert (np.ones((3, 2), np.float32) @ x).requires_grad
        for cut in [np.exp, tg.tensor, lambda x: tg.tensor([x, x])]:
            with pytest.raises(RuntimeError, match="detach"):
                cut(x)


def test_writes_in_place():
    x = tg.arange(6.0).reshape(2, 3)
    alias = x
    x -= 1
    x[0, 1:] = x[0, :2]
    x[x > 3] = 9
    x[[1], [0]] += 5
    assert x is alias
    assert x.tolist() == [[-1, -1, 0], [7, 3, 9]]
    with pytest.raises(ValueError, match="broadcast"):
        tg.zeros(1).expand(3).copy_([1, 2, 3])
    counts = tg.arange(2)
    with pytest.raises(ValueError, match="does not fit"):
        counts /= 2


def test_printing():
    assert repr(tg.tensor([[1, 2.5], [3, 4]], requires_grad=True)) == (
        "tensor([[1. , 2.5],\n        [3. , 4. ]], requires_grad=True)"
    )
    assert repr(tg.tensor(np.int32(7))) == "tensor(7, dtype=int32)"
    assert "shape=(5000,)" in repr(tg.zeros(5000))
    assert f"{tg.tensor(2 / 3):.2f}" == "0.67"


def test_copies_and_pickles_are_independent():
    x = tg.nn.Parameter(tg.ones(2))
    for twin in [copy.deepcopy(x), pickle.loads(pickle.dumps(x))]:
        assert isinstance(twin, tg.nn.Parameter)
        assert twin.requires_grad
        twin *= 2
        assert (twin.tolist(), x.tolist()) == ([2, 2], [1, 1])


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda x: x @ x, ValueError, "inner sizes 3 and 2 differ"),
        (lambda x: x[2], IndexError, "index 2"),
        (lambda x: x[:, [0, -4]], IndexError, "index -4"),
        (lambda x: x[0, 0, 0], IndexError, "too many"),
        (lambda x: x[0.5], IndexError, "cannot be indexed"),
        (lambda x: x[::-1], ValueError, "step must be positive"),
        (lambda x: x.sum(2), IndexError, "axis 2"),
        (lambda x: bool(x), ValueError, "6 elements"),
        (lambda x: x + "1", TypeError, "unsupported operand"),
        (lambda x: x.to("cuda:99"), ValueError, "no device"),
        (lambda x: x.backward(), RuntimeError, "Tape"),
        (lambda x: x.long().requires_grad_(), ValueError, "cannot have a gradient"),
        (lambda x: tg.zeros(np.float32(2.7)), TypeError, "integers"),
        (lambda x: tg.Tensor.numel(None), TypeError, "incompatible"),
        (lambda x: pickle.dumps(tg.Tape(), 0), TypeError, "cannot be pickled"),
        (lambda x: tg.tensor(["a"]), TypeError, "cannot hold"),
        (lambda x: tg.zeros(2**50), MemoryError, "out of memory"),
        (lambda x: tg.Pipeline("./nowhere"), FileNotFoundError, "nowhere"),
    ],
)
def test_errors_are_pythons_own(action, error, message):
    with pytest.raises(error, match=message):
        action(tg.zeros(2, 3))


@pytest.mark.parametrize(
    "use",
    [
        "tg.Tensor.__new__(tg.Tensor) + 1",
        "tg.ones(2) @ tg.Tensor.__new__(tg.Tensor)",
        "tg.models.DecoderState.__new__(tg.models.DecoderState).reset()",
    ],
)
def test_an_object_that_was_never_initialized_is_an_error(use):
    result = run(sys.executable, "-c", f"import tapegrad as tg; {use}", status=1)
    assert "TypeError" in result.stderr


def test_random_integers_and_samples_have_their_frequencies():
    def shares(x, count):
        return np.bincount(x.numpy().ravel(), minlength=count) / x.numel()

    tg.manual_seed(0)
    assert shares(tg.randint(2, 6, (40_000,)), 6) == pytest.approx([0, 0] + [0.25] * 4, abs=0.01)
    assert shares(tg.randint_like(tg.zeros(9_999).long(), 2), 2) == pytest.approx(
        [0.5] * 2, abs=0.02
    )
    weights = tg.tensor([1.0, 0, 3, 6])
    assert shares(weights.multinomial(40_000, True), 4) == pytest.approx(
        [0.1, 0, 0.3, 0.6], abs=0.01
    )
    first, second = weights.expand(40_000, 4).multinomial(2).unbind(1)
    assert shares(first, 4) == pytest.approx([0.1, 0, 0.3, 0.6], abs=0.01)
    assert shares(second[first == 3], 4) == pytest.approx([0.25, 0, 0.75, 0], abs=0.01)


def test_assignment_by_arrays_writes_through_a_view_and_may_read_it():
    x = tg.arange(12).reshape(3, 4)
    expected = x.numpy()
    for array in x, expected:
        array.T[1:][[0, 2], [1, -1]] = 99
        array[[1, 2, 0]] = array
        array[array > 50] = -1
    assert x.tolist() == expected.tolist()
    with pytest.raises(ValueError, match="broadcast tensor"):
        tg.zeros(1, 2).expand(3, 2)[[0]] = 1


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_an_op_on_narrow_floats_gives_what_it_does_on_their_values_in_float32(dtype):
    class Widened(Draw):
        def constant(self, *shape, **limits):
            return super().constant(*shape, **limits).float()

    for name, case in (op_cases.CASES).items():
        if name.startswith(("lstm", "transformer", "cast", "type_as")):
            continue
        narrow, wide = (case(kind(tg, name, 2, dtype)) for kind in (Draw, Widened))
        np.testing.assert_allclose(
            narrow.numpy(), wide.to(narrow.dtype).numpy(), rtol=2e-6, atol=2e-6, err_msg=name
        )
