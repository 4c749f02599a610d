"""Cases for whole layers, and for the ops that PyTorch has only as compositions."""

import math

import numpy as np


def packed_attention(r, causal, cross):
    queries = r.once(lambda: r.random.randint(1, r.largest + 1, 3).tolist())
    keys = r.once(lambda: [length + int(r.random.randint(0, 4)) * cross for length in queries])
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


def with_drawn_weights(r, layers):
    shapes = {name: x.shape for name, x in sorted(layers.to(r.dtype).state_dict().items())}
    layers.load_state_dict({name: r.constant(*shapes[name]) / (2 * r.d**0.5) for name in shapes})
    r.leaves += [x for _, x in sorted(layers.named_parameters(), key=lambda named: named[0])]
    return layers


def lstm(r, batched=True, initial=False, ragged=False, **options):
    """The output and the last state, flattened. PyTorch gets sequences of unequal length packed."""
    layers = r.once(lambda: with_drawn_weights(r, r.t.nn.LSTM(r.c, r.d, **options)))
    batch = [r.b] * batched
    x = r.x(*batch, r.a, r.c) if layers.batch_first else r.x(r.a, *batch, r.c)
    cells = layers.num_layers * (1 + layers.bidirectional)
    state = (r.x(cells, *batch, r.d), r.x(cells, *batch, r.d)) if initial else None
    lengths = r.once(lambda: r.random.randint(1, r.a + 1, r.b).tolist())
    if not ragged:
        output, state = layers(x, state)
    elif r.is_ours:
        output, state = layers(x, state, lengths=lengths)
    else:
        rnn, first = r.t.nn.utils.rnn, layers.batch_first
        packed, state = layers(rnn.pack_padded_sequence(x, lengths, first, False), state)
        output, _ = rnn.pad_packed_sequence(packed, first, total_length=r.a)
    return r.t.cat([part.flatten() for part in (output, *state)])


def transformer_layer(r, masked=False, causal=False, **options):
    """PyTorch needs the causal mask as well as the hint."""
    layer = r.once(
        lambda: with_drawn_weights(
            r, r.t.nn.TransformerEncoderLayer(4 * r.c, 2, r.d, 0.0, **options)
        )
    )
    x = r.x(r.a, r.b, 4 * r.c) if options.get("batch_first") else r.x(r.b, r.a, 4 * r.c)
    later = r.once(lambda: r.t.ones(r.b, r.b).triu(1).bool()) if masked or causal else None
    padding = r.once(lambda: r.t.arange(r.b) > r.ids(r.b, r.a, 1)) if masked else None
    return layer(x, None if causal and r.is_ours else later, padding, causal)


def dropout(r):
    """The libraries draw different masks, so PyTorch is given that of the engine's seed 0."""
    import tapegrad as tg

    tg.manual_seed(0)
    x = r.x()
    if r.is_ours:
        return r.F.dropout(x, 0.3)
    kept = tg.nn.functional.dropout(tg.ones(x.shape), 0.3).numpy() != 0
    return x * r.t.tensor(kept) / 0.7


FUSED_CASES = {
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
    "transformer layer": transformer_layer,
    "transformer layer masked": lambda r: transformer_layer(r, masked=True, batch_first=True),
    "transformer layer causal": lambda r: transformer_layer(
        r, causal=True, norm_first=True, activation="gelu", bias=False
    ),
    "lstm": lambda r: lstm(r, num_layers=2),
    "lstm unbatched": lambda r: lstm(r, batched=False, initial=True, bias=False, batch_first=True),
    "lstm batch first": lambda r: lstm(r, ragged=True, batch_first=True, bidirectional=True),
    "lstm ragged": lambda r: lstm(r, ragged=True, initial=True, num_layers=2, bidirectional=True),
}
