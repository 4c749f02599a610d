"""Each op on seeded random shapes, written once for both tapegrad and PyTorch.

A case takes a `Draw` and returns its result. `evaluate` runs it with either library.
"""

import contextlib
import functools
import math
import operator
import zlib

import numpy as np

STORED_SEEDS = 2
ALONG_AN_AXIS = "sum mean amax amin argmax argmin logsumexp var std softmax log_softmax unsqueeze"


class Draw:
    """Random sizes and tensors for one run of a case. `t` is the library and `F` its functional."""

    def __init__(self, library, name, seed, dtype):
        self.t, self.F, self.dtype = library, library.nn.functional, dtype
        self.is_ours = library.__name__ == "tapegrad"
        self.random = np.random.RandomState([zlib.crc32(name.encode()), seed])
        self.largest = 4 if seed < STORED_SEEDS else 19
        self.a, self.b, self.c, self.d = self.random.randint(2, self.largest + 1, 4).tolist()
        self.leaves = []

    def constant(self, *shape, low=-2.0, high=2.0):
        values = self.random.uniform(low, high, shape).astype(np.float32)
        return self.t.tensor(values.astype(self.dtype))

    def x(self, *shape, **limits):
        """An input whose gradient is compared. Without a shape, it has one of three axes."""
        leaf = self.constant(*(shape or (self.a, self.b, self.c)), **limits).requires_grad_()
        self.leaves.append(leaf)
        return leaf

    def pair(self, **limits):
        """Two inputs that broadcast."""
        return self.x(self.a, 1, self.c, **limits), self.x(self.b, self.c, **limits)

    def ids(self, below, *shape):
        return self.t.tensor(self.random.randint(0, below, shape).astype(np.int64))

    def axis(self):
        return int(self.random.randint(-3, 3))


def packed_attention(r, causal, cross):
    queries = r.random.randint(1, r.largest + 1, 3).tolist()
    keys = [length + int(r.random.randint(0, 4)) * cross for length in queries]
    q, k, v = (r.x(sum(lengths), r.a, r.b) for lengths in (queries, keys, keys))
    if r.is_ours:
        return r.F.packed_attention(q, k, v, queries, keys, is_causal=causal)
    results = []
    for parts in zip(q.split(queries), k.split(keys), v.split(keys), strict=True):
        rows, columns = len(parts[0]), len(parts[1])
        seen = r.t.tensor(np.tri(rows, columns, columns - rows if causal else columns, dtype=bool))
        heads = (part.transpose(0, 1) for part in parts)
        results.append(r.F.scaled_dot_product_attention(*heads, attn_mask=seen).transpose(0, 1))
    return r.t.cat(results)


def biased_attention(r, window):
    length, buckets = r.a + r.c, r.ids(r.d, 5)
    q, k, v = (r.x(length, 2, r.b) for _ in range(3))
    by_query, by_key = r.x(1, 2, r.d), r.x(length, 2, r.d)
    if r.is_ours:
        biases = {"buckets": buckets, "query_bias": by_query, "key_bias": by_key}
        return r.F.packed_attention(q, k, v, [length], window=window, **biases)
    positions = r.t.arange(length)
    distances = positions - positions[:, None]
    index = buckets[distances.clamp(-2, 2) + 2]
    bias = by_query[0][:, index] + by_key.transpose(0, 1)[:, positions, index]
    mask = (bias / r.b**0.5).masked_fill(distances.abs() > window, -math.inf)
    heads = (x.transpose(0, 1) for x in (q, k, v))
    return r.F.scaled_dot_product_attention(*heads, attn_mask=mask).transpose(0, 1)


def rotary_embedding(r):
    # With frequencies that are powers of two, float32 holds the angles exactly.
    x, positions = r.x(r.a, r.b, 8), r.ids(50, r.a)
    if r.is_ours:
        return r.F.rotary_embedding(x, positions, base=16)
    angles = positions[:, None, None] * 0.5 ** r.t.arange(4).double().repeat(2)
    cos, sin = angles.cos().float(), angles.sin().float()
    return x * cos + r.t.cat([-x[..., 4:], x[..., :4]], -1) * sin


