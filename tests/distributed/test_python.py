"""tg.distributed. The scripts run on every rank."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.fixtures import ROOT, TINY
from support.programs import run
from support.ranks import MPIRUN, needs_mpi, on_ranks, run_script

import tapegrad as tg

pytestmark = needs_mpi

GRADIENTS = """
class Net(tg.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = tg.nn.Embedding(50, 4)
        self.tied = tg.nn.Embedding(4, 4)
        self.sometimes = tg.nn.Linear(4, 4)
        self.never = tg.nn.Linear(4, 4)
        self.frozen = tg.nn.Linear(4, 4).requires_grad_(False)

    def forward(self, ids):
        losses = []
        for i in ids:
            x = self.frozen(self.table(tg.tensor([i])) + self.tied(tg.tensor([i % 4])))
            x = tg.recompute(self.sometimes, x) if i > 40 else x
            losses.append((x @ self.tied.weight if i == 7 else x).tanh().sum())
        return tg.stack(losses).mean()

tg.manual_seed(rank)
ours, alone = Net(), Net()
replicas = dist.DataParallel(ours)
alone.load_state_dict(ours.state_dict())

# Parameters come and go, one turns dense on a single rank, and some shares are empty.
for batches in [[[3, 3, 9, 45, 2]], [[7]], [[41, 7, 5, 6]], [[1, 2]], [[1, 42], [2, 8, 9, 7]]]:
    for batch in batches:
        own = dist.share(batch)
        with tg.Tape() as tape:
            loss = ours(own) if own else None
        mean = replicas.backward(tape, loss, len(own))
        with tg.Tape() as tape:
            expected = alone(batch)
        tape.backward(expected)
        assert abs(mean - expected) < 1e-5
    for a, b in zip(ours.parameters(), alone.parameters()):
        assert (a.grad is None) == (b.grad is None)
        if a.grad is not None:
            np.testing.assert_allclose(a.grad.numpy(), b.grad.numpy(), rtol=1e-5, atol=1e-6)
            assert len({str(x) for x in dist.all_gather_object(a.grad.numpy().tolist())}) == 1
    assert ours.table.weight.grad.indices().tolist() == alone.table.weight.grad.indices().tolist()
    ours.zero_grad(), alone.zero_grad()
"""


@pytest.mark.parametrize("ranks", [1, 3])
def test_gradients_are_those_of_the_whole_batch_and_tables_stay_sparse(ranks):
    run_script(ranks, GRADIENTS)


def test_accumulating_with_one_exchange_and_counts_of_any_type():
    script = """
model, x = tg.nn.Linear(3, 1), tg.randn(5, 3)
replicas = dist.DataParallel(model)
with tg.Tape() as tape:
    loss = model(x).mean()
tape.backward(loss)
expected = model.weight.grad.numpy()

for number in int, float, np.int32, tg.tensor:
    model.zero_grad()
    batches = [[x[:2], x[2:3]], [x[3:]], [x[:0]]][rank]
    count = sum(map(len, batches))
    for batch in batches:
        with tg.Tape() as tape:
            loss = model(batch).sum() / count
        if batch is not batches[-1]:
            tape.backward(loss)
    assert np.isfinite(replicas.backward(tape, loss, number(count)).item())
    np.testing.assert_allclose(model.weight.grad.numpy(), expected, atol=1e-6)
"""
    run_script(3, script)


def test_share_catches_ranks_that_shuffled_differently_whatever_the_items():
    script = """
import pytest
order = np.random.default_rng(rank).permutation(6)
for items in order, tg.tensor(order), [(str(i), 0) for i in order], [{"id": i} for i in order]:
    with pytest.raises(ValueError, match="disagree on the batch"):
        dist.share(items)
assert len(dist.share([object(), object()])) == 1
"""
    run_script(2, script)


def test_a_ranks_child_works_alone_and_mpi_may_belong_to_another_library():
    child = "import tapegrad as tg; assert tg.distributed.get_world_size() == 1"
    script = f"""
import ctypes, subprocess, sys, tapegrad as tg
mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
mpi.MPI_Init(None, None)
assert tg.distributed.all_reduce(1).item() == 2
subprocess.run([sys.executable, "-c", "{child}"], check=True)
mpi.MPI_Finalize()
"""
    on_ranks(2, sys.executable, "-c", script)


def test_buckets_travel_while_backward_runs_and_a_table_sends_only_its_rows():
    script = """
import json
model = tg.nn.Sequential(tg.nn.Embedding(5000, 1024), *(tg.nn.Linear(1024, 1024) for _ in range(9)))
replicas = dist.DataParallel(model)
for _ in range(2):
    with tg.profile() as profile:
        with tg.Tape() as tape:
            loss = model(tg.tensor([rank, 7])).sum()
        replicas.backward(tape, loss)
    model.zero_grad()
profile.export_chrome_trace(f"{rank}.json")
events = json.load(open(f"{rank}.json"))["traceEvents"]
begun = [e for e in events if e["name"] == "all-reduce" and e["ph"] == "b"]
sums = [e for e in begun if e["args"]["bytes"] > 99]
end = max(e["ts"] for e in events if e["name"] == "linear backward")
assert sum(e["ts"] < end for e in sums) == 2
assert sum(e["args"]["bytes"] for e in sums) == 4 * 1024 * (9 * 1025 + 3)
"""
    run_script(2, script)


def test_ranks_drop_differently_and_still_shuffle_alike():
    script = """
model = tg.nn.Sequential(tg.nn.Linear(9, 99), tg.nn.Dropout(0.5))
replicas = dist.DataParallel(model)
masks = dist.all_gather_object((model(tg.ones(9)) == 0).tolist())
assert masks[0] != masks[1]
with tg.Tape() as tape:
    loss = model(tg.ones(9)).sum() if rank == 1 else None
replicas.backward(tape, loss)
dist.share(tg.randperm(99).tolist())
tg.manual_seed(rank)
dist.share(tg.randperm(99).tolist())
"""
    printed = run_script(2, script, status=1).stderr
    assert "disagree on the batch" in printed and "line 15" in printed


def test_finetune_and_a_pipeline_do_each_task_as_one_process_does():
    script = f"""
import json
from support.task_data import examples
size, results = dist.get_world_size(), []
for task in "multi_label regression token_classification question_answering masked_lm".split():
    data, folder = examples(task, count=13), f"{{task}}{{size}}"
    options = dict(task=task, ignore_mismatched_sizes=True, output_dir=folder, optim="sgd",
                   per_device_train_batch_size=6 // size, learning_rate=0.05,
                   validation_texts=data["texts"], validation_labels=data["labels"], dropout=0,
                   load_best_model_at_end=True, lora_rank=2 if task == "regression" else None)
    if task == "masked_lm":
        options["mlm_probability"] = 0.3
    try:
        tg.finetune("{TINY}", **data, **options, resume_from_checkpoint=True)
    except FileNotFoundError:
        results.append(tg.finetune("{TINY}", **data, **options).metrics)
    together, alone = tg.Pipeline(folder, distributed=True), tg.Pipeline(folder)
    assert together.evaluate(**data) == alone.evaluate(**data)
    texts = ["a [MASK] film", "[MASK] [MASK]"] if task == "masked_lm" else data["texts"][:2]
    assert together(texts) == alone(texts)
assert dist.all_gather_object(results) == [results] * size
if rank == 0:
    print(json.dumps(results))
"""
    alone, together = (json.loads(run_script(ranks, script).stdout) for ranks in (1, 3))
    assert together == [pytest.approx(one, rel=1e-4, abs=1e-5) for one in alone]


CPUS = """
import os
found = dist.all_gather_object([tg.get_num_threads(), sorted(os.sched_getaffinity(0))])
if rank == 0:
    print(found)
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one CPU cannot be divided")
def test_the_ranks_of_a_host_divide_its_cpus_unless_the_user_binds_them():
    def found(*options):
        return json.loads(run_script(2, CPUS, launcher=[*MPIRUN, *options]).stdout)

    half = max(tg.get_num_threads() // 2, 1)
    (threads, cpus), (other_threads, other_cpus) = found()
    assert threads == other_threads == half <= len(cpus) and not set(cpus) & set(other_cpus)
    alone = run(*MPIRUN, "-n", 1, sys.executable, "script.py").stdout
    assert json.loads(alone)[0][0] == tg.get_num_threads()
    assert found("--bind-to", "none") == [[half, sorted(os.sched_getaffinity(0))]] * 2
    assert [(n, len(cpus)) for n, cpus in found("--bind-to", "hwthread")] == [(1, 1)] * 2


def test_the_example_learns_the_reviews_though_a_share_is_empty():
    flags = f"--model {TINY} --data reviews.csv --epochs 80 --lr 3e-3 --batch_size 8".split()
    result = on_ranks(2, sys.executable, ROOT / "examples/distributed_loop.py", *flags)
    assert result.stdout.endswith("training accuracy 1.000\n")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one CPU cannot be divided")
@pytest.mark.parametrize("options", [[], ["--bind-to", "core"], ["--map-by", "slot:PE=1"]])
def test_a_rank_leaves_the_one_core_that_open_mpi_5_gave_it_unasked(options):
    # That version's launcher, as a rank sees it: its name and options, two variables, and one CPU.
    start = "import tapegrad as tg\ndist = tg.distributed\nrank = dist.get_rank()"
    Path("script.py").write_text(start + CPUS)
    first = min(os.sched_getaffinity(0))
    rank = f"PRTE_LAUNCHED=1 OMPI_COMM_WORLD_SIZE=1 taskset -c {first} {sys.executable} script.py"
    result = run("prterun", "-c", f"{rank}; exit", *options, executable="/bin/sh")
    ((_, cpus),) = json.loads(result.stdout)
    assert (cpus == [first]) == bool(options)
