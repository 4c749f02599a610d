"""Random graphs of views, broadcasts and reused values must pass the gradient check."""

import random

import pytest

import tapegrad as tg
import tapegrad.nn.functional as F


def fitted(y, x):
    """Some of `y`'s elements, in a shape that broadcasts against `x`."""
    for size in reversed(x.shape):
        if y.numel() >= size:
            return y.flatten()[:size].reshape([size] + [1] * x.shape[::-1].index(size))
    return y.flatten()[-1]


def distinct(x):
    """Without ties, at which an order has no derivative."""
    return x + tg.rand_like(x)


def extend(r, x, y):
    """One more value, from two earlier ones."""
    axis, other = r.randrange(x.ndim), r.randrange(x.ndim)
    size = x.shape[axis]
    ids = [r.randrange(size) for _ in range(3)]
    rows = x.flatten(0, -2)
    before = (slice(None),) * axis
    return r.choice(
        [
            lambda: x + fitted(y, x),
            lambda: x * fitted(y, x),
            lambda: fitted(y, x) - x,
            lambda: x / (2 + fitted(y, x).tanh()),
            lambda: x + x,
            lambda: x.tanh() * x,
            lambda: F.gelu(x),
            lambda: F.dropout(x, 0.3),
            lambda: x.softmax(axis),
            lambda: F.layer_norm(x, x.shape[-1:], eps=0.1),
            lambda: x.transpose(axis, other),
            lambda: x.reshape(size, -1),
            lambda: x[(*before, slice(r.randrange(size), None, r.choice([1, 2])))],
            lambda: x[(*before, ids)],
            lambda: x.mean(axis, keepdim=True).expand(x.shape),
            lambda: x.sum(axis, keepdim=True),
            lambda: tg.cat([x, *reversed(x.chunk(2, axis))], axis),
            lambda: r.choice(x.split(1, axis)),
            lambda: F.pad(x, [1, 0]),
            lambda: tg.where(tg.rand(x.shape) < 0.5, x, fitted(y, x)),
            lambda: x @ x.transpose(-1, -2) / 4,
            lambda: F.linear(x, fitted(y, x).mean() * x.flatten(0, -2), x.flatten(0, -2)[:, 0]) / 4,
            lambda: F.embedding([i % x.shape[0] for i in ids], x if x.ndim == 2 else x.flatten(1)),
            lambda: r.choice([tg.sin, tg.cos, tg.erf, F.silu, F.leaky_relu, F.logsigmoid])(x),
            lambda: (x * x).log1p(),
            lambda: x + r.choice([tg.floor, tg.round, tg.sign])(x + 0.123),
            lambda: (x + 0.123) % (2 + fitted(y, x).tanh()) + (x + 0.123) // 3,
            lambda: tg.where(x.isfinite() & ~x.isnan(), x.clamp(-1.23, 1.23), 0),
            lambda: x.cumsum(axis),
            lambda: distinct(x).sort(axis).values,
            lambda: distinct(x).topk(1 + size // 2, axis).values,
            lambda: x.gather(axis, tg.rand_like(x).argsort(axis)),
            lambda: x.scatter(axis, tg.rand_like(x).argsort(axis), x.flip(other)),
            lambda: x.scatter_add(axis, tg.randint(size, x.shape), fitted(y, x).expand_as(x)),
            lambda: x.index_add(axis, ids, x.index_select(axis, ids[::-1])),
            lambda: x.index_select(axis, tg.ones(size).multinomial(2, True)),
            lambda: x[tg.ones_like(x).triu().nonzero(as_tuple=True)][None],
            lambda: x.flip(axis).tril(1),
            lambda: x.roll(r.randrange(-3, 4), axis),
            lambda: x.repeat(*(1 + (i == axis) for i in range(x.ndim))),
            lambda: tg.stack(x.unbind(axis)[::-1], other),
            lambda: tg.outer(x.flatten()[:4], y.flatten()[:3]),
            lambda: x.reshape(size, 1, -1).bmm(x.reshape(size, -1, 1)) / 4,
            lambda: F.rms_norm(x, x.shape[-1:], eps=0.1),
            lambda: F.cosine_similarity(x + 3, fitted(y, x) + 3, axis).unsqueeze(axis),
            lambda: F.kl_div(x, x.sigmoid(), reduction="none"),
            lambda: F.l1_loss(x, x.flip(axis) + 0.123, reduction="none"),
            lambda: F.nll_loss(rows, [0] * len(rows), reduction="none")[None],
            lambda: F.cross_entropy(rows, rows.flip(0).softmax(1), reduction="none")[None],
        ]
    )()


def graph(seed, *inputs):
    r = random.Random(seed)
    values = list(inputs)
    for _ in range(14):
        small = [x for x in values if x.numel() <= 30]
        values.append(extend(r, r.choice(small[-4:] + small), r.choice(small)))
    return tg.stack([(x * tg.rand(x.shape, dtype=x.dtype)).sum() for x in values[-7:]])


@pytest.mark.parametrize("seed", range(250))
def test_gradient_check(seed):
    tg.manual_seed(seed)
    inputs = [
        tg.randn(shape, dtype=tg.float64, requires_grad=True)
        for shape in [(2, 3), (3, 1), (2, 2, 2)]
    ]
    inputs[seed % 3].requires_grad = seed % 2 == 0
    assert tg.gradcheck(graph, [seed, *inputs])
