import csv
import json
import threading
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import TINY

import tapegrad as tg

IDS = np.arange(1, 25).reshape(2, 12)


def train_step(model):
    with tg.Tape() as tape:
        loss = model(IDS, labels=[0, 1]).loss
    tape.backward(loss)
    tg.optim.clip_grad_norm_(model.parameters(), 1.0)
    tg.optim.SGD(model.parameters(), lr=0.1).step()


def trace_of(profile):
    profile.export_chrome_trace("trace.json")
    return json.loads(Path("trace.json").read_text())["traceEvents"]


def test_rows_have_the_path_the_pass_the_shape_and_the_work():
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(TINY).train()
    with tg.profile() as profile:
        train_step(model)
        train_step(model)
    rows = {(row.module, row.op, row.phase): row for row in profile.rows()}

    path = "bert.encoder.layer.0.intermediate.dense"
    width, inner = model.config.hidden_size, model.config.intermediate_size
    forward, backward = rows[path, "linear", "forward"], rows[path, "linear", "backward"]
    assert (forward.calls, forward.output_shape) == (2, (IDS.size, inner))
    assert forward.inputs[1:] == [f"{path}.weight", f"{path}.bias"]
    assert forward.flops == 2 * 2 * IDS.size * width * inner
    assert backward.flops == 2 * forward.flops
    assert ("classifier", "linear", "backward") in rows
    assert rows["", "optimizer_step", "update"].calls == 2

    times = [row.microseconds for row in profile.rows()]
    assert times == sorted(times, reverse=True)
    assert 0 < sum(row.percent for row in profile.rows()) <= 100
    by_op = {(row.op, row.phase): row for row in profile.rows("op")}
    assert by_op["attention", "forward"].calls == 2 * model.config.num_hidden_layers
    assert sum(row.microseconds for row in by_op.values()) == pytest.approx(sum(times))


def test_recomputed_ops_keep_their_paths():
    class Net(tg.nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = tg.nn.ModuleList([tg.nn.Linear(2, 2)])
            self.bert = tg.models.AutoModel.from_pretrained(TINY)
            self.bert.gradient_checkpointing_enable()

        def forward(self):
            pooled = self.bert(IDS).pooler_output
            return tg.recompute(self.blocks[0], pooled[:, :2]).sum()

    with tg.profile() as profile:
        with tg.Tape() as tape:
            loss = Net()()
        tape.backward(loss)
    rows = {(row.module, row.phase) for row in profile.rows() if row.op == "linear"}
    for path in ["blocks.0", "bert.encoder.layer.1.output.dense"]:
        assert {(path, "forward"), (path, "recompute"), (path, "backward")} <= rows


def test_the_trace_has_named_tracks_arrows_between_ops_and_a_memory_counter():
    threads = tg.get_num_threads()
    tg.set_num_threads(2)
    x = tg.randn(1200, 1200, requires_grad=True)
    with tg.profile() as profile:
        with tg.Tape() as tape:
            loss = (x @ x).tanh().sum()
        tape.backward(loss)
        other = threading.Thread(target=x.exp)
        other.start()
        other.join()
    tg.set_num_threads(threads)
    events = trace_of(profile)

    names = {e.get("tid"): e["args"]["name"] for e in events if e["ph"] == "M"}
    assert {"cpu", "main", "worker 1", f"thread {other.native_id}"} <= set(names.values())
    assert all(e["tid"] in names for e in events if e["ph"] == "X")
    ops = [e for e in events if e["ph"] == "X" and e["cat"] != "work"]
    assert ops[1]["args"]["inputs"] == ops[0]["args"]["outputs"] == ["%2 [1200, 1200]"]

    arrows = {}
    for end in (e for e in events if e["ph"] in "sf"):
        (op,) = (
            o for o in ops if o["tid"] == end["tid"] and o["ts"] <= end["ts"] <= o["ts"] + o["dur"]
        )
        arrows.setdefault(end["id"], []).append(op["name"])
    assert list(arrows.values()) == [
        ["matmul", "tanh"],
        ["tanh", "sum"],
        ["sum backward", "tanh backward"],
        ["tanh backward", "matmul backward"],
    ]
    live = [e["args"]["live bytes"] for e in events if e["ph"] == "C"]
    assert max(live) - min(live) >= 1200 * 1200 * 4


def test_users_names_stay_text():
    name = 'a"\tb\nc'
    net = tg.nn.Sequential()
    setattr(net, name, tg.nn.Linear(40, 40))
    with tg.memory_log("log.tsv"), tg.profile() as profile:
        net(tg.ones(40, 40))
    assert len(profile.table().splitlines()) == len(profile.rows()) + 2
    assert any(e.get("args", {}).get("module") == name for e in trace_of(profile))
    assert {line.count("\t") for line in Path("log.tsv").read_text().splitlines()} == {5}


def test_a_profile_holds_only_its_block_and_is_bounded():
    x = tg.ones(1)
    profile = tg.profile()
    with profile, pytest.raises(RuntimeError, match="after its `with` block"):
        profile.table()
    x.exp()
    assert profile.rows() == []

    with tg.profile() as profile:
        for _ in range(100_100):
            x.exp()
    assert profile.rows()[0].calls == 100_000
    assert "ended after 100000 ops" in profile.table()


def test_the_memory_log_lists_a_blocks_life_and_ends_with_the_totals():
    x = tg.ones(50, 50)
    with tg.memory_log("logs/memory.tsv"):
        x.exp()[10:20].sum()
    with Path("logs/memory.tsv").open() as file:
        *events, peak, size = csv.DictReader(file, delimiter="\t")

    blocks = [e for e in events if e["offset"] != "heap"]
    start = int(blocks[0]["offset"])
    assert [(e["event"], e["op"], int(e["offset"]) - start, int(e["bytes"])) for e in blocks] == [
        ("allocate", "exp", 0, 10000),
        ("alias", "slice", 2000, 2000),
        ("release", "sum", 0, 10000),
    ]
    stats = tg.memory_stats()
    assert (peak["event"], int(peak["bytes"])) == ("peak live bytes", stats.peak_live_bytes)
    assert (size["event"], int(size["bytes"])) == ("arena size", stats.arena_bytes)


def test_a_memory_log_that_cannot_be_written_is_an_error():
    with pytest.raises(OSError, match="No space left"), tg.memory_log("/dev/full"):
        pass
