"""The program and the package with --device cuda, emulated, and on a GPU if there is one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.fixtures import PROGRAM, ROOT, TINY

import tapegrad as tg

EMULATED = ROOT / "build/tests/libemulated_cuda.so"
emulated = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA toolkit")


@pytest.fixture(params=[pytest.param("emulated", marks=emulated), "gpu"])
def backend(request, monkeypatch):
    if request.param == "emulated":
        monkeypatch.setenv("TAPEGRAD_CUDA_MODULE", str(EMULATED))
    elif not tg.cuda.is_available():
        pytest.skip("no GPU to test on")


def run(*command, status=0):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def train(folder, flags, **options):
    fixed = "--train_file reviews.csv --per_device_train_batch_size 3 --logging_steps 1"
    command = f"train --model_name_or_path {TINY} {fixed} --learning_rate 1e-3"
    return run(PROGRAM, *f"{command} --output_dir {folder} {flags}".split(), **options)


def losses(folder):
    lines = Path(folder, "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["loss"] for line in lines]


def test_training_follows_the_cpu_and_a_checkpoint_resumes_on_either_device(backend):
    flags = "--max_steps 4 --save_steps 2 --validation_file reviews.csv"
    train("cpu", flags)
    train("gpu", f"{flags} --device cuda --gradient_checkpointing --memory_log memory.tsv")
    assert "\tcuda:0\t" in Path("memory.tsv").read_text()
    assert losses("gpu") == pytest.approx(losses("cpu"), abs=1e-5)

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
