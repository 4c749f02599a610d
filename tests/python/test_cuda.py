"""The program and the package with --device cuda, emulated, and on a GPU if there is one."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.fixtures import PROGRAM, ROOT, TINY
from support.programs import run

import tapegrad as tg

EMULATED = ROOT / "build/tests/libemulated_cuda.so"
SAMPLE = ROOT / "examples/bert_finetune/sample/train.csv"
emulated = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA toolkit")


@pytest.fixture(params=[pytest.param("emulated", marks=emulated), "gpu"])
def backend(request, monkeypatch):
    if request.param == "emulated":
        monkeypatch.setenv("TAPEGRAD_CUDA_MODULE", str(EMULATED))
    elif not tg.cuda.is_available():
        pytest.skip("no GPU to test on")


def train(folder, flags, **options):
    usual = {"per_device_train_batch_size": 3, "logging_steps": 1, "learning_rate": 1e-3}
    Path("usual.json").write_text(json.dumps(usual))
    command = f"train --model_name_or_path {TINY} --train_file reviews.csv --config usual.json"
    return run(PROGRAM, *f"{command} --output_dir {folder} {flags}".split(), **options)


def losses(folder):
    lines = Path(folder, "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["loss"] for line in lines]


def learning_error(folder, reference, start):
    """How far the weights' changes are from the reference's. It is 1 if nothing was learned."""
    ours, theirs, before = (load_file(f"{x}/model.safetensors") for x in (folder, reference, start))
    # The key biases' gradients are only rounding, which AdamW magnifies.
    names = [name for name in before if "encoder.layer" in name and "key.bias" not in name]
    errors, changes = (
        np.concatenate([(x[name] - theirs[name]).ravel() for name in names]) for x in (ours, before)
    )
    return np.linalg.norm(errors) / np.linalg.norm(changes)


def test_training_follows_the_cpu_and_a_checkpoint_resumes_on_either_device(backend):
    flags = "--max_steps 4 --save_steps 2 --validation_file reviews.csv"
    train("cpu", flags)
    train("gpu", f"{flags} --device cuda --gradient_checkpointing --memory_log memory.tsv")
    assert "\tcuda:0\t" in Path("memory.tsv").read_text()
    assert losses("gpu") == pytest.approx(losses("cpu"), abs=1e-5)
    assert learning_error("gpu", "cpu", TINY) < 1e-2

    for source, device in ("cpu", "cuda"), ("gpu", "cpu"):
        resume = f"--resume_from_checkpoint {source}/checkpoint-2.h5"
        train(f"from_{source}", f"{flags} --device {device} {resume}")
        assert losses(f"from_{source}") == pytest.approx(losses("cpu")[2:], abs=1e-5)

    predict = "predict --model_name_or_path gpu --test_file reviews.csv --device"
    on_cpu, on_gpu = (
        [
            json.loads(line)["score"]
            for line in run(PROGRAM, *predict.split(), x).stdout.splitlines()
        ]
        for x in ("cpu", "cuda")
    )
    assert len(on_gpu) == 9
    assert on_gpu == pytest.approx(on_cpu, abs=1e-5)


def test_mixed_precision_stays_near_the_cpu_repeats_and_saves_float32(backend):
    train("cpu", "--max_steps 4 --dropout 0")
    train("mixed", "--max_steps 4 --dropout 0 --device cuda --bf16")
    assert losses("mixed") == pytest.approx(losses("cpu"), abs=3e-2)
    assert losses("mixed") != pytest.approx(losses("cpu"), abs=1e-5)
    assert learning_error("mixed", "cpu", TINY) < 0.3

    for folder, flags in ("first", ""), ("second", "--gradient_checkpointing --logging_steps 9"):
        train(folder, f"--max_steps 2 --device cuda --bf16 {flags}")
    first, second = (Path(x, "model.safetensors").read_bytes() for x in ("first", "second"))
    assert first == second
    assert b'"F32"' in first and b'"BF16"' not in first


@pytest.mark.skipif("TAPEGRAD_PRETRAINED" not in os.environ, reason="cuda/check.py runs it")
@pytest.mark.parametrize(
    ("flag", "gap", "error"), [("--precision=float32", 1e-3, 0.01), ("--bf16", 0.1, 0.15)]
)
def test_a_pretrained_model_learns_as_on_the_cpu_and_resumes_to_the_same_bits(
    backend, flag, gap, error
):
    """Rounding grows with the steps: emulated, bfloat16 has a gap of 0.04 and an error of 0.05."""
    start = os.environ["TAPEGRAD_PRETRAINED"]
    usual = (
        f"train --model_name_or_path {start} --train_file {SAMPLE} --head_init random"
        " --per_device_train_batch_size 16 --learning_rate 1e-3 --max_steps 30 --logging_steps 1"
    )
    for folder, flags in {
        "cpu": "--precision float32 --dropout 0",  # cuDNN draws masks of its own.
        "gpu": f"--device cuda {flag} --dropout 0",
        "whole": f"--device cuda {flag} --save_steps 20",
        "resumed": f"--device cuda {flag} --resume_from_checkpoint whole/checkpoint-20.h5",
    }.items():
        run(PROGRAM, *f"{usual} --output_dir {folder} {flags}".split())
    assert np.mean(losses("gpu")[-5:]) < 0.8 * np.mean(losses("gpu")[:5])
    assert losses("gpu") == pytest.approx(losses("cpu"), abs=gap)
    assert learning_error("gpu", "cpu", start) < error
    assert losses("resumed") == losses("whole")[20:]
    assert learning_error("resumed", "whole", start) == 0


def test_attention_says_once_when_it_runs_without_cudnn(backend, monkeypatch):
    flags = "--device cuda --bf16 --max_steps 2"
    assert "tensor cores" not in train("fast", flags).stderr
    monkeypatch.setenv("TAPEGRAD_CUDA_SWITCHES", "no_cudnn")
    assert train("slow", flags).stderr.count("without tensor cores: the switch no_cudnn") == 1


@emulated
def test_an_unknown_switch_and_a_precision_that_a_gpu_lacks_are_refused(monkeypatch):
    monkeypatch.setenv("TAPEGRAD_CUDA_MODULE", str(EMULATED))
    for flag in "--bf16", "--tf32":
        assert "and cuda:2 has 7.5" in train("out", f"--device cuda:2 {flag}", status=1).stderr
    monkeypatch.setenv("TAPEGRAD_CUDA_SWITCHES", "no_cudnn,padded")
    assert '"padded", which is not one of' in train("out", "--device cuda", status=1).stderr
    assert not Path("out").exists()


@emulated
def test_a_step_of_bert_base_takes_few_launches_and_uploads_and_few_distinct_forms():
    counts = json.loads(run(ROOT / "build/bin/gpu_counts").stdout)
    assert counts["launches"] <= 330
    assert counts["uploads"] <= 4
    assert counts["distinct_steps"] <= counts["steps"] / 10


def test_a_precision_that_the_cpu_lacks_is_refused():
    assert "tf32 is for GPUs" in train("out", "--tf32", status=1).stderr
    with pytest.raises(ValueError, match="tf32 is for GPUs"):
        tg.Pipeline(TINY, precision="tf32")


def test_the_trace_has_a_track_for_each_stream_with_kernels_and_copies(backend):
    tables = train("out", "--max_steps 2 --device cuda --profile trace.json").stderr
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    names = {(e["pid"], e.get("tid")): e["args"]["name"] for e in events if e["ph"] == "M"}
    slices = {
        (names[e["pid"], None], names[e["pid"], e["tid"]], e["name"])
        for e in events
        if e["ph"] == "X"
    }
    assert {
        ("cpu", "main", "linear backward"),
        ("cuda:0", "compute", "linear backward"),
        ("cuda:0", "compute", "device to host"),
        ("cuda:0", "compute", "host to device"),
    } <= slices

    # One launch updates every parameter, and the table has its time on the GPU.
    (update,) = (e for e in events if e.get("cat") == "kernel" and e["name"] == "optimizer_step")
    row = next(line for line in tables.splitlines() if line.startswith("optimizer_step"))
    assert float(row.split()[3]) == pytest.approx(update["dur"], abs=1)


STALLS = f"""
import ctypes, tapegrad as tg
stalls = ctypes.CDLL("{EMULATED}").emulated_stalls

