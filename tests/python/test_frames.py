"""Data frames, labels that are not text, progress and pickling."""

import io
import multiprocessing
import os
import pickle
import pty
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.fixtures import LABELS, TEXTS, TINY
from support.programs import files_in

import tapegrad as tg

COLUMNS = {"text": TEXTS, "label": LABELS, "note": [1.5, None, float("nan")] * 3}


def finetune(folder, *data, **options):
    return tg.finetune(
        TINY, *data, output_dir=folder, max_steps=2, ignore_mismatched_sizes=True, **options
    )


def parquet(columns):
    pd.DataFrame(columns).to_parquet("a.parquet")
    return "a.parquet"


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table, parquet])
def test_a_table_in_memory_trains_the_files_model(make):
    finetune("file", "reviews.csv", "reviews.csv")
    finetune("frame", make(COLUMNS), make(COLUMNS))
    assert files_in("file") == files_in("frame")
    assert tg.Pipeline("file").evaluate(make(COLUMNS)) == tg.Pipeline("file").evaluate(
        "reviews.csv"
    )


def test_a_datasets_class_label_names_the_classes_in_its_order():
    ids = [int(label == "negative") for label in LABELS]
    features = {"text": None, "label": SimpleNamespace(names=["positive", "negative"])}
    finetune(
        "out", SimpleNamespace(features=features, to_dict=lambda: {"text": TEXTS, "label": ids})
    )
    pipeline = tg.Pipeline("out")
    assert pipeline.labels == ["positive", "negative"]
    assert pipeline.evaluate("reviews.csv")["per_class"]["negative"]["support"] == 3


def test_a_frames_cells_may_be_arrays_and_its_labels_missing():
    words = [np.array(text.split()) for text in TEXTS]
    finetune(
        "tags", pd.DataFrame({"tokens": words, "ner_tags": [np.array(["O", "B-x", "O", "O"])] * 9})
    )
    assert tg.Pipeline("tags").labels == ["B-x", "O"]
    frame = pd.DataFrame({"text": TEXTS, "label": pd.array([0, 1, None] * 3, dtype="Int64")})
    with pytest.raises(ValueError, match=r"train_file:3: the row has no label(.|\n)*3 bad rows"):
        finetune("out", frame)
    finetune("out", frame, ignore_labels=[""])
    assert tg.Pipeline("out").labels == [0, 1]


@pytest.mark.parametrize("classes", [[-1, 10], [False, True], [0.5, 1.0], ["0", "1"]])
@pytest.mark.parametrize("as_frame", [False, True])
def test_labels_come_back_as_they_were_given(classes, as_frame):
    labels = np.array(classes)[[int(label == "positive") for label in LABELS]]
    data = {"train_file": pd.DataFrame({"text": TEXTS, "label": labels})}
    finetune("out", **(data if as_frame else {"texts": TEXTS, "labels": labels}))
    pipeline = tg.Pipeline("out")
    (result,) = pipeline("good", top_k=0)
    assert repr(pipeline.labels) == repr(sorted(x["label"] for x in result["top"])) == repr(classes)
    assert type(result["label"]) is type(classes[0])


def test_finetune_predicts_a_test_file_but_replaces_no_file_unasked():
    finetune("out", "reviews.csv", test_file={"text": TEXTS}, top_k=1, output_file="a.csv")
    assert pd.read_csv("a.csv")["top1_label"].tolist() == [
        x["label"] for x in tg.Pipeline("out")(TEXTS)
    ]
    Path("mine").mkdir()
    Path("mine/predictions.jsonl").write_text("mine")
    with pytest.raises(ValueError, match="exists"):
        finetune("mine", "reviews.csv", test_file="reviews.csv")
    with pytest.raises(ValueError, match="overwritten"):
        finetune("other", "reviews.csv", test_file={"text": TEXTS}, output_file="reviews.csv")


def test_pipelines_embedders_and_results_can_be_pickled(monkeypatch):
    reports = []
    result = finetune("out", "reviews.csv", callback=reports.append)
    for one in (result, reports[-1]):
        copy = pickle.loads(pickle.dumps(one))
        assert all(getattr(copy, name) == getattr(one, name) for name in dir(one) if name[0] != "_")

    pipeline, embedder = tg.Pipeline("out", top_k=2, precision="int16"), tg.Embedder("out")
    monkeypatch.chdir("out")
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply(pipeline, [TEXTS]) == pipeline(TEXTS)
            np.testing.assert_array_equal(pool.apply(embedder, [TEXTS]), embedder(TEXTS))


def test_a_terminal_gets_a_bar_and_a_pipe_does_not():
    call = f"tg.finetune({str(TINY)!r}, 'reviews.csv', output_dir=sys.argv[1], max_steps=4)"
    command = [sys.executable, "-c", f"import sys, tapegrad as tg; {call}"]
    assert subprocess.run([*command, "a"], capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run([*command, "b"], stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    assert "Chosen for this model" in shown
    assert f"step 4/4 [{'#' * 20}]" in shown


def test_a_notebook_gets_a_bar(monkeypatch):
    class OutStream(io.StringIO):
        __module__ = "ipykernel.iostream"

    monkeypatch.setattr(sys, "stderr", OutStream())
    finetune("quiet", "reviews.csv", disable_tqdm=True)
    assert sys.stderr.getvalue() == ""
    finetune("out", "reviews.csv")
    assert "\rstep 2/2 [" in sys.stderr.getvalue()
