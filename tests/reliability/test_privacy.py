"""The output folder can be published, and users' text stays text."""

import re
from pathlib import Path

import pytest
from support.fixtures import PROGRAM, TINY
from support.folders import copy_of, update_json
from support.programs import run
from support.task_data import examples, write_examples

import tapegrad as tg

TASKS = "classification multi_label regression token_classification question_answering masked_lm"
MARKER = "xyzzy"
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def marked(task):
    data = examples(task, count=16)
    if task == "token_classification":
        data["texts"] = [[MARKER, *words] for words in data["texts"]]
        data["labels"] = [["O", *tags] for tags in data["labels"]]
    elif task == "question_answering":
        data["texts"] = [(f"{a} {MARKER}", f"{b} {MARKER}") for a, b in data["texts"]]
        data["labels"] = [[MARKER]] * 16
    else:
        data["texts"] = [f"{text} {MARKER}" for text in data["texts"]]
    return data


@pytest.mark.parametrize("task", TASKS.split())
def test_no_file_in_the_output_folder_has_a_text_or_a_path(task, tmp_path):
    model = copy_of(name=tmp_path / "secret_project/model")
    update_json(model / "tokenizer_config.json", name_or_path=str(model))
    update_json(model / "config.json", _name_or_path=str(model))
    data = tmp_path / "secret_project/data.jsonl"
    write_examples(data, task, **marked(task))
    options = {"task": task, "max_steps": 1, "ignore_mismatched_sizes": True}
    run(
        *(PROGRAM, "train", "--model_name_or_path", model, "--output_dir", tmp_path / "program"),
        *("--train_file", data, "--validation_file", data),
        *(f"--{name}={value}" for name, value in options.items()),
    )
    tg.finetune(model, data, data, output_dir=tmp_path / "python", **options)

    for folder in ("program", "python"):
        files = list(Path(folder).iterdir())
        assert {"report.html", "README.md", "checkpoint-1.h5"} <= {file.name for file in files}
        for file in files:
            for secret in (MARKER, "secret_project", data.name, tmp_path.name):
                assert secret.encode() not in file.read_bytes(), file
        if task != "masked_lm":
            assert re.search(r"<td>\d+.* \(id row-\d+\)", Path(folder, "report.html").read_text())


def test_the_full_report_goes_where_the_user_says():
    write_examples("data.jsonl", "regression", **marked("regression"))
    options = {"task": "regression", "max_steps": 1, "report_file": "private/full.html"}
    tg.finetune(TINY, "data.jsonl", "data.jsonl", output_dir="out", **options)
    full = Path("private/full.html").read_text()
    assert MARKER in full
    assert "data.jsonl" in full
    assert MARKER not in Path("out/report.html").read_text()


def test_control_characters_reach_no_terminal_report_or_card(caplog):
    noise = "\x1b[2J\x9b0m\x7f"
    file = f"{noise}.csv"
    Path(file).write_text(f"{noise},label\ngood{noise},a{noise}\nbad,b\n")
    train = [PROGRAM, "train", f"--model_name_or_path={copy_of(name=noise)}", "--output_dir=out"]
    train += ["--train_file", file, "--validation_file", file, "--ignore_mismatched_sizes"]
    columns = f"--text_column_names={noise}"
    results = [
        run(*train, status=1),
        run(*train, f"--{noise}", status=2),
        run(*train, columns),
        run(PROGRAM, "evaluate", "--model_name_or_path=out", "--validation_file", file),
    ]
    with caplog.at_level("INFO"):
        tg.Pipeline("out").evaluate(file)
    with pytest.raises(FileNotFoundError) as error:
        tg.Pipeline(f"./no{noise}")
    shown = [result.stdout + result.stderr for result in results] + caplog.messages
    shown += [Path("out", name).read_text() for name in ("README.md", "report.html")]
    for text in [*shown, str(error.value)]:
        assert not CONTROLS.search(text)
