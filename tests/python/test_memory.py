"""Each measurement has a process of its own, whose arena starts empty."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import tapegrad as tg

PRELUDE = """
import resource, numpy as np, tapegrad as tg
config = tg.models.BertConfig(
    vocab_size=100, hidden_size=128, num_hidden_layers=3, num_attention_heads=4,
    intermediate_size=512, max_position_embeddings=2048,
)
model = tg.models.BertForSequenceClassification(config).train()
optimizer = tg.optim.AdamW(model.parameters())

def step(lengths):
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    with tg.Tape() as tape:
        loss = model(mask * 7, mask * 1, labels=[0] * len(lengths)).loss
    tape.backward(loss)
    optimizer.step()
    optimizer.zero_grad()
"""


def numbers_from(script):
    output = subprocess.check_output([sys.executable, "-c", PRELUDE + script], text=True)
    return [int(word) for word in output.split()]


def test_steps_of_any_lengths_run_in_the_pages_of_the_longest():
    growth, faults, arena, peak = numbers_from("""
tg.set_num_threads(2)
step([128] * 16)
step([128] * 16)
size, faults = tg.memory_stats().arena_bytes, resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for seed in range(20):
    step(np.random.RandomState(seed).randint(1, 129, 16).tolist())
stats = tg.memory_stats()
print(stats.arena_bytes - size, resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults)
print(stats.arena_bytes, stats.peak_live_bytes)
""")
    assert growth == 0
    assert faults < 0.1 * peak / 4096
    assert arena <= 1.15 * peak


def test_attention_memory_is_linear_in_the_length():
    short, long = numbers_from("""
tg.set_num_threads(2)
for lengths in [128] * 16, [128] * 16, [2048]:
    before = tg.memory_stats().peak_live_bytes
    step(lengths)
print(before, tg.memory_stats().peak_live_bytes)
""")
    # One layer's scores alone would be 64 MiB.
    assert long - short < 8 << 20


@pytest.mark.parametrize(
    "keys",
    [
        {"model_type": "modernbert", "pad_token_id": 0},
        {"model_type": "mpnet", "max_position_embeddings": 2050},
        {"model_type": "deberta-v2", "relative_attention": True, "pos_att_type": "c2p|p2c"}
        | {"position_biased_input": False, "position_buckets": 32},
    ],
    ids=lambda keys: keys["model_type"],
)
def test_so_it_is_with_relative_positions(keys):
    short, long = numbers_from(f"""
tg.set_num_threads(2)
sizes = dict(vocab_size=100, hidden_size=128, intermediate_size=512, num_attention_heads=4)
config = tg.models.BertConfig(num_hidden_layers=2, **sizes, **{keys})
model = tg.models.BertForSequenceClassification(config).train()
optimizer = tg.optim.AdamW(model.parameters())
for lengths in [128] * 16, [128] * 16, [2048]:
    before = tg.memory_stats().peak_live_bytes
    step(lengths)
print(before, tg.memory_stats().peak_live_bytes)
""")
    assert long - short < 8 << 20


def test_the_moments_of_rows_without_a_gradient_are_not_resident():
    (growth,) = numbers_from("""
table = tg.nn.Embedding(100_000, 256)
optimizer = tg.optim.AdamW(table.parameters(), weight_decay=0)
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
before = resident()
with tg.Tape() as tape:
    loss = table(tg.arange(100) * 1000).sum()
