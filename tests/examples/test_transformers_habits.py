"""The command lines of Transformers' example scripts, and what else their users type."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from support.fixtures import PROGRAM, REVIEWS, TEXTS, TINY
from support.programs import files_in, run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tapegrad as tg

CONTEXT = "the film is good"
ROWS = {
    "pairs": [{"sentence1": x, "sentence2": x, "label": i % 2} for i, x in enumerate(TEXTS)],
    "scores": [{"sentence1": x, "sentence2": x, "label": i / 2} for i, x in enumerate(TEXTS)],
    "shop": [
        {"review_title": x, "review_body": x, "product_category": "film", "stars": y}
        for x, y in REVIEWS
    ],
    "news": [{"text": x, "topics": x.split()[1 :: 2 + i % 2]} for i, x in enumerate(TEXTS)],
    "words": [{"tokens": x.split(), "ner_tags": ["O", "B-thing", "O", "O"]} for x in TEXTS],
    "squad": [
        {"question": x, "context": CONTEXT, "answers": {"text": ["good"], "answer_start": [12]}}
        for x in TEXTS
    ],
}


def data(name):
    return f"--train_file {name}.json --validation_file {name}.json"


# The flags of the scripts' READMEs, with local files in place of the hub's data sets.
GLUE = "--max_seq_length 32 --per_device_train_batch_size 32 --learning_rate 2e-5"
COMMANDS = {
    "run_glue.py": (
        "classification",
        f"--task_name mrpc {data('pairs')} --do_train --do_eval {GLUE} --num_train_epochs 3",
    ),
    "run_glue.py stsb": (
        "regression",
        f"--task_name stsb {data('scores')} --do_train --do_eval {GLUE} --fp16",
    ),
    "run_glue.py imdb": (
        "classification",
        f"--train_file reviews.csv --test_file reviews.csv --do_train --do_predict {GLUE}",
    ),
    "run_classification.py": (
        "classification",
        f"""{data("shop")} --shuffle_train_dataset --metric_name accuracy
        --text_column_names "review_title,review_body,product_category"
        --text_column_delimiter "\\n" --label_column_name stars --do_train --do_eval
        {GLUE} --num_train_epochs 1""",
    ),
    "run_classification.py multi-label": (
        "multi_label",
        f"""{data("news")} --shuffle_train_dataset --remove_splits "unused" --metric_name f1
        --text_column_name text --label_column_name topics --do_train --do_eval {GLUE}
        --num_train_epochs 15""",
    ),
    "run_ner.py": ("token_classification", f"{data('words')} --do_train --do_eval"),
    "run_qa.py": (
        "question_answering",
        f"""{data("squad")} --do_train --do_eval --per_device_train_batch_size 12
        --learning_rate 3e-5 --num_train_epochs 2 --max_seq_length 32 --doc_stride 8""",
    ),
    "run_mlm.py": (
        "masked_lm",
        """--train_file lines.txt --validation_file lines.txt --per_device_train_batch_size 8
        --per_device_eval_batch_size 8 --do_train --do_eval --line_by_line""",
    ),
}


def train(flags, folder="out", **options):
    usual = f"train --model_name_or_path base --output_dir {folder}"
    return run(PROGRAM, *shlex.split(f"{usual} {flags}"), **options)


def logged(folder="out"):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


@pytest.fixture(autouse=True)
def base(workplace):
    tg.models.AutoModel.from_pretrained(TINY).save_pretrained("base")
    tg.Tokenizer(TINY).save_pretrained("base")


@pytest.mark.parametrize("script", COMMANDS)
def test_a_readmes_command_runs(script):
    for name, rows in ROWS.items():
        Path(f"{name}.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("lines.txt").write_text("\n".join(TEXTS * 3))
    task, flags = COMMANDS[script]
    printed = json.loads(train(flags).stdout)
    assert tg.Pipeline("out").task == task
    assert ("eval_loss" in printed) == ("--do_eval" in flags)
    if "--do_predict" in flags:
        lines = Path("out/predictions.jsonl").read_text().splitlines()
        assert [*map(json.loads, lines)] == tg.Pipeline("out")(TEXTS)
    if "--text_column_delimiter" in flags:  # The model remembers how its columns were joined.
        assert (
            tg.Pipeline("out").evaluate("shop.json", label_column_name="stars")["loss"]
            == printed["eval_loss"]
        )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("", "--do_train True --gradient_checkpointing False --bf16 false --report_to none"),
        ("--optim adamw", "--optim adamw_torch --adam_epsilon 1e-8 --pad_to_max_length True"),
        ("--warmup_ratio 0.5", "--warmup_steps 3"),
        ("--warmup_ratio 0.5", "--warmup_steps 0.5"),
        (
            "--lr_scheduler_type constant --warmup_ratio 0.1",
            "--lr_scheduler_type constant_with_warmup",
        ),
    ],
)
def test_two_spellings_give_one_model(ours, theirs):
    for folder, flags in [("a", ours), ("b", theirs)]:
        train(f"--train_file reviews.csv --max_steps 6 {flags}", folder)
    assert files_in("a")["model.safetensors"] == files_in("b")["model.safetensors"]


@pytest.mark.parametrize(
    "flag",
    ["--adam_epsilon 1e-3", "--adam_beta1 0.5", "--adam_beta2 0.5", "--label_smoothing_factor 0.1"],
)
def test_a_setting_changes_the_model(flag):
    for folder, flags in [("a", ""), ("b", flag)]:
        train(f"--train_file reviews.csv --max_steps 6 {flags}", folder)
    assert files_in("a")["model.safetensors"] != files_in("b")["model.safetensors"]


@pytest.mark.parametrize(
    ("flags", "validated", "saved"),
    [
        ("--eval_strategy epoch --save_strategy epoch", [2, 4, 6], [2, 4, 6]),
        ("--evaluation_strategy steps --logging_steps 3 --save_steps 5", [3, 6], [5, 6]),
        ("--eval_strategy no --save_strategy no", [6], []),
        ("--do_eval False", [], [6]),
    ],
)
def test_strategies(flags, validated, saved):
    files = "--train_file reviews.csv --validation_file reviews.csv"
    train(f"{files} --num_train_epochs 3 --save_total_limit 0 {flags}")
    assert [line["step"] for line in logged() if "eval_loss" in line] == validated
    assert sorted(int(x.stem.split("-")[1]) for x in Path("out").glob("checkpoint*")) == saved


def test_max_eval_samples():
    said = train(
        "--train_file reviews.csv --validation_file reviews.csv --max_eval_samples 4"
    ).stderr
    assert "reviews.csv: 4 rows" in said


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        ("--dataloader_num_workers 4", 0, "--dataloader_num_workers has no effect here"),
        ("--push_to_hub False", 0, "--push_to_hub has no effect here"),
        ("--push_to_hub", 2, "see --output_dir"),
        ("--dataset_name imdb", 2, "see --train_file"),
        ("--learning-rate 1e-4", 2, "did you mean --learning_rate?"),
        ("--epochs=2", 2, "did you mean --num_train_epochs?"),
        ("--config config.json", 2, "did you mean --weight_decay?"),
        ("--report_to wandb", 2, "must be none or tensorboard"),
        ("--do_train False", 1, "use evaluate or predict"),
        ("--do_eval", 1, "--do_eval needs validation data"),
        ("--do_predict", 2, "--test_file"),
    ],
)
def test_a_flag_that_we_lack_says_what_we_have(flag, status, message):
    Path("config.json").write_text('{"overwrite_cache": true, "wieght_decay": 0.1}')
    assert message in train(f"--train_file reviews.csv --max_steps 1 {flag}", status=status).stderr


def test_a_keyword_that_we_lack_does_too(caplog):
    with pytest.raises(TypeError, match=r"did you mean learning_rate\?"):
        tg.finetune("base", "reviews.csv", output_dir="out", learningrate=1)
    tg.finetune("base", "reviews.csv", output_dir="out", group_by_length=True, report_to=[])
    assert "group_by_length has no effect" in caplog.text


def test_cache_dir_takes_the_place_of_the_hub_cache():
    model, commit = Path("cache/models--a--b"), "0" * 40
    shutil.copytree(TINY, model / "snapshots" / commit)
    (model / "refs").mkdir()
    (model / "refs/main").write_text(commit)
    tg.finetune(
        "a/b",
        "reviews.csv",
        output_dir="out",
        cache_dir="cache",
        max_steps=1,
        ignore_mismatched_sizes=True,
    )
    assert tg.Pipeline("a/b", cache_dir="cache")("good") == tg.Pipeline(TINY)("good")
    with pytest.raises(FileNotFoundError):
        tg.Pipeline("a/b")


def test_tensorboard_reads_the_whole_log_of_a_resumed_run():
    flags = "--train_file reviews.csv --validation_file reviews.csv --report_to tensorboard"
    train(f"{flags} --max_steps 130")
    train(f"{flags} --max_steps 140 --resume_from_checkpoint")
    events = EventAccumulator("out/runs").Reload()
    for tag, key in [("train/loss", "loss"), ("eval/accuracy", "eval_accuracy")]:
        lines = [line for line in logged() if key in line]
        assert [x.step for x in events.Scalars(tag)] == [line["step"] for line in lines]
        assert [x.value for x in events.Scalars(tag)] == pytest.approx([x[key] for x in lines])
