"""A student learns from a teacher that has another tokenizer."""

from pathlib import Path

import numpy as np
import pytest
from support.fixtures import FAMILIES, LABELS, PROGRAM, TEXTS, TINY
from support.programs import files_in, run
from support.search_data import ONE_STEP, form, judged, sentences, untrained

import tapegrad as tg

MORE = sentences(7)


def classifier(folder, source=FAMILIES["roberta"], **options):
    options |= {"ignore_mismatched_sizes": True, "head_init": "probe", "max_steps": 1}
    tg.finetune(source, texts=TEXTS, labels=LABELS, output_dir=folder, **options)
    return folder


def distil(source, output_dir="out", teacher="teacher", **options):
    return tg.finetune(source, teacher_model_name_or_path=teacher, output_dir=output_dir, **options)


def softened(folder, texts, temperature):
    powers = tg.Pipeline(folder).predict_proba(texts).astype(float) ** (1 / temperature)
    return powers / powers.sum(1, keepdims=True)


@pytest.mark.parametrize(("alpha", "temperature"), [(None, None), (0.8, 3)])
def test_a_classifiers_loss_has_the_labels_and_the_teacher_on_all_rows(alpha, temperature):
    teacher, student = classifier("teacher"), classifier("student", TINY)
    options = {"distillation_alpha": alpha, "distillation_temperature": temperature, **ONE_STEP}
    options |= {"unlabeled_file": {"text": MORE}, "per_device_train_batch_size": 16}
    loss = distil(student, texts=TEXTS, labels=LABELS, **options).metrics["loss"]

    alpha, temperature = alpha or 0.5, temperature or 2
    p, q = (softened(folder, TEXTS + MORE, temperature) for folder in (teacher, student))
    on_teacher = temperature**2 * np.sum(p * np.log(p / q))
    on_labels = len(TEXTS) * tg.Pipeline(student).evaluate(texts=TEXTS, labels=LABELS)["loss"]
    assert loss == pytest.approx((alpha * on_teacher + (1 - alpha) * on_labels) / 16, rel=1e-4)


def test_a_student_takes_its_teachers_classes_and_needs_no_labels():
    classifier("teacher", label_names=["positive", "negative"])
    Path("texts.txt").write_text("\n".join(TEXTS) + "\n\n")
    Path("more.txt").write_text("\n".join(MORE))
    command = f"train --model_name_or_path {TINY} --ignore_mismatched_sizes --output_dir out"
    flags = "--train_file texts.txt --unlabeled_file more.txt --teacher_model_name_or_path teacher"
    recipe = "--learning_rate 0.003 --max_steps 150 --dropout 0 --per_device_train_batch_size 16"
    said = run(PROGRAM, *f"{command} {flags} {recipe}".split()).stderr
    assert said.count("Running the teacher on 16 rows") == 1
    assert tg.Pipeline("out").labels == ["positive", "negative"]
    np.testing.assert_allclose(
        *(softened(x, TEXTS + MORE, 1) for x in ("out", "teacher")), atol=0.03
    )


def test_each_window_of_a_long_text_learns_the_teachers_view_of_the_whole():
    teacher, student = classifier("teacher"), classifier("student", TINY)
    options = {"max_seq_length": 6, "doc_stride": 0, "distillation_temperature": 1, **ONE_STEP}
    loss = distil(student, texts=["the film is good a poor plot"], **options).metrics["loss"]
    p = softened(teacher, ["the film is good a poor plot"], 1)
    q = softened(student, ["the film is good", "a poor plot"], 1)
    assert loss == pytest.approx(np.sum(p * np.log(p / q)) / 2, rel=1e-3)


def logits_of(folder, pairs):
    scores = np.array([one["score"] for one in tg.Pipeline(folder)(pairs)])
    return np.log(scores / (1 - scores))


def test_a_reranker_learns_its_teachers_logits():
    teacher = untrained("reranking", "teacher", FAMILIES["roberta"])
    student, data, more = untrained("reranking", "student"), form("judgments"), judged()["texts"]
    unlabeled = {"query": [a for a, _ in more], "passage": [b for _, b in more]}
    options = {"unlabeled_file": unlabeled, "per_device_train_batch_size": 26, **ONE_STEP}
    loss = distil(student, **data, **options).metrics["loss"]
    squares = np.sum(
        (logits_of(student, data["texts"] + more) - logits_of(teacher, data["texts"] + more)) ** 2
    )
    on_labels = 6 * tg.Pipeline(student).evaluate(**data)["loss"]
    assert loss == pytest.approx((squares + on_labels) / 2 / 26, rel=1e-4)


