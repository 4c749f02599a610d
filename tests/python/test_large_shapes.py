"""The paths that kernels take only for long, narrow or repeated operands, against NumPy."""

import numpy as np
import pytest

import tapegrad as tg


@pytest.fixture
def draw():
    random = np.random.default_rng(0)
    return lambda *shape: random.integers(-4, 5, shape).astype(np.float32)


@pytest.mark.parametrize("shape", [(9, 3), (9, 500), (2, 500, 3), (2, 5, 40), (2, 901, 40)])
def test_argmax_and_argmin_give_the_first_extremum_or_nan(shape, draw):
    x = draw(*shape)
    x[1, -2:] = np.nan
    for values in x, np.nan_to_num(x).astype(np.int64):
        ours = tg.tensor(values)
        np.testing.assert_array_equal(ours.argmax(1).numpy(), values.argmax(1))
        np.testing.assert_array_equal(ours.argmin(1).numpy(), values.argmin(1))
        repeated = ours.expand(3, *shape)
        np.testing.assert_array_equal(repeated.argmax(2).numpy(), [values.argmax(1)] * 3)
        assert not repeated.argmax(0).any()


def test_powers_are_rounded_from_doubles_and_keep_their_special_cases():
    bases = [*np.geomspace(1e-44, 3e38, 83), 0, -0.0, 1, 2, -1, -2.5, np.inf, -np.inf, np.nan]
    exponents = [*np.linspace(-9, 9, 37), 0.3, 200, -200, 1e38, np.inf, -np.inf, np.nan]
    a, b = np.meshgrid(np.float32(bases), np.float32(exponents))
    with np.errstate(all="ignore"):
        expected = np.float_power(a, b).astype(np.float32)
    np.testing.assert_array_equal((tg.tensor(a) ** tg.tensor(b)).numpy(), expected)


@pytest.mark.parametrize("dtype", [tg.bfloat16, tg.float16])
@pytest.mark.parametrize("shape", [(1, 200_003), (301, 700), (70_001, 3), (3, 70_001)])
def test_a_large_narrow_matrix_times_a_vector_is_exact_on_small_integers(shape, dtype, draw):
    matrix, vector = draw(*shape), draw(shape[1])
    for ours in tg.tensor(matrix).to(dtype), tg.tensor(matrix.T.copy()).to(dtype).T:
        np.testing.assert_array_equal((ours @ tg.tensor(vector).to(dtype)).numpy(), matrix @ vector)


@pytest.mark.parametrize("rows", [20, 1300])
def test_one_matrix_times_a_batch(rows, draw):
    a, b = draw(rows, 40), draw(5, 40, 30)
    np.testing.assert_array_equal((tg.tensor(a) @ tg.tensor(b)).numpy(), a @ b)


@pytest.mark.parametrize("dtype", [np.bool_, np.float32, np.int64])
@pytest.mark.parametrize("width", [2, 3, 5, 8, 17, 32])
def test_short_rows_are_copied_whole_and_no_further(width, dtype, draw):
    x = draw(2, 9001, width).astype(dtype)
    ours = tg.tensor(x)
    np.testing.assert_array_equal(ours.flip(1).numpy(), x[:, ::-1])
    np.testing.assert_array_equal(tg.cat([ours[1], ours[0]], 1).numpy(), np.hstack([x[1], x[0]]))
    repeated = ours[0, :1].expand(9001, width).contiguous()
    np.testing.assert_array_equal(repeated.numpy(), x[0, [0] * 9001])


def test_many_wide_rows_add_up_in_the_gradient_of_a_table(draw):
    ids, seed = np.arange(700) % 9 * 2, draw(700, 70)
    table = tg.zeros(20, 70).requires_grad_()
    with tg.Tape() as tape:
        rows = table.index_select(0, tg.tensor(ids))
    tape.backward(rows, tg.tensor(seed))
    expected = np.zeros((20, 70), np.float32)
    np.add.at(expected, ids, seed)
    np.testing.assert_array_equal(table.grad.to_dense().numpy(), expected)