def count(steps, logging_steps):
    before, reports = stalls(), []
    tg.finetune("{TINY}", "reviews.csv", output_dir="out", overwrite_output_dir=True, device="cuda",
                bf16=True, gradient_checkpointing=True, per_device_train_batch_size=1,
                max_steps=steps, logging_steps=logging_steps, callback=reports.append)
    assert [report.step for report in reports] == list(range(1, steps + 1))
    return stalls() - before

assert count(1, 100) == count(4, 100) == count(4, 2) - 1
"""


@emulated
def test_a_step_waits_for_the_gpu_only_to_log(monkeypatch):
    monkeypatch.setenv("TAPEGRAD_CUDA_MODULE", str(EMULATED))
    run(sys.executable, "-c", STALLS)


def test_a_loss_that_is_not_finite_names_its_step_though_it_is_read_later(backend):
    flags = "--device cuda --max_steps 3 --logging_steps 9 --learning_rate 1e30"
    assert "step 2: the loss is not finite" in train("out", flags, status=1).stderr
    assert not list(Path("out").glob("*.h5"))


PYTHON = f"""
import pickle, numpy as np, tapegrad as tg
assert tg.cuda.is_available() and tg.cuda.device_count() >= 1

def step(device):
    tg.manual_seed(0)
    model = tg.models.AutoModelForSequenceClassification.from_pretrained("{TINY}")
    model.to(device).train()
    optimizer = tg.optim.AdamW(model.parameters(), lr=1e-3, eps=1e-4)
    ids, mask = [[2, 5, 3, 0], [2, 6, 7, 3]], [[1, 1, 1, 0], [1, 1, 1, 1]]
    with tg.Tape() as tape:
        loss = model(tg.tensor(ids).to(device), mask, labels=[0, 1]).loss
    tape.backward(loss)
    tg.optim.clip_grad_norm_(model.parameters(), 0.1)
    model.to("cpu").to(device)  # With its gradients.
    optimizer.step()
    model.eval().save_pretrained("saved")
    states = model.bert(ids, mask).last_hidden_state
    assert loss.device == states.device == tg.zeros_like(states).device == device
    return states.numpy()