def gated(r):
    x = r.x(r.a, r.b, 2 * r.c)
    return r.F.geglu(x) if r.is_ours else r.F.gelu(x[..., : r.c]) * x[..., r.c :]


def sum_sequences(r):
    lengths = [r.a, 0, r.b]
    x = r.x(sum(lengths), r.c)
    if r.is_ours:
        return r.F.sum_sequences(x, lengths)
    return r.t.stack([part.sum(0) for part in x.split(lengths)])


def lstm(r, batched=True, initial=False, ragged=False, **options):
    """The output and the last state, flattened. PyTorch gets sequences of unequal length packed."""
    layers = r.t.nn.LSTM(r.c, r.d, **options).to(r.constant().dtype)
    shapes = {name: x.shape for name, x in layers.named_parameters()}
    layers.load_state_dict({name: r.constant(*shapes[name]) / (2 * r.d**0.5) for name in shapes})
    r.leaves += layers.parameters()
    batch = [r.b] * batched
    x = r.x(*batch, r.a, r.c) if layers.batch_first else r.x(r.a, *batch, r.c)
    cells = layers.num_layers * (1 + layers.bidirectional)
    state = (r.x(cells, *batch, r.d), r.x(cells, *batch, r.d)) if initial else None
    lengths = r.random.randint(1, r.a + 1, r.b).tolist()
    if not ragged:
        output, state = layers(x, state)
    elif r.is_ours:
        output, state = layers(x, state, lengths=lengths)
    else:
        rnn, first = r.t.nn.utils.rnn, layers.batch_first
        packed, state = layers(rnn.pack_padded_sequence(x, lengths, first, False), state)
        output, _ = rnn.pad_packed_sequence(packed, first, total_length=r.a)
    return r.t.cat([part.flatten() for part in (output, *state)])


def dropout(r):
    """The libraries draw different masks, so PyTorch is given that of the engine's seed 0."""
    import tapegrad as tg

    tg.manual_seed(0)
    x = r.x()
    if r.is_ours:
        return r.F.dropout(x, 0.3)
    kept = tg.nn.functional.dropout(tg.ones(x.shape), 0.3).numpy() != 0
    return x * r.t.tensor(kept) / 0.7


def cross_entropy(r, weighted=False, **options):
    targets = r.t.cat([r.ids(r.b, r.a), r.t.tensor([-100])])
    weight = r.constant(r.b, low=0.5) if weighted else None
    return r.F.cross_entropy(r.x(r.a + 1, r.b), targets, weight, **options)


def mask(r):
    return r.constant(r.b, r.c) > 0


def function(name, arguments):
    return lambda r: getattr(r.t, name)(*arguments(r))


