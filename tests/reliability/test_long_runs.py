"""Runs that are killed, watched, rivalled, starved of memory, or just long."""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

from support.fixtures import PROGRAM, TINY
from support.programs import files_in, run

import tapegrad as tg

TRAIN = f"{PROGRAM} train --model_name_or_path {TINY} --train_file reviews.csv".split()


def start(*command):
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def newest_step(folder):
    return max((int(path.stem.split("-")[1]) for path in Path(folder).glob("*.h5")), default=0)


def test_a_run_that_is_killed_again_and_again_ends_with_the_same_bytes(stress):
    # Nine rows in steps of four: checkpoints fall within epochs, and kills within steps.
    train = [
        *TRAIN,
        *f"--max_steps {20000 if stress else 1000} --save_steps 20 --learning_rate 1e-4".split(),
        *"--per_device_train_batch_size 2 --gradient_accumulation_steps 2".split(),
        *"--validation_file reviews.csv --eval_steps 50 --load_best_model_at_end".split(),
    ]
    run(*train, "--output_dir", "whole")
    rng = random.Random(0)
    for _ in range(60 if stress else 4):
        step = newest_step("out")
        flags = ["--resume_from_checkpoint"] if step else []
        with start(*train, "--output_dir", "out", f"--threads={rng.randint(1, 3)}", *flags) as p:
            while p.poll() is None and newest_step("out") == step:
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.02))
            p.kill()
    assert not Path("out/config.json").exists()

    run(*train, "--output_dir", "out", "--resume_from_checkpoint")
    assert files_in("whole").items() <= files_in("out").items()


def test_a_second_trainer_is_refused_and_a_reader_sees_only_whole_checkpoints():
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(TINY)
    train = [*TRAIN, *"--output_dir out --max_steps 100000000 --save_steps 1".split()]
    with start(*train, "--save_total_limit=0") as first:
        try:
            loaded = set()
            while len(loaded) < 40 and first.poll() is None:
                if step := newest_step("out"):
                    tg.load_checkpoint(f"out/checkpoint-{step}.h5", model)
                    loaded.add(step)
            for flag in ["--overwrite_output_dir", "--resume_from_checkpoint"]:
                assert "in use by another process" in run(*train, flag, status=1).stderr
            assert first.poll() is None
        finally:
            first.kill()


SOAK = f"""
import json, os, random, tapegrad as tg
rng, seen = random.Random(0), {{}}
texts = [" ".join(rng.choices(["good", "bad", "film"], k=rng.randint(1, 30))) for _ in range(999)]
labels = rng.choices(["positive", "negative"], k=len(texts))
def watch(report):
    if report.step % 1000 == 0:
        pages = int(open("/proc/self/statm").read().split()[1])
        seen[report.step] = pages * os.sysconf("SC_PAGE_SIZE"), len(os.listdir("/proc/self/fd"))
tg.finetune("{TINY}", texts=texts, labels=labels, validation_texts=texts[:50], output_dir="out",
            validation_labels=labels[:50], max_steps=5000, save_steps=100, callback=watch)
print(json.dumps(seen))
"""


def test_memory_and_descriptors_level_off_over_5000_steps():
    seen = json.loads(run(sys.executable, "-c", SOAK).stdout)
    (memory, descriptors), (final_memory, final_descriptors) = seen["2000"], seen["5000"]
    assert final_memory - memory < 1_000_000  # 330 bytes a step would show.
    assert final_descriptors == descriptors


def test_any_memory_limit_gives_the_result_or_a_message(stress):
    Path("reviews.csv").write_text("text,label\n" + f"{'good ' * 30},a\n{'bad ' * 30},b\n" * 3000)
    train = [*TRAIN, "--ignore_mismatched_sizes", "--per_device_train_batch_size=6000"]
    train += "--max_steps 1 --threads 2 --overwrite_output_dir --output_dir".split()
    run(*train, "whole")
    statuses = set()
    for megabytes in range(80, 800, 4 if stress else 80):
        result = subprocess.run(
            ["prlimit", f"--as={megabytes << 20}", *train, "out"], capture_output=True, text=True
        )
        statuses.add(result.returncode)
        if result.returncode == 0:
            assert files_in("out") == files_in("whole")
        else:
            assert "memory" in result.stderr.splitlines()[-1], (megabytes, result.stderr)
    assert statuses == {0, 1}
