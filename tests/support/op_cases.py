"""Each op on seeded random shapes, written once for both tapegrad and PyTorch.

A case takes a `Draw` and returns its result. `evaluate` runs it with either library, and
benchmarks/ops.py times it.
"""

import contextlib
import math
import operator

import numpy as np
from support.draw import Draw
from support.fused_cases import FUSED_CASES

UNARY = "abs neg exp tanh sigmoid relu sin cos erf floor round sign isnan isfinite nonzero"
BINARY = "add sub mul maximum minimum eq ne lt le gt ge isclose"
DIVIDING = "div pow remainder"
ALONG_AN_AXIS = """sum mean amax amin argmax argmin logsumexp var std softmax log_softmax unsqueeze
    cumsum any all"""


def function(name, arguments):
    return lambda r: getattr(r.t, name)(*arguments(r))


def functional(name, arguments, **options):
    return lambda r: getattr(r.F, name)(*arguments(r), **options)


def classification(name, weighted=False, **options):
    """The last target is ignored."""

    def case(r):
        targets = r.once(lambda: r.t.cat([r.ids(r.b, r.a), r.t.tensor([-100])]))
        weight = r.constant(r.b, low=0.5) if weighted else None
        return getattr(r.F, name)(r.x(r.a + 1, r.b), targets, weight, **options)

    return case


def assignment(key, value=lambda r: 0):
    def case(r):
        x = r.once(lambda: r.constant().clone())
        x[key(r)] = value(r)
        return x

    return case


def multinomial(r):
    """The libraries draw differently, so only the positions that can be drawn are compared."""
    weights = r.constant(r.a, r.b + 2, low=0.5) * (r.distinct_ids(r.a, r.b + 2) < 2)
    return r.t.multinomial(weights, 2).sort(1).values


ELEMENTWISE = {
    **{name: function(name, lambda r: [r.x()]) for name in UNARY.split()},
    **{name: function(name, lambda r: [r.x(low=0.1)]) for name in "log sqrt rsqrt".split()},
    "log1p": lambda r: r.x(low=-0.2).log1p(),
    **{name: function(name, Draw.pair) for name in BINARY.split()},
    **{name: function(name, lambda r: r.pair(low=0.3)) for name in DIVIDING.split()},
    **{
        f"{op.__name__} of equal shapes": lambda r, op=op: op(r.x(), r.x())
        for op in (operator.add, operator.mul, operator.lt)
    },
    "number minus": lambda r: 2 - r.x(),
    "number over": lambda r: 3 / r.x(low=1),
    "number to the power": lambda r: 2.0 ** r.x(),
    "times a number": lambda r: r.x() * 0.5,
    "times a mask": lambda r: r.x() * r.mask(),
    "modulo a negative number": lambda r: r.x() % -3,
    # PyTorch has no gradient for these two.
    "floor_divide": lambda r: r.constant(r.a, 1, r.c) // r.constant(r.b, r.c, low=0.3),
    "floor_divide by a number": lambda r: r.constant() // 2,
    "square": lambda r: r.x() ** 2.0,
    "cube": lambda r: r.x() ** 3.0,
    **{f"pow by {n}": lambda r, n=n: r.x(low=0.3) ** n for n in (0.5, -0.5, -1.0, 0.0, 1.7)},
    "clone": lambda r: r.x().transpose(0, 1).contiguous(),
    "clone_layout": lambda r: r.x().clone(),
    "not": lambda r: ~r.mask(r.a, r.b, r.c),
    **{
        name: lambda r, name=name: getattr(operator, name)(r.mask(r.a, r.b, r.c), r.mask())
        for name in ("and_", "or_", "xor")
    },
    "cast": lambda r: r.x().double() if r.dtype != r.t.float64 else r.x().float().double(),
    "cast to integers": lambda r: r.x().long(),
    "cast to bool": lambda r: r.x().bool(),
    "cast to bfloat16": lambda r: r.constant().to(r.t.bfloat16).float(),
    "cast to float16": lambda r: r.constant().to(r.t.float16).float(),
    "type_as": lambda r: r.ids(3, r.a, r.b, r.c).type_as(r.constant(1)),
    "clamp": lambda r: r.x().clamp(-1, 1),
    "clamp from below": lambda r: r.x().clamp(min=0.1),
    "where": lambda r: r.t.where(r.mask(), *r.pair()),
    "masked_fill": lambda r: r.x().masked_fill(r.mask(), 1),
    "max of pairs": lambda r: r.t.max(r.x(), r.t.tensor(0.0)),
    "min of pairs": lambda r: r.t.min(*r.pair()),
    "ties": lambda r: r.x().clamp(max=0.5).relu().amax(1) + r.t.maximum(*[r.x(r.c)] * 2),
    **{
        name: functional(name, lambda r: [r.x(low=-5, high=5)])
        for name in "softplus gelu silu leaky_relu logsigmoid".split()
    },
    "gelu_tanh": lambda r: r.F.gelu(r.x(low=-5, high=5), approximate="tanh"),
    **{name: function(name, lambda r: [r.constant()]) for name in ("zeros_like", "ones_like")},
    "full_like": lambda r: r.t.full_like(r.constant(), 1),
}