CASES = {
    **{
        name: function(name, lambda r: [r.x()])
        for name in "abs neg exp tanh sigmoid relu clone".split()
    },
    **{name: function(name, lambda r: [r.x(low=0.1)]) for name in "log sqrt rsqrt".split()},
    **{
        name: function(name, Draw.pair)
        for name in "add sub mul maximum minimum eq ne lt le gt ge".split()
    },
    **{name: function(name, lambda r: r.pair(low=0.3)) for name in "div pow".split()},
    **{name: function(name, lambda r: [r.x(), r.axis()]) for name in ALONG_AN_AXIS.split()},
    "operators": lambda r: functools.reduce(
        operator.add, [2 - r.x(), 3 / r.x(low=1), -r.x() * 0.5, 2 ** r.x()]
    ),
    "pow by numbers": lambda r: sum(r.x(low=0.3) ** n for n in (2, 3, 0.5, -0.5, -1, 0, 1.7)),
    "logic": lambda r: (mask(r) & ~mask(r)) | mask(r),
    "any and all": lambda r: r.t.stack([mask(r).any(0), mask(r).all(0)]),
    "cast": lambda r: r.x().double() * r.x().long() + r.ids(3, r.c).float(),
    "clamp": lambda r: r.x().clamp(-1, 0.5) + r.x().clamp(min=0.1) + r.x().clamp(max=0),
    "where": lambda r: r.t.where(mask(r), *r.pair()),
    "masked_fill": lambda r: r.x().masked_fill(mask(r), 3),
    "ties": lambda r: r.x().clamp(max=0.5).relu().amax(1) + r.t.maximum(*[r.x(r.c)] * 2),
    "sum of some": lambda r: r.x().sum((0, 2), keepdim=True) + r.x().mean(),
    "max": lambda r: r.x().max(1).values + r.x().min(1)[0] + r.x().max() + r.x().min(),
    "max of pairs": lambda r: r.t.max(r.x(), r.t.tensor(0.0)) + r.t.min(*r.pair()),
    "triangles": lambda r: r.x().tril() + r.x().triu(1),
    "max positions": lambda r: r.x().max(r.axis(), keepdim=True).indices,
    "norm": lambda r: r.x().norm(dim=-1) + r.x().norm() + r.F.normalize(r.x(r.a, r.b)),
    "reshape": lambda r: r.x().transpose(0, 1).reshape(-1, r.a),
    "flatten": lambda r: r.x().flatten(1).T,
    "squeeze": lambda r: r.x(r.a, 1, r.b, 1).squeeze(1).squeeze(),
    "transpose": lambda r: r.x().transpose(r.axis(), r.axis()),
    "permute": lambda r: r.x().permute(*r.random.permutation(3).tolist()).contiguous(),
    "broadcast_to": lambda r: r.t.broadcast_to(r.x(r.b, 1), (r.a, r.b, r.c))
    * r.x(1, r.c).expand(r.b, -1),
    "diagonal": lambda r: r.x().diagonal(dim1=2, dim2=0),
    "slice": lambda r: r.x()[1:, ::2, None, -2:],
    "select": lambda r: r.x()[..., -1] * r.x()[0, 1, 1],
    "index by arrays": lambda r: r.x()[:, r.ids(r.b, 3, 1), r.ids(r.c, 2) - 1],
    "index by distant arrays": lambda r: r.x()[r.ids(r.a, 5), 1:, r.ids(r.c, 5)],
    "index by mask": lambda r: r.x()[1, mask(r)],
    "split": lambda r: r.x().split(2, 1)[0]
    + r.x().chunk(2, 1)[-1].sum()
    + r.x().split([1, r.b - 1], 1)[0],
    "concat": lambda r: r.t.cat([r.x(), r.x(r.a, r.d, r.c)], 1),
    "stack": lambda r: r.t.stack([r.x(), r.x()], r.axis()),
    "pad": lambda r: r.F.pad(r.x(), [1, 2, 0, r.d], value=0.5),
    "gather": lambda r: r.x().gather(1, r.ids(r.b, r.a - 1, r.d, r.c)),
    "index_select": lambda r: r.x().index_select(2, r.ids(r.c, r.d)),
    "embedding": lambda r: r.F.embedding(r.ids(r.a, r.b, r.c), r.x(r.a, r.d), padding_idx=1),
    "one_hot": lambda r: r.F.one_hot(r.ids(r.a, r.b), r.a),
    "matmul": lambda r: r.x(r.a, r.b) @ r.x(r.b, r.c) @ r.x(r.c),
    "matmul batched": lambda r: r.x(2, 1, r.a, r.b) @ r.x(r.d, r.b, r.c),
    "conv1d": lambda r: r.F.conv1d(r.x(), r.x(r.d, r.b, 3), r.x(r.d), stride=2, padding=1),
    "linear": lambda r: r.F.linear(r.x(), r.x(r.d, r.c), r.x(r.d)),
    "einsum": lambda r: r.t.einsum("qhd,khd->hkq", r.x(), r.x(r.d, r.b, r.c)),
    "einsum implicit": lambda r: r.t.einsum("...ii,ij", r.x(r.a, r.b, r.b), r.x(r.b, r.c)),
    "softplus": lambda r: r.F.softplus(r.x()),
    "gelu": lambda r: r.F.gelu(r.x(low=-5, high=5)),
    "gelu_tanh": lambda r: r.F.gelu(r.x(low=-5, high=5), approximate="tanh"),
    "layer_norm": lambda r: r.F.layer_norm(
        r.x(r.a, r.b + 3), (r.b + 3,), r.x(r.b + 3), r.x(r.b + 3)
    ),
    "layer_norm of two axes": lambda r: r.F.layer_norm(r.x(), (r.b, r.c), eps=1e-3),
    "dropout": dropout,
    "attention": lambda r: packed_attention(r, causal=False, cross=False),
    "attention causal": lambda r: packed_attention(r, causal=True, cross=False),
    "attention cross": lambda r: packed_attention(r, causal=False, cross=True),
    "attention cached": lambda r: packed_attention(r, causal=True, cross=True),
    "attention biased": lambda r: biased_attention(r, window=99),
    "attention in a window": lambda r: biased_attention(r, window=2),
    "rotary_embedding": rotary_embedding,
    "gated": gated,
    "sum_sequences": sum_sequences,
    "padded attention": lambda r: r.F.scaled_dot_product_attention(
        r.x(), r.x(), r.x(), is_causal=True, scale=0.3
    ),
    "padded attention masked": lambda r: r.F.scaled_dot_product_attention(
        r.x(), r.x(), r.x(), r.constant(r.b, r.b).masked_fill(r.t.arange(r.b) == 1, -math.inf)
    ),
    "lstm": lambda r: lstm(r, num_layers=2),
    "lstm unbatched": lambda r: lstm(r, batched=False, initial=True, bias=False, batch_first=True),
    "lstm batch first": lambda r: lstm(r, ragged=True, batch_first=True, bidirectional=True),
    "lstm ragged": lambda r: lstm(r, ragged=True, initial=True, num_layers=2, bidirectional=True),
    "cross_entropy": cross_entropy,
    "cross_entropy smoothed": lambda r: cross_entropy(r, weighted=True, label_smoothing=0.1),
    "cross_entropy by row": lambda r: cross_entropy(r, weighted=True, reduction="none"),
    "binary_cross_entropy_with_logits": lambda r: r.F.binary_cross_entropy_with_logits(
        r.x(low=-30, high=30), r.x(low=0, high=1), pos_weight=r.constant(r.c, low=0.5)
    ),
    "binary_cross_entropy": lambda r: r.F.binary_cross_entropy(
        r.x(low=0.02, high=0.98), r.x(low=0, high=1)
    ),
    "mse_loss": lambda r: r.F.mse_loss(r.x(), r.x(), reduction="sum"),
}


def evaluate(library, name, seed, dtype):
    """The case's result and then its inputs' gradients, as arrays."""
    r = Draw(library, name, seed, dtype)
    with library.Tape() if r.is_ours else contextlib.nullcontext() as tape:
        result = CASES[name](r)
    if not result.requires_grad:
        return [result.numpy()]
    seed_grad = r.constant(*result.shape)
    tape.backward(result, seed_grad) if r.is_ours else result.backward(seed_grad)
    gradients = [leaf.grad.to_dense().numpy() for leaf in r.leaves if leaf.grad is not None]
    return [result.detach().numpy(), *gradients]


def assert_agree(ours, theirs, dtype):
    """Rounding goes with a sum's largest terms, so part of the tolerance does too."""
    tolerance = 1e-5 if dtype == np.float32 else 1e-10
    assert [x.shape for x in ours] == [x.shape for x in theirs]
    for x, expected in zip(ours, theirs, strict=True):
        scale = max(1, np.abs(expected.astype(float)).max(initial=0))
        np.testing.assert_allclose(x, expected, rtol=tolerance, atol=tolerance * scale / 2)
