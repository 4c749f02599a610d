"""A run replaces an earlier one, while each of its calls to the disk goes wrong in turn."""

import json
import resource
import shutil
import signal
from pathlib import Path

import pytest
from support import system_calls
from support.fixtures import PROGRAM, TINY
from support.programs import files_in, run

import tapegrad as tg

TRAIN = [
    *f"{PROGRAM} train --train_file reviews.csv --output_dir out --threads 1".split(),
    *f"--model_name_or_path {TINY} --overwrite_output_dir --ignore_mismatched_sizes".split(),
    *"--max_steps 4 --logging_steps 1 --save_steps 2 --save_total_limit 1".split(),
]
MODEL_FILES = ["config.json", "model.safetensors", "vocab.txt", "added_tokens.json"]


def model_in(files):
    return [files.get(name) for name in MODEL_FILES]


class Trial:
    def __init__(self, stress, half):
        # The earlier run differs in every file, and its checkpoint has a later step than ours.
        shutil.copytree(TINY, "other")
        Path("other/vocab.txt").write_text((TINY / "vocab.txt").read_text().replace("!", "?"))
        Path("other/added_tokens.json").write_text("{}")
        tg.finetune("other", "reviews.csv", output_dir="earlier", max_steps=9)
        self.old = files_in("earlier")

        self.reset()
        result, calls = system_calls.trace(TRAIN)
        assert result.returncode == 0, result.stderr
        self.new = files_in("out")
        out = Path("out").absolute()
        ours = [call for call in calls if any(path.is_relative_to(out) for path in call.paths)]
        assert {"pwrite64", "fsync", "close", "rename", "unlink"} <= {call.name for call in ours}
        # Most calls write one tensor, or close a folder, and they are all alike.
        every = {} if stress else {"pwrite64": 37, "close": 7}
        self.calls = [call for call in ours if call.number % every.get(call.name, 1) == 0]
        if not stress:  # Two tests share the rest.
            self.calls = self.calls[half::2]

    @staticmethod
    def reset():
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("earlier", "out")

    def check_that_nothing_is_lost(self):
        left = files_in("out")
        assert "config.json" not in left or model_in(left) in map(model_in, [self.old, self.new])
        tg.Pipeline("out")  # Completes an update that was cut short.
        assert model_in(files_in("out")) in map(model_in, [self.old, self.new])

        ours = [name for name in left if name in ("checkpoint-2.h5", "checkpoint-4.h5")]
        if ours:
            assert "damaged" not in run(*TRAIN, "--resume_from_checkpoint").stderr
            resumed = files_in("out")
            assert {name: resumed[name] for name in self.new} == self.new
            assert model_in(resumed) == model_in(self.new)
        else:
            assert self.old["checkpoint-9.h5"] in left.values()
            assert self.old["metrics.jsonl"] in left.values()


@pytest.mark.parametrize("power_cut", [False, True])
def test_a_kill_at_any_call_leaves_a_whole_checkpoint_and_a_whole_model(power_cut, stress):
    trial = Trial(stress, half=power_cut)
    for call in trial.calls:
        print(call)
        trial.reset()
        result, done = system_calls.trace(TRAIN, f"{call.name}:signal=KILL:when={call.number}")
        assert result.returncode == -signal.SIGKILL
        if power_cut:
            system_calls.cut_the_power(done)
        trial.check_that_nothing_is_lost()


@pytest.mark.parametrize(
    ("error", "cause", "again"),
    [("ENOSPC", "No space left on device", "+"), ("EIO", "Input/output error", "")],
)
def test_a_failure_of_any_call_is_reported_and_loses_nothing(error, cause, again, stress):
    trial = Trial(stress, half=bool(again))
    for call in trial.calls:
        print(call)
        trial.reset()
        result, _ = system_calls.trace(
            TRAIN, f"{call.name}:error={error}:when={call.number}{again}"
        )
        if result.returncode == 0:  # Nothing hangs on closing what was synced or only read.
            assert call.name == "close"
            assert files_in("out") == trial.new
        else:
            assert result.returncode == 1
            assert result.stderr.splitlines()[-1].startswith("bert_finetune: out")
            assert result.stderr.endswith(f"{cause}\n")
            trial.check_that_nothing_is_lost()


def test_a_failure_that_only_closing_reveals_is_reported():
    _, calls = system_calls.trace(TRAIN)
    writes = {i: call.paths[0] for i, call in enumerate(calls) if call.name == "pwrite64"}
    last_write = max(i for i, path in writes.items() if path.parent.name != "out")  # Of the model.
    close = next(call for call in calls[last_write:] if call.name == "close")
    shutil.rmtree("out")
    result, _ = system_calls.trace(TRAIN, f"close:error=EIO:when={close.number}")
    assert "cannot write: Input/output error" in result.stderr
    assert not Path("out/config.json").exists()


def test_python_can_save_again_once_there_is_room():
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(TINY)
    saves = [lambda: model.save_pretrained("out"), lambda: tg.save_checkpoint("out/a.h5", model)]
    for save in saves:
        save()
    before = files_in("out")
    model.config.id2label[0] = "changed"
    model.classifier.bias.copy_(1)

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        for save in saves:
            with pytest.raises(OSError, match="cannot write"):
                save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files_in("out") == before
    assert len(list(Path("out").iterdir())) == len(before)

    for save in saves:
        save()
    assert json.loads(Path("out/config.json").read_text())["id2label"]["0"] == "changed"
    model.classifier.bias.copy_(0)
    tg.load_checkpoint("out/a.h5", model)
    assert model.classifier.bias.tolist() == [1, 1, 1]
