"""bert_finetune on several ranks, against one process."""

import json
import os
import re
from pathlib import Path

import pytest
from support.fixtures import FAMILIES, PROGRAM, ROOT
from support.programs import files_in
from support.ranks import (
    LOOPBACK,
    MPIRUN,
    largest_difference,
    log_of,
    needs_mpi,
    on_ranks,
    train_command,
    write_texts,
)

pytestmark = needs_mpi
EMULATED = ROOT / "build/tests/libemulated_cuda.so"


def train(ranks, folder, batch, flags="", **options):
    return on_ranks(ranks, *train_command(folder, batch, flags), **options)


def assert_same_log(folder, expected):
    assert log_of(folder) == [pytest.approx(line, rel=1e-5, abs=1e-5) for line in expected]


@pytest.mark.parametrize(
    ("ranks", "batch", "flags"),
    [
        (2, 3, ""),
        (3, 2, ""),
        (2, 1, "--gradient_accumulation_steps 3 --gradient_checkpointing"),
        (6, 1, ""),
    ],
)
def test_twenty_steps_match_one_process_at_the_same_global_batch(ranks, batch, flags):
    common = "--dropout 0 --max_steps 20 --validation_file texts.csv --weight_decay 0.01"
    train(1, "one", 6, common)
    result = train(ranks, "many", batch, f"{common} {flags}", launcher=MPIRUN + LOOPBACK)
    difference = largest_difference("one", "many")
    print(f"{ranks} ranks: weights within {difference:.1e}")
    assert difference <= 1e-5
    assert_same_log("many", log_of("one"))
    assert files_in("many").keys() == files_in("one").keys()
    assert json.loads(result.stdout)["step"] == 20
    assert result.stderr.count("Saved the model") == result.stderr.count("Labels:") == 1


@pytest.mark.parametrize("family", ["mpnet", "modernbert", "deberta"])
def test_so_do_encoders_with_relative_positions(family):
    flags = "--dropout 0 --max_steps 6 --head_init random"
    for ranks in 1, 2:
        on_ranks(ranks, *train_command(f"on{ranks}", 6 // ranks, flags, FAMILIES[family]))
    assert largest_difference("on1", "on2") <= 1e-5


def test_a_run_repeats_and_resumes_bit_for_bit_with_dropout_at_any_thread_count():
    flags = "--max_steps 8 --save_steps 3 --save_total_limit 0"
    train(3, "whole", 2, flags)
    expected = files_in("whole")
    resume = "--resume_from_checkpoint whole/checkpoint-3.h5 --overwrite_output_dir --threads 2"
    train(3, "whole", 2, f"{flags} {resume}", launcher=MPIRUN + LOOPBACK)
    assert files_in("whole") == expected


@pytest.mark.parametrize(("ranks", "batch"), [(1, 6), (3, 2)])
def test_a_checkpoint_resumes_at_another_number_of_ranks(ranks, batch):
    flags = "--dropout 0 --save_steps 7 --save_total_limit 0"
    train(2, "two", 3, flags)
    result = train(ranks, "other", batch, f"{flags} --resume_from_checkpoint two/checkpoint-7.h5")
    assert f"the number of ranks was 2 and is now {ranks}" in result.stderr
    assert largest_difference("two", "other") <= 1e-5
    assert_same_log("other", log_of("two")[7:])


@pytest.mark.parametrize(("ranks", "steps"), [(1, 5 + 9), (4, 2 + 3)])
def test_with_another_global_batch_the_same_epochs_are_finished(ranks, steps):
    train(2, "two", 3, "--save_steps 7 --save_total_limit 0")
    train(ranks, "other", 3, "--resume_from_checkpoint two/checkpoint-7.h5")
    log = log_of("other")
    assert [line["step"] for line in log] == list(range(8, 8 + steps))
    assert log[0]["epoch"] == pytest.approx(1 + (12 + 3 * ranks) / 25) and log[-1]["epoch"] == 3
    assert log[0]["learning_rate"] == pytest.approx(log_of("two")[7]["learning_rate"], rel=0.1)


def test_larger_steps_do_not_swallow_the_rest_of_a_fractional_epoch():
    flags = "--num_train_epochs 1.5 --save_steps 1 --save_total_limit 0 --validation_file texts.csv"
    train(1, "one", 3, flags)
    train(2, "two", 9, f"{flags} --resume_from_checkpoint one/checkpoint-12.h5")
    (line,) = log_of("two")
    assert line["epoch"] >= 1.5 and "eval_loss" in line


@pytest.mark.parametrize("rows", [2, 25])
def test_evaluation_counts_each_row_once(rows):
    train(1, "model", 6)
    write_texts("dev.csv", rows)
    command = PROGRAM, "evaluate", "--model_name_or_path", "model", "--validation_file", "dev.csv"
    alone = on_ranks(1, *command).stdout
    assert on_ranks(3, *command, "--profile", "trace.json").stdout == alone
    assert json.loads(alone)["rows"] == rows

    def rows_classified(trace):
        events = json.loads(trace.read_text())["traceEvents"]
        heads = (e["args"] for e in events if e.get("args", {}).get("module") == "classifier")
        return sum(int(re.search(r"\[(\d+),", head["outputs"][0])[1]) for head in heads)

    shares = [rows_classified(trace) for trace in Path().glob("trace*.json")]
    assert len(shares) == 3 and sum(shares) == rows and max(shares) < rows


def test_each_ranks_trace_shows_its_communication():
    tables = train(2, "out", 3, "--max_steps 3 --profile trace.json --memory_log log.tsv").stderr
    assert "wait_for_ranks" in tables and Path("log.rank1.tsv").exists()
    for name in "trace.json", "trace.rank1.json":
        events = json.loads(Path(name).read_text())["traceEvents"]
        kinds = {(e["name"], e["ph"]) for e in events if e.get("cat") == "communication"}
        assert kinds == {(x, end) for x in ("all-reduce", "all-gather") for end in "be"}


@pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA toolkit")
def test_on_emulated_gpus_each_rank_takes_its_own_and_sums_through_nccl():
    flags = "--dropout 0 --max_steps 6 --validation_file texts.csv"
    train(1, "cpu", 6, flags)
    emulated = {**os.environ, "TAPEGRAD_CUDA_MODULE": str(EMULATED)}
    train(
        2, "gpus", 3, f"{flags} --device cuda --profile trace.json --profile_steps 1", env=emulated
    )
    assert largest_difference("cpu", "gpus") <= 1e-5
    assert_same_log("gpus", log_of("cpu"))
    for rank, name in enumerate(["trace.json", "trace.rank1.json"]):
        events = json.loads(Path(name).read_text())["traceEvents"]
        assert {e["args"]["name"] for e in events if e["name"] == "process_name"} == {
            "cpu",
            f"cuda:{rank}",
        }
        assert any(e["name"] == "all-reduce" and e["cat"] == "copy" for e in events)

    for ranks, device, message in (4, "cuda", "the last GPU is"), (2, "cuda:1", "a GPU of its own"):
        assert message in train(ranks, "no", 3, f"--device {device}", env=emulated, status=1).stderr
