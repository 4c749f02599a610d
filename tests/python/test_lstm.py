"""What the comparison with PyTorch, in support/op_cases.py, does not show."""

import numpy as np
import pytest

import tapegrad as tg


@pytest.fixture
def lstm():
    tg.manual_seed(0)
    return tg.nn.LSTM(3, 70, num_layers=2, bidirectional=True)


def gradients(module, forward):
    module.zero_grad()
    with tg.Tape() as tape:
        loss = forward().sum()
    tape.backward(loss)
    return [parameter.grad.numpy() for parameter in module.parameters()]


def test_initial_weights_are_uniform_within_the_inverse_root_of_the_width(lstm):
    for parameter in lstm.parameters():
        assert 0.95 < parameter.abs().max().item() * 70**0.5 <= 1


@pytest.mark.parametrize("batch", [5, 150])
def test_a_sequence_has_the_same_bits_alone_and_in_a_batch_whatever_its_padding(lstm, batch):
    lengths = [2, 0, 5, 1, 4] * (batch // 5)
    padding = np.arange(6)[:, None] >= lengths
    x = tg.randn(6, batch, 3).masked_fill(tg.tensor(padding)[..., None], np.nan)
    initial = tg.randn(4, batch, 70), tg.randn(4, batch, 70)
    output, state = lstm(x, initial, lengths=lengths)
    assert not output.numpy()[padding].any()
    for i in range(batch - 5, batch):
        alone, last = lstm(x[: lengths[i], i], (initial[0][:, i], initial[1][:, i]))
        assert alone.tolist() == output[: lengths[i], i].tolist()
        assert [part.tolist() for part in last] == [part[:, i].tolist() for part in state]
    assert state[1][:, 1].tolist() == initial[1][:, 1].tolist()
    assert all(np.isfinite(g).all() for g in gradients(lstm, lambda: lstm(x, lengths=lengths)[0]))


def test_a_stream_can_be_fed_in_pieces_and_follows_a_change_of_weights():
    lstm, x = tg.nn.LSTM(3, 8, num_layers=2), tg.randn(5, 2, 3)
    stale = lstm(x)[0]
    lstm.weight_hh_l1.copy_(tg.randn(32, 8))
    start, state = lstm(x[:2])
    pieces = tg.cat([start, lstm(x[2:], state)[0]])
    with tg.Tape():
        assert pieces.tolist() == lstm(x)[0].tolist() != stale.tolist()


def test_dropout_acts_between_layers_and_only_in_training():
    x = tg.randn(4, 2, 3)
    dropping, plain = tg.nn.LSTM(3, 8, 2, dropout=0.5), tg.nn.LSTM(3, 8, 2)
    plain.load_state_dict(dropping.state_dict())
    (output, (hidden, _)), (expected, (expected_hidden, _)) = dropping(x), plain(x)
    assert hidden[0].tolist() == expected_hidden[0].tolist()
    assert output.tolist() != expected.tolist() and output.numpy().all()
    assert dropping.eval()(x)[0].tolist() == expected.tolist()


def test_recomputing_gives_the_same_gradients(lstm):
    x = tg.randn(4, 3, 3)

    def forward(x):
        return lstm(x, lengths=[2, 4, 1])[0]

    recomputed = gradients(lstm, lambda: tg.recompute(forward, x))
    np.testing.assert_equal(recomputed, gradients(lstm, lambda: forward(x)))


def test_a_gradient_that_fades_becomes_zero_without_passing_through_denormals():
    tg.manual_seed(0)
    lstm, x = tg.nn.LSTM(4, 16), tg.randn(400, 2, 4, requires_grad=True)
    gradients(lstm, lambda: lstm(x)[1][0])
    sizes = np.abs(x.grad.numpy())
    assert not sizes[0].any()
    assert np.finfo(np.float32).tiny < sizes[sizes > 0].min() < 1e-18


def test_saturated_gates_stay_finite_and_a_nan_reaches_the_output(lstm):
    x = tg.randn(3, 2, 3) * 1e30
    assert all(np.isfinite(g).all() for g in gradients(lstm, lambda: lstm(x)[0]))
    x[1, 0, 0] = np.nan
    output = lstm(x)[0].numpy()
    assert np.isnan(output[:, 0]).all() and np.isfinite(output[:, 1]).all()


def test_backward_notices_a_weight_that_changed(lstm):
    with tg.Tape() as tape:
        loss = lstm(tg.randn(2, 1, 3))[0].sum()
    lstm.weight_hh_l0.copy_(0)
    with pytest.raises(RuntimeError, match="changed after the forward pass"):
        tape.backward(loss)


X = tg.zeros(5, 2, 3)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda _: tg.nn.LSTM(3, 0), ValueError, "hidden_size must be from 1"),
        (lambda _: tg.nn.LSTM(3, 4, 0), ValueError, "num_layers must be from 1"),
        (lambda _: tg.nn.LSTM(3, 4, dropout=2), ValueError, "dropout must be from 0 to 1"),
        (lambda _: tg.nn.LSTM(3, 4, proj_size=2), ValueError, "projections are not supported"),
        (lambda m: m(X[..., :2]), ValueError, r"must be \[time, batch, 3\] .* got \[5, 2, 2\]"),
        (lambda m: m(X.long()), ValueError, "needs floating-point tensors"),
        (lambda m: m(X.double()), ValueError, "cannot mix float64 and float32"),
        (lambda m: m(X, tg.zeros(2, 4, 2, 70)), TypeError, "a pair of tensors"),
        (lambda m: m(X, (tg.zeros(4, 70),) * 2), ValueError, r"must be \[4, 2, 70\]"),
        (lambda m: m(X, lengths=[5]), ValueError, "1 lengths for 2 sequences"),
        (lambda m: m(X, lengths=[5, 6]), ValueError, "sequence 1 has length 6"),
        (lambda m: m(X, lengths=[-1, 2]), ValueError, "sequence 0 has length -1"),
        (lambda m: m(X, lengths=[1.5, 2]), ValueError, "one integer for each sequence"),
        (lambda m: setattr(m, "batch_first", True), TypeError, "batch_first is fixed"),
    ],
)
def test_misuse_is_refused_with_its_cause(lstm, call, kind, message):
    with pytest.raises(kind, match=message):
        call(lstm)