np.testing.assert_allclose(step("cuda:0"), step("cpu"), atol=1e-4)

x = tg.arange(6.0).reshape(2, 3).cuda()
x[0, [1, 2]] = 7
x += 1
assert x[x > 4].tolist() == [8, 8, 5, 6] and x.cpu().device == "cpu" and "cuda:0" in repr(x)
assert pickle.loads(pickle.dumps(x)).device == "cuda:0"

with tg.cuda.precision("bfloat16"):
    y = x @ x.T
    assert (x.cpu() @ x.cpu().T).dtype == tg.float32
assert y.dtype == pickle.loads(pickle.dumps(y)).dtype == tg.bfloat16 and "bfloat16" in repr(y)
assert (y + 1).dtype == (x @ x.T).dtype == tg.float32 and y.tolist() == [[129, 92], [92, 77]]

if tg.cuda.device_count() > 1:
    with tg.profile() as profile:
        x.to("cuda:1")
    profile.export_chrome_trace("trace.json")
    assert all(text in open("trace.json").read() for text in ("cuda:1", "peer to peer"))
"""


def test_a_model_and_its_tensors_move_in_python(backend):
    run(sys.executable, "-c", PYTHON)


def test_a_missing_module_or_library_is_named_before_anything_is_written(monkeypatch):
    for module, message in ("none.so", "no CUDA backend"), (ROOT / "LICENSE", "cannot be loaded"):
        monkeypatch.setenv("TAPEGRAD_CUDA_MODULE", str(module))
        assert message in train("out", "--device cuda", status=1).stderr
    assert "cuda:N" in train("out", "--device gpu", status=2).stderr
    assert not Path("out").exists()


@emulated
def test_without_a_gpu_the_real_module_loads_and_says_what_is_missing():
    if tg.cuda.is_available():
        pytest.skip("there is a GPU")
    assert "NVIDIA driver" in train("out", "--device cuda", status=1).stderr


EVERY_TASK = """
import sys, tapegrad as tg
from support.fixtures import FAMILIES
from support.task_data import examples

