import threading

import pytest

import tapegrad as tg


def gradient(function, x):
    x.grad = None
    with tg.Tape() as tape:
        y = function(x).sum()
    tape.backward(y)
    return x.grad


def leaf(*values):
    return tg.tensor(values, dtype=tg.float64, requires_grad=True)


class ScaledPowers(tg.autograd.Function):
    @staticmethod
    def forward(ctx, x, scale, unused):
        ctx.save_for_backward(x, None)
        ctx.scale = scale
        return scale * x**2, tg.tensor(x.numpy() ** 3), x > 0

    @staticmethod
    def backward(ctx, square, cube, sign):
        x, _ = ctx.saved_tensors
        square *= 2 * ctx.scale * x
        return square + cube * 3 * x**2, None, None


def test_a_function_takes_its_backward_from_python():
    x = leaf(1, -2)
    assert tg.gradcheck(ScaledPowers.apply, (x, 3.0, tg.ones(1)))
    assert gradient(lambda x: ScaledPowers.apply(x, 3.0, None)[1], x).tolist() == [3, 12]
    # Addition gives both its inputs one buffer, and this backward writes to its own.
    assert gradient(lambda x: (x + ScaledPowers.apply(x, 1.0, None)[0]) * 1, x).tolist() == [3, -3]


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (None, RuntimeError, "Twice has no backward"),
        (lambda ctx, grad: grad[:1], ValueError, r"gradient of \[1\] for an input of \[2\]"),
        (lambda ctx, grad: (grad, grad), ValueError, "2 gradients for 1 arguments"),
        (lambda ctx, grad: grad * 3, RuntimeError, "gradcheck"),
        (lambda ctx, grad: {}["mine"], KeyError, "mine"),
    ],
)
def test_a_faulty_function_is_reported(backward, error, message):
    twice = type(
        "Twice", (tg.autograd.Function,), {"forward": lambda ctx, x: 2 * x, "backward": backward}
    )
    with pytest.raises(error, match=message):
        tg.gradcheck(twice.apply, leaf(1, 2))


def test_a_saved_tensor_that_changed_is_an_error():
    x = leaf(1, 2)
    for function in [lambda: x * x, lambda: ScaledPowers.apply(x, 1.0, None)[0]]:
        with tg.Tape() as tape:
            y = function().sum()
        x[0] = 5
        with pytest.raises(RuntimeError, match="changed after the forward pass"):
            tape.backward(y)


def test_in_place_operators_never_give_a_wrong_gradient():
    x = leaf(1, 2)
    with tg.Tape() as tape:
        total = tg.zeros((), dtype=tg.float64)
        total += (x * x).sum()
        total /= 2
        with pytest.raises(RuntimeError, match="in place"):
            x += 1
        with pytest.raises(RuntimeError, match="in place"):
            tg.zeros(2)[0] = total
        part = tg.zeros(2, 2)[0]
        with pytest.raises(RuntimeError, match="a part of a tensor"):
            part += x
    with pytest.raises(RuntimeError, match="not recording"):
        total /= 2
    tape.backward(total)
    x -= 0.25 * x.grad
    x.data -= 0.25 * x.grad
    assert x.tolist() == [0.5, 1]


def test_each_gradient_can_be_changed_by_itself():
    a, b = leaf(1, 2), leaf(3, 4)
    with tg.Tape() as tape:
        y = ((a + b) * 3).sum()
    tape.backward(y)
    tg.optim.clip_grad_norm_([a, b], 3)
    a.grad *= 2
    a.grad[0] = 0
    held = a.grad
    a.grad.copy_(held + 1)
    assert held.tolist() == pytest.approx([1, 4])
    assert b.grad.tolist() == pytest.approx([1.5, 1.5])


def test_an_embeddings_gradient_says_that_it_is_sparse():
    table = tg.nn.Embedding(4, 1)
    grad = gradient(lambda _: table([3, 1, 3]), table.weight)
    assert grad.is_sparse
    assert (grad.indices().tolist(), grad.values().tolist()) == ([1, 3], [[1], [2]])
    assert grad.to_dense().tolist() == grad.numpy().tolist() == [[0], [1], [0], [2]]
    assert (2 * grad).tolist() == [[0], [2], [0], [4]]
    assert grad.norm().item() == pytest.approx(5**0.5)
    assert not gradient(lambda x: x * 2, table.weight).is_sparse


def test_no_grad_pauses_a_tape_and_an_exception_ends_one():
    x = leaf(1)
    with pytest.raises(KeyError), tg.Tape() as tape:
        assert not tg.no_grad()(lambda: x * 2)().requires_grad
        assert (x * 2).requires_grad
        raise KeyError
    assert not (x * 2).requires_grad
    assert len(tape) == 1


def test_a_tape_belongs_to_one_thread_at_a_time():
    errors = []

    def intrude():
        try:
            tape.__enter__()
        except RuntimeError as error:
            errors.append(str(error))

    with tg.Tape() as tape:
        thread = threading.Thread(target=intrude)
        thread.start()
        thread.join()
    assert errors == ["another thread is using this Tape"]


def test_gradient_reaches_leaves_and_results_and_touches_no_grad():
    x, unused = tg.tensor([1.0, 2.0], requires_grad=True), tg.ones(1, requires_grad=True)
    table = tg.ones(3, 2, requires_grad=True)
    x.grad = tg.tensor([7.0, 7.0])
    with tg.Tape() as tape:
        square = x * x
        loss = (square * 3 + tg.nn.functional.embedding([1], table)).sum()
    found = tape.gradient(loss, [x, square, loss, table, unused])
    assert [g.tolist() for g in found[:4]] == [[6, 12], [3, 3], 1, [[0, 0], [1, 1], [0, 0]]]
    assert found[4] is None
    assert (x.grad.tolist(), table.grad, len(tape)) == ([7, 7], None, 0)


def test_gradient_runs_only_the_ops_between_the_source_and_the_output():
    class Refusing(tg.autograd.Function):
        forward = staticmethod(lambda ctx, x: x + 0)
        backward = staticmethod(lambda ctx, grad: pytest.fail("it was not needed"))

    x = tg.ones(2, requires_grad=True)
    with tg.Tape() as tape:
        hidden = Refusing.apply(x)
        output = tg.recompute(lambda: hidden.exp() * Refusing.apply(x)) + Refusing.apply(x)
    found = tape.gradient(output, hidden, tg.tensor([1.0, 2.0]))
    assert found.tolist() == pytest.approx([2.7182817, 5.4365635])


def test_gradient_refuses_a_source_that_was_not_recorded_and_keeps_the_tape():
    x, constant = tg.ones(1, requires_grad=True), tg.ones(1)
    with tg.Tape() as tape:
        loss = x * constant
    with pytest.raises(RuntimeError, match="did not record a source"):
        tape.gradient(loss, constant)
    assert tape.gradient(loss, [x])[0].item() == 1


def test_no_gradient_shares_its_memory_with_the_seed():
    for read in lambda tape, *args: tape.gradient(*args), None:
        x, seed = tg.ones(2, requires_grad=True), tg.ones(1, 2)
        with tg.Tape() as tape:
            output = x[None]
        found = read(tape, output, x, seed) if read else tape.backward(output, seed)
        seed += 1
        assert (found if read else x.grad).tolist() == [1, 1]
