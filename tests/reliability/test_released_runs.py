"""Runs that a released tapegrad wrote resume, with every check in force."""

import json
from pathlib import Path

import pytest
from support.fixtures import PROGRAM, RELEASED
from support.folders import copy_of, read_json, update_json
from support.programs import files_in, run

import tapegrad as tg

COMMON = {
    "model_name_or_path": RELEASED / "base",
    "train_file": RELEASED / "train.csv",
    "validation_file": RELEASED / "validation.csv",
    "per_device_train_batch_size": 4,
    "learning_rate": 0.01,
    "max_steps": 12,
}
RUNS = {
    "best": {
        "load_best_model_at_end": True,
        "save_total_limit": 1,
        "ignore_mismatched_sizes": True,
    },
    "lora": {"lora_rank": 2},
}


def resume(name, checkpoint="true", status=0, **changes):
    if not Path("out").exists():
        copy_of(RELEASED / name, "out")
    flags = COMMON | RUNS[name] | {"output_dir": "out", "resume_from_checkpoint": checkpoint}
    flags = (f"--{key}={value}" for key, value in (flags | changes).items() if value is not None)
    return run(PROGRAM, "train", *flags, status=status)


def assert_same_log(path, expected):
    """To rounding, which differs between instruction sets."""
    ours, theirs = (map(json.loads, Path(x).read_text().splitlines()) for x in (path, expected))
    for line, expected_line in zip(ours, theirs, strict=True):
        assert line == pytest.approx(expected_line, rel=1e-3)


def scores(folder):
    return [one["score"] for one in tg.Pipeline(folder)(["good", "very bad"])]


def test_a_stopped_run_ends_as_it_would_have_with_its_best_model():
    resume("best", max_steps=9)  # The state is now of today's version, and resumes again.
    assert read_json("out/config.json")["tapegrad"]["max_seq_length"] == 128
    resume("best")

    result = resume("best", RELEASED / "best/checkpoint-7.h5", output_dir="elsewhere")
    assert json.loads(result.stdout)["step"] == 3
    assert json.loads(result.stdout)["eval_loss"] == pytest.approx(0.6936741669972738, rel=1e-5)
    assert scores("elsewhere") == pytest.approx(scores("out"))


def test_a_stopped_run_goes_on_with_the_same_log_and_no_complaint():
    said = resume("best").stderr.splitlines()
    assert [line for line in said if line.startswith("Since") and "arithmetic" not in line] == []
    assert_same_log("out/metrics.jsonl", RELEASED / "best_continued.jsonl")


def test_a_finished_run_with_adapters_loads_and_is_made_again():
    assert scores(RELEASED / "lora") == pytest.approx([0.5220515, 0.52205014], abs=1e-6)
    resume("lora")
    assert scores("out") == pytest.approx(scores(RELEASED / "lora"), abs=1e-6)
    resume("lora", "out/checkpoint-7.h5", overwrite_output_dir=True)
    assert_same_log("out/metrics.jsonl", RELEASED / "lora/metrics.jsonl")
    assert scores("out") == pytest.approx(scores(RELEASED / "lora"), abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "config", "cause"),
    [
        ({"train_file": RELEASED / "validation.csv"}, {}, "the tokenized training data was"),
        ({"ignore_mismatched_sizes": True}, {}, "the list of labels was"),
        ({"task": "masked_lm"}, {}, "architecture was BertForSequenceClassification"),
        ({"task": "multi_label"}, {}, "problem_type was single_label_classification"),
        ({"dropout": 0.3}, {}, "attention_probs_dropout_prob was"),
        ({"class_weights": "balanced"}, {}, "class_weights was none"),
        ({"freeze_layers": 0}, {}, "freeze_layers was none"),
        ({"lora_rank": 3}, {}, "lora_rank was 2"),
        ({"lora_alpha": 3}, {}, "lora_alpha was none"),
        ({"seed": 1}, {}, "seed was 42"),
        ({"optim": "sgd"}, {}, "optim was adamw"),
        ({}, {"hidden_act": "relu"}, "hidden_act was gelu and is now relu"),
        ({}, {"num_attention_heads": 8}, "num_attention_heads was"),
        ({}, {"layer_norm_eps": 1e-3}, "layer_norm_eps was"),
        ({}, {"pad_token_id": 1}, "pad_token_id was 0"),
        ({}, {"classifier_dropout": 0.4}, "classifier_dropout was"),
    ],
)
def test_each_check_still_holds(changes, config, cause):
    update_json(copy_of(RELEASED / "base") / "config.json", **config)
    assert cause in resume("lora", status=1, model_name_or_path="model", **changes).stderr
    assert files_in("out") == files_in(RELEASED / "lora")


def test_another_validation_file_gives_its_own_scores():
    other = RELEASED / "train.csv"
    for name in RUNS:
        flags = {"output_dir": copy_of(RELEASED / name, name)}
        resume(name, **flags)
        printed = json.loads(resume(name, validation_file=other, **flags).stdout)
        evaluate = ["evaluate", "--model_name_or_path", name, "--validation_file", other]
        assert printed["eval_loss"] == json.loads(run(PROGRAM, *evaluate).stdout)["loss"]
