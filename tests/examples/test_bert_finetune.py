"""The program as a user runs it: its streams, its exit status and its signals."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from support import programs
from support.fixtures import PROGRAM, REVIEWS, TINY

TRAIN = f"train --model_name_or_path {TINY} --train_file reviews.csv --output_dir out"


def command(arguments):
    return [PROGRAM, *arguments.split()]


def run(arguments, stdin="", status=0):
    return programs.run(*command(arguments), input=stdin, status=status)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_train_evaluate_and_predict():
    trained = run(f"{TRAIN} --validation_file reviews.csv --learning_rate 3e-3 --max_steps 300")
    assert json.loads(trained.stdout)["eval_accuracy"] == 1
    assert "tokens/s" in trained.stderr
    assert "\r" not in trained.stderr
    log = json_lines(Path("out/metrics.jsonl").read_text())
    assert log[-1]["step"] == 300
    assert log[-1]["loss"] < log[0]["loss"]

    scores = json.loads(
        run("evaluate --model_name_or_path out --validation_file reviews.csv").stdout
    )
    assert (scores["rows"], scores["accuracy"]) == (9, 1)

    predict = "predict --model_name_or_path out --test_file"
    from_file = run(f"{predict} reviews.csv --per_device_eval_batch_size 4").stdout
    assert [line["label"] for line in json_lines(from_file)] == [label for _, label in REVIEWS]
    assert (
        run(f"{predict} -", stdin="".join(f"{text}\r\n" for text, _ in REVIEWS)).stdout == from_file
    )


def test_csv_tsv_and_json_lines_train_the_same_model():
    Path("reviews.tsv").write_text("".join(f"{y}\t{t}\n" for t, y in REVIEWS))
    Path("reviews.jsonl").write_text(
        "".join(json.dumps({"sentence": t, "label": y}) + "\n" for t, y in REVIEWS)
    )
    models = set()
    for data in ["reviews.csv", "reviews.tsv --column_names label,text", "reviews.jsonl"]:
        run(TRAIN.replace("reviews.csv", data) + " --overwrite_output_dir")
        models.add(Path("out/model.safetensors").read_bytes())
    assert len(models) == 1


def test_a_pair_model_remembers_its_columns_and_labels_stay_text():
    Path("reviews.csv").write_text('a,b,label\ngood,fine,"say ""yes"""\ngood,bad,no\\\n')
    run(f"{TRAIN} --text_column_names a,b --ignore_mismatched_sizes")
    predict = "predict --model_name_or_path out --test_file"
    from_file = run(f"{predict} reviews.csv").stdout
    assert {line["label"] for line in json_lines(from_file)} <= {'say "yes"', "no\\"}
    assert run(f"{predict} -", stdin="good\tfine\ngood\tbad\n").stdout == from_file
    assert "standard input:1" in run(f"{predict} -", stdin="good\n", status=1).stderr


def test_standard_input_is_answered_as_lines_arrive():
    arguments = command(f"predict --model_name_or_path {TINY} --test_file -")
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as p:
        for line in [b"good\n", b"\n"]:
            p.stdin.write(line)
            assert 1 / 3 <= json.loads(p.stdout.readline())["score"] <= 1


def test_an_empty_text_gets_its_prediction():
    Path("new.csv").write_bytes(b'text\r\ngood\r\n""\r\n\r\nbad\r\n')
    predict = f"predict --model_name_or_path {TINY} --test_file"
    assert run(f"{predict} new.csv").stdout == run(f"{predict} -", stdin="good\n\nbad\n").stdout