task, family, init = sys.argv[1:]
weights = "none" if task in ("regression", "question_answering", "masked_lm") else "balanced"
for device, mixed in ("cpu", False), ("cuda", False), ("cuda", True):
    masking = dict(mlm_probability=0.5) if task == "masked_lm" else dict()
    result = tg.finetune(
        FAMILIES[family], **examples(task, count=4), task=task, output_dir="out", max_steps=2,
        overwrite_output_dir=True, ignore_mismatched_sizes=True,
        head_init=init, lora_rank=None if init == "mean_probe" else 2, learning_rate=1e-3,
        class_weights=weights, dropout=0, device=device, bf16=mixed, **masking,
    )
    pipeline = tg.Pipeline("out", device=device, bf16=mixed, **masking)
    loss = pipeline.evaluate(**examples(task, count=2))["loss"]
    vector = tg.Embedder("out", device=device, bf16=mixed)("good")
    print([result.metrics["loss"], result.metrics["grad_norm"], loss, float(vector[0, 0])])
"""


@pytest.mark.parametrize(
    ("task", "family"),
    [
        ("classification", "roberta"),
        ("multi_label", "distilbert"),
        ("regression", "bert"),
        ("token_classification", "xlm_roberta"),
        ("question_answering", "distilbert"),
        ("masked_lm", "roberta"),
        ("classification", "modernbert"),
        ("regression", "mpnet"),
        ("token_classification", "deberta"),
    ],
)
def test_each_task_follows_the_cpu(task, family, backend, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    printed = run(sys.executable, "-c", EVERY_TASK, task, family, "random").stdout
    cpu, gpu, mixed = map(json.loads, printed.splitlines())
    assert gpu == pytest.approx(cpu, rel=1e-4, abs=1e-5)
    assert mixed == pytest.approx(cpu, rel=5e-2, abs=5e-2)


SEARCH = """
import json, tapegrad as tg
from support.search_data import form, untrained

for task in "embedding", "reranking":
    untrained(task, task)
for device, mixed in ("cpu", False), ("cuda", False), ("cuda", True):
    results = []
    for task, name, options in [
        ("embedding", "triplets", dict(teacher_model_name_or_path="reranking")),
        ("embedding", "scores", dict(teacher_model_name_or_path="embedding")),
        ("embedding", "classes", dict(matryoshka_dims=[16, 8])),
        ("embedding", "triplets", dict(loss="triplet")),
        ("reranking", "judgments", dict(teacher_model_name_or_path="reranking")),
    ]:
        result = tg.finetune(
            task, **form(name, 4), task=task, output_dir="out", overwrite_output_dir=True,
            per_device_train_batch_size=2, gradient_accumulation_steps=2, optim="sgd", max_steps=1,
            learning_rate=1e-3, dropout=0, device=device, bf16=mixed, **options,
        )
        loss = tg.Pipeline("out", device=device, bf16=mixed).evaluate(**form(name, 4))["loss"]
        results += [result.metrics["loss"], result.metrics["grad_norm"], loss]
    print(json.dumps(results))
"""


def test_training_for_search_follows_the_cpu(backend, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    cpu, gpu, mixed = map(json.loads, run(sys.executable, "-c", SEARCH).stdout.splitlines())
    assert gpu == pytest.approx(cpu, rel=1e-4, abs=1e-5)
    assert mixed == pytest.approx(cpu, rel=5e-2, abs=5e-2)


def test_a_mean_probe_follows_the_cpu(backend, monkeypatch):
    """Its solver stops within 1e-6 of the least loss, and so within about 1e-3 of the weights."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    printed = run(sys.executable, "-c", EVERY_TASK, "classification", "bert", "mean_probe").stdout
    cpu, gpu, _ = map(json.loads, printed.splitlines())
    assert gpu == pytest.approx(cpu, rel=1e-2)


WHISPER = f"""
import sys, numpy as np, tapegrad as tg
sys.path.append("{ROOT}/tests")
from support.whisper_cases import TINY_WHISPER, our_training, sound

on_cpu, on_gpu = (our_training(TINY_WHISPER, device, frozen=False) for device in ("cpu", "cuda"))
for name, x in on_cpu.items():
    np.testing.assert_allclose(on_gpu[name], x, rtol=0, atol=1e-4 * max(np.abs(x).max(), 1))

for cache in None, tg.float16:
    options = dict(num_beams=2, max_new_tokens=4, cache_dtype=cache)
    on_cpu, on_gpu = (tg.Transcriber(TINY_WHISPER, device=x, **options) for x in ("cpu", "cuda"))
    assert on_gpu(sound(1), 16000) == on_cpu(sound(1), 16000)
"""


def test_whisper_trains_and_transcribes_as_on_the_cpu(backend):
    run(sys.executable, "-c", WHISPER)