def test_an_embedder_learns_how_its_teacher_ranks_the_texts_of_a_step():
    teacher = untrained("embedding", "teacher", FAMILIES["roberta"])
    split = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 4}
    options = {"texts": MORE[:3], "unlabeled_file": {"text": MORE[3:]}, **split, **ONE_STEP}
    loss = distil(TINY, task="embedding", **options).metrics["loss"]

    def choices(folder):
        vectors = tg.Embedder(folder, normalize_embeddings=True)(MORE).astype(float)
        weights = np.exp(20 / 2 * vectors @ vectors.T)[~np.eye(7, dtype=bool)].reshape(7, 6)
        return weights / weights.sum(1, keepdims=True)

    p, q = choices(teacher), choices(TINY)
    assert loss == pytest.approx(4 * np.sum(p * np.log(p / q)) / 7, rel=1e-4)


@pytest.mark.parametrize(
    ("task", "teacher", "data"),
    [
        (
            "classification",
            None,
            {"texts": TEXTS, "labels": LABELS, "unlabeled_file": {"text": MORE}},
        ),
        ("reranking", "reranking", form("scores")),
        ("embedding", "reranking", form("triplets") | {"distillation_loss": "margin_mse"}),
        ("embedding", "embedding", form("pairs") | {"unlabeled_file": {"text": sentences(5, 1)}}),
        ("embedding", "embedding", form("classes") | {"distillation_loss": "mse"}),
    ],
)
def test_resuming_gives_the_same_bits(task, teacher, data):
    untrained(teacher, "teacher", FAMILIES["roberta"]) if teacher else classifier("teacher")
    options = {"task": task, "max_steps": 5, "ignore_mismatched_sizes": True, **data}
    options |= {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2}
    distil(TINY, "whole", **options)
    distil(TINY, **options, callback=lambda report: report.step < 2)
    distil(TINY, **options, resume_from_checkpoint=True)
    assert files_in("out")["model.safetensors"] == files_in("whole")["model.safetensors"]
    assert not any(b"teacher/" in content for content in files_in("out").values())


@pytest.mark.parametrize(
    ("teacher", "options", "message"),
    [
        (None, {"texts": TEXTS[:2], "labels": ["cat", "dog"]}, "the teacher has other labels"),
        (None, {"texts": TEXTS, "label_names": ["a", "b"]}, "differs from the teacher's labels"),
        (None, form("pairs"), "the teacher was trained on single texts"),
        (None, {"texts": TEXTS, "distillation_alpha": 0.5}, "needs training data with labels"),
        (None, {"texts": TEXTS, "class_weights": "balanced"}, "need training data with labels"),
        (None, {"train_file": {"text": TEXTS, "sentiment": LABELS}}, "may hold labels"),
        (None, {"texts": TEXTS, "distillation_loss": "mse"}, "must be kl_div"),
        (None, {"texts": TEXTS, "validation_split": 0.5}, "there are no labels"),
        (None, {"texts": TEXTS, "task": "masked_lm"}, "not for the task masked_lm"),
        (None, {**form("pairs"), "task": "embedding"}, "an embedding model or a reranker"),
        ("reranking", {**form("pairs"), "task": "embedding"}, "every row needs them"),
        (
            "reranking",
            {**form("scores"), "task": "reranking", "distillation_temperature": 2},
            "for kl_div",
        ),
        ("embedding", {**form("scores"), "task": "reranking"}, "must give one score"),
        ("embedding", {**form("judgments")}, "must have classes"),
        ("embedding", {"texts": TEXTS[:1] * 9, "task": "embedding"}, "three different texts"),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused_before_training(teacher, options, message):
    untrained(teacher, "teacher") if teacher else classifier("teacher")
    with pytest.raises(ValueError, match=message):
        distil(TINY, ignore_mismatched_sizes=True, **options)
    assert not Path("out").exists()


@pytest.mark.parametrize("options", [{"unlabeled_file": "reviews.csv"}, {"distillation_alpha": 1}])
def test_these_need_a_teacher(options):
    with pytest.raises(ValueError, match="needs a teacher_model_name_or_path"):
        tg.finetune(TINY, "reviews.csv", output_dir="out", **options)


def test_numbered_labels_must_be_all_of_the_teachers():
    data = {"texts": TEXTS[:2], "labels": [0, 1], "max_steps": 1}
    with pytest.raises(ValueError, match="2 numbered labels, but the teacher has 3"):
        distil(TINY, teacher=TINY, **data)
    assert distil(TINY, teacher=TINY, **data, label_names=tg.Pipeline(TINY).labels).finished


def test_a_teachers_scores_are_not_taken_for_logits():
    tg.finetune(TINY, **form("scores"), task="reranking", output_dir="teacher", max_steps=1)
    with pytest.raises(ValueError, match="gives scores, not the logits"):
        distil(TINY, **form("pairs"), task="reranking")
    assert distil(TINY, **form("pairs"), task="reranking", loss="mse", max_steps=1).finished


def test_the_student_cannot_overwrite_its_teacher():
    before = files_in(classifier("teacher"))
    with pytest.raises(ValueError, match="the teacher's folder"):
        distil(TINY, "teacher", train_file="reviews.csv", overwrite_output_dir=True)
    assert files_in("teacher") == before