def test_training_outlives_whatever_reads_its_progress():
    arguments = command(f"{TRAIN} --max_steps 500 --logging_steps 1")
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as p:
        next(line for line in p.stderr if line.startswith(b"step "))
        p.stderr.close()
    assert p.returncode == 0


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    subprocess.run(command(TRAIN), stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    shown = os.read(screen, 65536).decode()
    assert "\rstep 20/20 [###" in shown
    assert all(word in shown for word in ["loss", "tokens/s", "left"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_checkpoint_that_resumes_exactly(stop):
    long_run = f"{TRAIN} --lr_scheduler_type constant --save_steps 1000000 --max_steps"
    with subprocess.Popen(command(f"{long_run} 1000000"), stderr=subprocess.PIPE, text=True) as p:
        next(line for line in p.stderr if line.startswith("step "))
        p.send_signal(stop)
        assert "--resume_from_checkpoint" in p.stderr.read()
    assert p.returncode == -stop

    (checkpoint,) = Path("out").glob("*.h5")
    steps = int(checkpoint.stem.removeprefix("checkpoint-")) + 3
    run(f"{long_run} {steps} --resume_from_checkpoint")
    resumed = Path("out/model.safetensors").read_bytes()
    run(f"{long_run} {steps} --overwrite_output_dir")
    assert Path("out/model.safetensors").read_bytes() == resumed


def test_flags_can_come_from_a_file():
    flags = {"model_name_or_path": str(TINY), "train_file": "reviews.csv", "output_dir": "out"}
    Path("run.json").write_text(json.dumps({**flags, "max_steps": 2, "overwrite_output_dir": True}))
    assert json.loads(run("train --config run.json").stdout)["step"] == 2
    assert json.loads(run("train --config run.json --max_steps 3").stdout)["step"] == 3
    Path("run.json").write_text(json.dumps({**flags, "max_step": 2}))
    assert "did you mean --max_steps" in run("train --config run.json", status=2).stderr


def test_help_gives_defaults_and_an_example():
    text = run("train --help").stdout
    assert "--max_grad_norm FLOAT=1" in text
    assert "Example:" in text


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (TRAIN.replace("reviews.csv", "nowhere.csv"), 1, "nowhere.csv"),
        (TRAIN.replace(str(TINY), "./nowhere"), 1, "nowhere"),
        (TRAIN.replace(str(TINY), "gpt"), 1, 'model type "gpt2" is not supported'),
        (f"{TRAIN} --text_column_names review", 1, "review"),
        (f"{TRAIN} --validation_file typo.csv", 1, 'typo.csv:2: label "postive" is not one of'),
        (f"{TRAIN} --max_seq_length 33", 1, "the model's 32 positions"),
        (f"{TRAIN} --learning_rate -1", 2, "learning_rate is -1"),
        (f"{TRAIN} --optim lion", 2, "fused or sgd"),
        (f"{TRAIN} --epochs 2", 2, "--epochs"),
        (f"{TRAIN} --validation_file=", 2, "--validation_file"),
        ("bogus", 2, "train, evaluate, predict or embed"),
        ("train", 2, "is required"),
    ],
)
def test_bad_input_names_its_cause_and_touches_nothing(arguments, status, message):
    Path("typo.csv").write_text("text,label\ngood,postive\n")
    Path("gpt").mkdir()
    Path("gpt/config.json").write_text('{"model_type": "gpt2"}')
    result = run(arguments, status=status)
    assert message in result.stderr
    assert result.stdout == ""
    assert not Path("out").exists()


def test_instruments_and_checkpointing_change_no_result():
    run(f"{TRAIN} --max_steps 6")
    expected = Path("out/model.safetensors").read_bytes()
    result = run(
        f"{TRAIN}2 --max_steps 6 --gradient_checkpointing --validation_file reviews.csv "
        "--profile out2/trace.json --profile_steps 3 --memory_log out2/memory.tsv"
    )
    assert Path("out2/model.safetensors").read_bytes() == expected

    assert "bert.encoder.layer.0" in result.stderr
    assert "recompute" in result.stderr
    assert "in 3 steps" in result.stderr
    events = json.loads(Path("out2/trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "step" for event in events) == 3
    assert Path("out2/memory.tsv").read_text().splitlines()[-1].startswith("arena size")


@pytest.mark.parametrize(
    "arguments",
    [f"{TRAIN} --max_steps 1", f"predict --model_name_or_path {TINY} --test_file reviews.csv"],
)
def test_the_shortest_work_is_profiled_too(arguments):
    assert "attention" in run(f"{arguments} --profile trace.json").stderr
    assert json.loads(Path("trace.json").read_text())["traceEvents"]


@pytest.mark.parametrize("flag", ["--profile", "--memory_log"])
def test_an_instruments_wrong_path_stops_the_run_before_it_begins(flag):
    assert "reviews.csv" in run(f"{TRAIN} {flag} reviews.csv/file", status=1).stderr
    data = Path("reviews.csv").read_text()
    assert "overwritten" in run(f"{TRAIN} {flag} ./reviews.csv", status=1).stderr
    assert Path("reviews.csv").read_text() == data
    assert not Path("out").exists()


def test_running_out_of_memory_names_the_flags_to_lower():
    Path("reviews.csv").write_text("text,label\n" + f"{'good ' * 30},a\n{'bad ' * 30},b\n" * 40000)
    result = subprocess.run(
        [
            "prlimit",
            f"--as={1 << 30}",
            *command(f"{TRAIN} --ignore_mismatched_sizes --threads 2"),
            "--per_device_train_batch_size=80000",
        ],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "step 1: out of memory" in result.stderr
    assert "per_device_train_batch_size" in result.stderr
