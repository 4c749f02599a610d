"""Probabilities, kept columns, tables of predictions and windows."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import LABELS, PROGRAM, TEXTS, TINY
from support.programs import run
from support.task_data import examples

import tapegrad as tg


def predict(flags, model=TINY, **options):
    return run(PROGRAM, "predict", "--model_name_or_path", model, *shlex.split(flags), **options)


def finetune(task, **options):
    tg.finetune(
        TINY,
        **examples(task),
        task=task,
        output_dir=task,
        max_steps=2,
        ignore_mismatched_sizes=True,
        **options,
    )
    return task


def table(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if name.endswith("tsv") else ","))


def logits_of(ids, folder=TINY):
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(folder)
    return np.concatenate([model(input_ids=[row]).logits.numpy() for row in ids])


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)


def test_top_k_ranks_the_models_probabilities():
    pipeline = tg.Pipeline(TINY)
    probabilities = pipeline.predict_proba(TEXTS)
    np.testing.assert_allclose(
        probabilities, softmax(logits_of(tg.Tokenizer(TINY)(TEXTS)["input_ids"])), atol=1e-6
    )
    for top_k, count in [(1, 1), (0, len(pipeline.labels)), (99, len(pipeline.labels))]:
        printed = [
            *map(
                json.loads, predict(f"--test_file reviews.csv --top_k {top_k}").stdout.splitlines()
            )
        ]
        assert printed == pipeline(TEXTS, top_k=top_k) == tg.Pipeline(TINY, top_k=top_k)(TEXTS)
        for result, row in zip(printed, probabilities, strict=True):
            order = np.argsort(-row)[:count]
            assert [x["label"] for x in result["top"]] == [pipeline.labels[i] for i in order]
            assert np.float32([x["score"] for x in result["top"]]).tolist() == row[order].tolist()


@pytest.mark.parametrize("task", ["regression", "token_classification"])
def test_top_k_is_refused_where_there_are_no_classes_of_texts(task):
    with pytest.raises(ValueError, match="top_k and probabilities are for"):
        tg.Pipeline(finetune(task))("good", top_k=2)


def test_the_threshold_decides_which_labels_apply():
    scores = tg.Pipeline(finetune("multi_label")).predict_proba("good")[0]
    for threshold in [0, float(np.sort(scores)[-2:].mean()), 1]:
        (result,) = tg.Pipeline("multi_label", threshold=threshold)("good")
        assert len(result["labels"]) == (scores > threshold).sum()
    assert "not a setting" in predict("--test_file reviews.csv --threshold 0.2", status=1).stderr


def test_kept_cells_keep_their_types_and_never_hide_the_result():
    row = {"id": 7, "text": "good", "label": "x", "list": ["a", "b"], "meta": {"a": [1]}, "b": None}
    Path("a.jsonl").write_text(json.dumps(row, indent=1))
    (result,) = tg.Pipeline(TINY)("good")
    assert json.loads(predict("--test_file a.jsonl").stdout) == {"id": 7, **result}
    printed = predict("--test_file a.jsonl --keep_columns text,label,list,meta,b").stdout
    assert json.loads(printed) == {**row, "input_label": "x", **result}
    assert 'no column "nope"' in predict("--test_file a.jsonl --keep_columns nope", status=1).stderr


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_a_table_has_the_inputs_columns_and_no_formula(name):
    cells = ['say "hi",\n\tagain', "-1.5", "=1+1", " @SUM(A1)", "-bad", "+x"]
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["score", "text"], *enumerate(cells)])
    assert predict(f"--test_file a.csv --output_file {name} --top_k 2").stdout == ""
    rows, results = table(name), tg.Pipeline(TINY)(cells, top_k=2)
    assert [*rows[0]][:5] == ["input_score", "text", "prediction", "score", "top1_label"]
    assert [x["text"] for x in rows] == cells[:2] + [f"'{x}" for x in cells[2:]]
    assert [(x["prediction"], float(x["score"])) for x in rows] == [
        (x["label"], x["score"]) for x in results
    ]
    assert [float(x["top2_score"]) for x in rows] == [x["top"][1]["score"] for x in results]
    assert "overwritten" in predict("--test_file a.csv --output_file a.csv", status=1).stderr


@pytest.mark.parametrize(
    ("task", "parse"),
    [
        ("regression", lambda row: {"score": float(row["prediction"])}),
        ("token_classification", lambda row: {"entities": json.loads(row["prediction"])}),
    ],
)
def test_other_tasks_fill_a_table_too(task, parse):
    pipeline = tg.Pipeline(finetune(task))
    pipeline.write_predictions({"text": TEXTS}, "out.csv")
    assert [*map(parse, table("out.csv"))] == pipeline(TEXTS)


@pytest.mark.parametrize("task", ["classification", "multi_label"])
def test_windows_cover_a_long_text(task):
    text = "the plot is bad " * 3 + "good film"
    first, *ids, last = tg.Tokenizer(TINY)([text])["input_ids"][0]
    assert len(ids) == 14
    logits = logits_of([[first, *ids[i : i + 6], last] for i in (0, 4, 8)], finetune(task))
    expected = (
        softmax(logits.mean(0)) if task == "classification" else 1 / (1 + np.exp(-logits.max(0)))
    )
    pipeline = tg.Pipeline(task, max_seq_length=8, doc_stride=2)
    found = pipeline.predict_proba(["good", text, "bad"])
    np.testing.assert_allclose(found[1], expected, atol=1e-6)
    np.testing.assert_array_equal(found[::2], tg.Pipeline(task).predict_proba(["good", "bad"]))


def test_a_model_that_was_trained_on_windows_reads_to_the_end():
    texts = ["the cast is the cast " * 3 + text for text in TEXTS]
    data = {
        "texts": texts,
        "labels": LABELS,
        "validation_texts": texts,
        "validation_labels": LABELS,
    }
    options = {"max_seq_length": 8, "doc_stride": 2, "learning_rate": 3e-3, "num_train_epochs": 40}
    result = tg.finetune(TINY, **data, **options, output_dir="out", ignore_mismatched_sizes=True)
    assert result.metrics["eval_accuracy"] == 1
    assert [x["label"] for x in tg.Pipeline("out")(texts)] == LABELS


def test_the_report_shows_what_a_threshold_covers_or_that_nothing_was_measured():
    options = {"ignore_mismatched_sizes": True, "learning_rate": 3e-3, "max_steps": 20}
    tg.finetune(TINY, "reviews.csv", "reviews.csv", output_dir="out", **options)
    results = tg.Pipeline("out")(TEXTS)
    for threshold in [0, 0.6, 0.7]:
        right = [
            x["label"] == y for x, y in zip(results, LABELS, strict=True) if x["score"] >= threshold
        ]
        cells = [threshold, f"{len(right) / 9:.1%}", f"{np.mean(right):.1%}" if right else ""]
        assert "".join(f"<td>{x}</td>" for x in cells) in Path("out/report.html").read_text()
    tg.finetune(TINY, "reviews.csv", output_dir="bare", **options)
    assert "Nothing was measured" in Path("bare/report.html").read_text()