ALONG_AXES = {
    **{name: function(name, lambda r: [r.x(), r.axis()]) for name in ALONG_AN_AXIS.split()},
    **{f"{name} of all": function(name, lambda r: [r.x()]) for name in ("sum", "max", "min")},
    "sum of some": lambda r: r.x().sum((0, 2), keepdim=True),
    "any of a mask": lambda r: r.mask(r.a, r.b, r.c).any(r.axis()),
    "max": lambda r: r.x().max(r.axis()).values,
    "min": lambda r: r.x().min(r.axis())[0],
    "max positions": lambda r: r.x().max(r.axis(), keepdim=True).indices,
    "norm": lambda r: r.x().norm(dim=r.axis()),
    "norm of all": lambda r: r.x().norm(),
    "normalize": lambda r: r.F.normalize(r.x(r.a, r.b)),
    "cosine_similarity": lambda r: r.F.cosine_similarity(*r.pair(), dim=-1),
    "sort": lambda r: r.x().sort(dim=r.axis(), stable=True).values,
    "argsort": lambda r: r.x().argsort(dim=r.axis(), descending=True, stable=True),
    "topk": lambda r: r.x().topk(2, r.axis()).values,
    "topk smallest": lambda r: r.x(r.a, r.b).topk(r.b // 2, largest=False).values,
    "multinomial": multinomial,
}

SHAPES = {
    "reshape": lambda r: r.x().transpose(0, 1).reshape(-1, r.a),
    "flatten": lambda r: r.x().flatten(1).T,
    "view_as": lambda r: r.x(r.a, r.b * r.c).reshape_as(r.constant()),
    "squeeze": lambda r: r.x(r.a, 1, r.b, 1).squeeze(1).squeeze(),
    "transpose": lambda r: r.x().transpose(r.axis(), 1),
    "permute": lambda r: r.x().permute(2, 0, 1).contiguous(),
    "broadcast_to": lambda r: r.t.broadcast_to(r.x(r.b, 1), (r.a, r.b, r.c)),
    "expand": lambda r: r.x(1, r.c).expand(r.b, -1),
    "expand_as": lambda r: r.x(r.c).expand_as(r.constant()),
    "diagonal": lambda r: r.x().diagonal(dim1=2, dim2=0),
    "split": lambda r: r.x().split([1, r.b - 1], 1)[1],
    "split evenly": lambda r: r.x().split(r.b // 2, 1)[0],
    "chunk": lambda r: r.x().chunk(2, r.axis())[-1],
    "unbind": lambda r: r.x(r.a, 3, r.c).unbind(1)[1],
    "concat": lambda r: r.t.cat([r.x(), r.x()], r.axis()),
    "concat unequal": lambda r: r.t.cat([r.x(), r.x(r.a, r.d, r.c)], 1),
    "stack": lambda r: r.t.stack([r.x(), r.x()], r.axis()),
    "pad": lambda r: r.F.pad(r.x(), [1, 2, 0, r.d], value=1),
    "flip": lambda r: r.x().flip(r.axis()),
    "flip two axes": lambda r: r.t.flip(r.x(), (0, 2)),
    "roll": lambda r: r.x().roll(-4, r.axis()),
    "roll flat": lambda r: r.x().roll(5),
    "repeat": lambda r: r.x(r.a, r.c).repeat(r.b, 1, 2),
    "tril": lambda r: r.x().tril(),
    "triu": lambda r: r.x(r.a, r.b).triu(1),
}

INDEXING = {
    "slice": lambda r: r.x()[1:, ::2, None, -2:],
    "select": lambda r: r.x()[..., -1],
    "element": lambda r: r.x()[0, 1, -1],
    "index": lambda r: r.x()[:, r.ids(r.b, r.d, 1), r.once(lambda: r.ids(r.c, r.c) - 1)],
    "index by distant arrays": lambda r: r.x()[r.ids(r.a, r.d), 1:, r.ids(r.c, r.d)],
    "index by mask": lambda r: r.x()[1, r.mask()],
    "index by a whole mask": lambda r: r.x()[r.mask(r.a, r.b, r.c)],
    "index a view": lambda r: r.x().transpose(0, 2)[1:][r.ids(r.c - 1, 2)],
    "assign to a slice": assignment(lambda r: np.s_[1:, ::2], lambda r: r.constant(r.c)),
    "assign to rows": assignment(lambda r: r.ids(r.a, 10)),
    "assign by arrays": assignment(
        lambda r: (r.ids(r.a, r.d), slice(None), r.ids(r.c, r.d)), lambda r: r.constant(r.b)
    ),
    "assign by mask": assignment(lambda r: r.mask(r.a, r.b, r.c)),
    "gather": lambda r: r.x().gather(1, r.ids(r.b, r.a - 1, r.d, r.c)),
    "scatter": lambda r: r.x().scatter(1, r.distinct_ids(r.a, r.b, r.c), r.x(r.a, r.b, r.c)),
    "scatter a value": lambda r: r.x().scatter(2, r.ids(r.c, r.a, r.b, 1), 1),
    "scatter_add": lambda r: r.x().scatter_add(1, r.ids(r.b, r.a, r.d, r.c), r.x(r.a, r.d, r.c)),
    "index_select": lambda r: r.x().index_select(2, r.ids(r.c, r.d)),
    "index_select from a vector": lambda r: r.x(r.a).index_select(0, r.ids(r.a, r.a)),
    "index_select rows": lambda r: r.x(r.a, r.b).index_select(0, r.ids(r.a, r.a)),
    "index_add": lambda r: r.x().index_add(1, r.ids(r.b, r.d), r.x(r.a, r.d, r.c)),
    "index_add rows": lambda r: r.x(r.a, r.b).index_add(0, r.ids(r.a, r.a), r.x(r.a, r.b)),
    "embedding": lambda r: r.F.embedding(r.ids(r.a, r.b, r.c), r.x(r.a, r.d), padding_idx=1),
    "one_hot": lambda r: r.F.one_hot(r.ids(r.a, r.b), r.a),
}

PRODUCTS = {
    "matmul": lambda r: r.x(r.a, r.b) @ r.x(r.b, r.c),
    "matmul by a vector": lambda r: r.x(r.a, r.b) @ r.x(r.b),
    "matmul of a vector": lambda r: r.x(r.a) @ r.x(r.a, r.b),
    "matmul of vectors": lambda r: r.x(r.a) @ r.x(r.a),
    "matmul batched": lambda r: r.x(2, 1, r.a, r.b) @ r.x(r.d, r.b, r.c),
    "bmm": lambda r: r.x().bmm(r.x(r.a, r.c, r.d)),
    "outer": lambda r: r.t.outer(r.x(r.a), r.x(r.b)),
    "conv1d": lambda r: r.F.conv1d(r.x(), r.x(r.d, r.b, 3), r.x(r.d), stride=2, padding=1),
    "linear": lambda r: r.F.linear(r.x(), r.x(r.d, r.c), r.x(r.d)),
    "einsum": lambda r: r.t.einsum("qhd,khd->hkq", r.x(), r.x(r.d, r.b, r.c)),
    "einsum implicit": lambda r: r.t.einsum("...ii,ij", r.x(r.a, r.b, r.b), r.x(r.b, r.c)),
    "einsum element-wise": lambda r: r.t.einsum("ijk,ik->ijk", r.x(), r.x(r.a, r.c)),
    "einsum of rows": lambda r: r.t.einsum("ijk,ijk->ij", r.x(), r.x()),
    "padded attention": lambda r: r.F.scaled_dot_product_attention(
        r.x(), r.x(), r.x(), is_causal=True, scale=0.3
    ),
    "padded attention masked": lambda r: r.F.scaled_dot_product_attention(
        r.x(),
        r.x(),
        r.x(),
        r.once(lambda: r.constant(r.b, r.b).masked_fill(r.t.arange(r.b) == 1, -math.inf)),
    ),
}

LAYERS_AND_LOSSES = {
    "layer_norm": lambda r: r.F.layer_norm(
        r.x(r.a, r.b + 3), (r.b + 3,), r.x(r.b + 3), r.x(r.b + 3)
    ),
    "layer_norm of two axes": lambda r: r.F.layer_norm(r.x(), (r.b, r.c), eps=1e-3),
    "rms_norm": lambda r: r.F.rms_norm(r.x(), (r.c,), r.x(r.c), 1e-6),
    "rms_norm of two axes": lambda r: r.F.rms_norm(r.x(), (r.b, r.c)),
    "cross_entropy": classification("cross_entropy"),
    "cross_entropy smoothed": classification("cross_entropy", True, label_smoothing=0.1),
    "cross_entropy by row": classification("cross_entropy", True, reduction="none"),
    "soft_cross_entropy": lambda r: r.F.cross_entropy(
        r.x(r.a, r.b), r.x(r.a, r.b, low=0, high=1), r.constant(r.b, low=0.5), label_smoothing=0.1
    ),
    "nll_loss": classification("nll_loss"),
    "nll_loss weighted": classification("nll_loss", True, reduction="sum"),
    "kl_div": lambda r: r.F.kl_div(r.x(high=0), r.x(low=0.02, high=1), reduction="batchmean"),
    "kl_div of logarithms": functional(
        "kl_div", lambda r: [r.x(high=0), r.x(high=0)], reduction="none", log_target=True
    ),
    "binary_cross_entropy_with_logits": lambda r: r.F.binary_cross_entropy_with_logits(
        r.x(low=-30, high=30), r.x(low=0, high=1), pos_weight=r.constant(r.c, low=0.5)
    ),
    "binary_cross_entropy": lambda r: r.F.binary_cross_entropy(
        r.x(low=0.02, high=0.98), r.x(low=0, high=1)
    ),
    "mse_loss": lambda r: r.F.mse_loss(r.x(), r.x(), reduction="sum"),
    "l1_loss": lambda r: r.F.l1_loss(r.x(), r.x()),
}

EXACT_DTYPES = ["int64", "int32", "bool"]
EXACT_CASES = ELEMENTWISE | ALONG_AXES | SHAPES | INDEXING
CASES = EXACT_CASES | PRODUCTS | LAYERS_AND_LOSSES | FUSED_CASES


def evaluate(library, name, seed, dtype):
    """The case's result and then its inputs' gradients, as arrays."""
    r = Draw(library, name, seed, dtype)
    with library.Tape() if r.is_ours else contextlib.nullcontext() as tape:
        result = CASES[name](r)
    if not result.requires_grad:
        return [result.numpy()]
    seed_grad = library.tensor(r.uniform(-2, 2, result.shape)).to(result.dtype)
    tape.backward(result, seed_grad) if r.is_ours else result.backward(seed_grad)
    gradients = [leaf.grad.to_dense().numpy() for leaf in r.leaves if leaf.grad is not None]
    return [result.detach().numpy(), *gradients]


def assert_agree(ours, theirs, dtype):
    """Rounding goes with a sum's largest terms, so part of the tolerance does too."""
    tolerance = 1e-5 if dtype != "float64" else 1e-10
    assert [x.shape for x in ours] == [x.shape for x in theirs]
    for x, expected in zip(ours, theirs, strict=True):
        scale = max(1, np.abs(expected.astype(float)).max(initial=0))
        np.testing.assert_allclose(x, expected, rtol=tolerance, atol=tolerance * scale / 2)


def evaluate_unless_refused(torch, name, seed, dtype):
    with contextlib.suppress(RuntimeError, TypeError):
        return evaluate(torch, name, seed, dtype)
    return []


def assert_agree_unless_refused(name, seed, dtype, theirs):
    """Where PyTorch has an answer for integers or bools, we have the same."""
    import tapegrad as tg

    if theirs:
        ours = evaluate(tg, name, seed, dtype)
        # Only our pow gives floats for integers.
        assert ours[0].dtype == theirs[0].dtype or name == "pow"
        assert_agree(ours, theirs, dtype)