tape.backward(loss)
optimizer.step()
print(resident() - before)
""")
    assert growth < 20 << 20  # All the moments are 200 MB.


def test_running_out_of_memory_is_an_error_that_the_process_survives():
    with pytest.raises(MemoryError, match="lower the batch size"):
        tg.zeros(1 << 42)
    assert tg.ones(5000).sum().item() == 5000


def test_recompute_gives_the_same_gradients_with_dropout_and_several_results():
    def gradients(call):
        tg.manual_seed(3)
        layer = tg.nn.Sequential(tg.nn.Linear(6, 6), tg.nn.Dropout(0.5))
        x = tg.randn(4, 6)
        with tg.Tape() as tape:
            a, b = call(lambda x, scale: (layer(x), layer(x) * scale), x, scale=2)
            loss = (a * layer(b)).sum()
        tape.backward(loss)
        return [p.grad.numpy() for p in layer.parameters()] + [tg.rand(3).numpy()]

    plain = gradients(lambda function, *args, **kwargs: function(*args, **kwargs))
    for actual, expected in zip(gradients(tg.recompute), plain, strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda layer, x: layer.eval(),
        lambda layer, x: x.copy_(7),
        lambda layer, x: layer[1].weight.requires_grad_(False),
    ],
)
def test_recompute_refuses_a_change_even_if_the_result_hides_it(change):
    layer, x = tg.nn.Sequential(tg.nn.Dropout(0.5), tg.nn.Linear(6, 6)), tg.ones(4, 6)
    layer[1].weight.copy_(0)
    layer[1].bias.copy_(0)
    with tg.Tape() as tape:
        loss = tg.recompute(lambda: layer(x + 1)).sum()
    change(layer, x)
    with pytest.raises(RuntimeError, match="must not change"):
        tape.backward(loss)


def test_recompute_does_not_seed_again():
    x = tg.ones(4, requires_grad=True)

    def later_numbers(call):
        with tg.Tape() as tape:
            loss = call(lambda: tg.manual_seed(1) or x * tg.rand(4)).sum()
        tape.backward(loss)
        return tg.rand(4).tolist()

    assert later_numbers(tg.recompute) == later_numbers(lambda function: function())


def test_a_weight_that_changes_under_a_predicting_thread_leaves_no_stale_copy():
    layer, x = tg.nn.Linear(1000, 1000), tg.randn(1, 1000)
    for _ in range(8):
        new, done = tg.randn(1000, 1000), threading.Event()

        def predict(done=done):
            while not done.is_set():
                layer(x)

        reader = threading.Thread(target=predict)
        reader.start()
        layer.weight.copy_(new.T)
        done.set()
        reader.join()
        np.testing.assert_allclose(layer(x).numpy(), (x @ new + layer.bias).numpy(), atol=1e-3)


def test_inference_follows_every_way_of_changing_a_weight():
    layer, x = tg.nn.Linear(40, 40), tg.randn(3, 40)

    def by_optimizer():
        layer.weight.grad = tg.ones(40, 40)
        tg.optim.SGD([layer.weight], lr=0.1).step()

    def by_item():
        layer.weight[3, 4] = 9

    for change in [
        by_optimizer,
        by_item,
        lambda: layer.weight.detach().T.copy_(tg.randn(40, 40)),
        lambda: layer.load_state_dict(tg.nn.Linear(40, 40).state_dict()),
    ]:
        before = layer(x).numpy()
        change()
        assert not np.array_equal(layer(x).numpy(), before)
        expected = x.numpy() @ layer.weight.numpy().T + layer.bias.numpy()
        np.testing.assert_allclose(layer(x).numpy(), expected, atol=1e-4)


def test_a_forked_child_adds_nothing_to_the_memory_log():
    (count,) = numbers_from("""
import os
with tg.memory_log("log.tsv"):
    tg.ones(5000)
    if os.fork() == 0:
        raise SystemExit
    os.wait()
print(len(open("log.tsv").readlines()))
""")
    assert count == 5  # The header, an allocation, its release and the two totals.


def test_a_product_whose_left_operand_is_packed_in_several_parts():
    random = np.random.default_rng(0)
    a, b = (random.integers(-2, 3, shape).astype(np.float32) for shape in [(5003, 1801), (1801, 5)])
    np.testing.assert_array_equal((tg.tensor(a) @ tg.tensor(b)).numpy(), a @ b)
    repeated = tg.tensor(a[:700]).expand(9, 700, 1801) @ tg.tensor(np.stack([b] * 9))
    np.testing.assert_array_equal(repeated.numpy(), np.stack([a[:700] @ b] * 9))
