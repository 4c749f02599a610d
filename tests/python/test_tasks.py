"""Each task, from its examples to its predictions."""

import json
import re
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from support.fixtures import FAMILIES, TINY
from support.programs import files_in
from support.task_data import examples

import tapegrad as tg

# The figure that shows each to be learned, and its value then.
GOALS = {
    "classification": ("matthews_correlation", 1),
    "multi_label": ("micro_f1", 1),
    "regression": ("pearson", 0.99),
    "token_classification": ("f1", 1),
    "question_answering": ("exact_match", 100),
    "masked_lm": ("masked_accuracy", 0.5),  # Two of the four words can be known.
}


def train(task, model=TINY, data=None, **options):
    usual = {"output_dir": "out", "learning_rate": 0.01, "max_steps": 150, "dropout": 0}
    options = usual | {"ignore_mismatched_sizes": True, "task": task} | options
    return tg.finetune(model, **(data or examples(task)), **options)


def weights_in(folder):
    kind = tg.models.AutoModelForSequenceClassification
    return {name: x.numpy() for name, x in kind.from_pretrained(folder).state_dict().items()}


@pytest.mark.parametrize("task", GOALS)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_learns_each_task(family, task):
    train(task, FAMILIES[family], learning_rate=0.005, max_steps=500)
    pipeline = tg.Pipeline("out")
    name, goal = GOALS[task]
    assert pipeline.task == task
    assert pipeline.evaluate(**examples(task))[name] >= goal


@pytest.mark.parametrize("task", GOALS)
def test_resuming_threads_and_batches_change_no_byte(task):
    options = {"max_steps": 9, "dropout": 0.1, "validation_split": 0.25, "lora_rank": 2}
    train(task, output_dir="whole", **options)
    train(task, callback=lambda report: report.step < 4, **options)
    threads = tg.get_num_threads()
    tg.set_num_threads(3)
    train(
        task,
        resume_from_checkpoint=True,
        per_device_eval_batch_size=1,
        gradient_checkpointing=True,
        **options,
    )
    tg.set_num_threads(threads)
    assert files_in("whole").items() <= files_in("out").items()


@pytest.mark.parametrize("task", GOALS)
def test_accumulated_batches_weigh_as_one_whatever_their_numbers_of_targets(task):
    def losses(**options):
        reports = []
        train(
            task,
            optim="sgd",
            max_steps=3,
            callback=reports.append,
            overwrite_output_dir=True,
            **options,
        )
        return [(report.loss, report.grad_norm) for report in reports]

    apart = losses(per_device_train_batch_size=1, gradient_accumulation_steps=8)
    np.testing.assert_allclose(apart, losses(per_device_train_batch_size=8), rtol=1e-4)


def test_a_batch_in_which_nothing_is_masked_adds_nothing():
    result = train("masked_lm", mlm_probability=1e-9, max_steps=2)
    assert (result.metrics["loss"], result.metrics["grad_norm"]) == (0, 0)


def test_a_masked_lm_fills_masks_and_then_learns_another_task():
    train("masked_lm")
    (found,) = tg.Pipeline("out")("[MASK] film [MASK] good")
    assert [(x["token"], x["start"], x["end"]) for x in found["masks"]] == [
        ("the", 0, 6),
        ("is", 12, 18),
    ]
    with pytest.raises(ValueError, match="fine-tune it first"):
        tg.Pipeline("out")("the film")
    tg.finetune("out", "reviews.csv", output_dir="next")
    assert tg.Pipeline("next").task == "classification"


def test_a_saved_model_remembers_its_task():
    train("multi_label", max_steps=1)
    tg.finetune("out", **examples("multi_label"), output_dir="next", max_steps=1)
    assert tg.Pipeline("next").task == "multi_label"


@pytest.mark.parametrize("family", FAMILIES)
def test_windows_lose_no_entity_of_a_long_text(family):
    long = examples("token_classification", count=8, length=90)
    train("token_classification", FAMILIES[family], long, max_seq_length=12)
    pipeline = tg.Pipeline("out")
    assert pipeline.evaluate(**long)["f1"] == 1

    text = "é 🙂 " + " ".join(long["texts"][0])
    found = [x for x in pipeline(text)[0]["entities"] if x["start"] >= 4]
    expected = re.finditer(r"very \w+|film|plot|cast", text)
    assert [(x["start"], x["end"], x["text"]) for x in found][2:] == [
        (*m.span(), m[0]) for m in expected
    ][2:]


def test_a_word_without_tokens_leaves_the_later_tags_in_place():
    data = examples("token_classification")
    data = {
        "texts": [["\u200b", *x] for x in data["texts"]],
        "labels": [["O", *x] for x in data["labels"]],
    }
    train("token_classification", data=data)
    assert tg.Pipeline("out").evaluate(**examples("token_classification"))["f1"] == 1
    assert tg.Pipeline("out")(["", "\u200b"]) == [{"entities": []}] * 2


def test_an_answer_is_found_in_any_window_and_may_be_none():
    data = examples("question_answering", length=30)
    data["texts"].append(("the film", "a is the"))
    data["labels"].append([])
    train("question_answering", data=data, max_seq_length=15, max_steps=400)
    context = "é " + "the a is " * 20 + "very good and"
    found, none, empty = tg.Pipeline("out")([("the film", x) for x in [context, "the a is", ""]])
    assert (found["answer"], found["start"], found["end"]) == ("very good", 182, 191)
    assert none["answer"] == empty["answer"] == ""


def test_an_answer_that_no_window_holds_is_learned_in_part():
    data = {"texts": [("film", f"the {'good ' * 12}is a")], "labels": ["good " * 11 + "good"]}
    train("question_answering", data=data, max_seq_length=12)
    assert tg.Pipeline("out")(data["texts"])[0]["answer"] == "good " * 6 + "good"


def test_white_space_is_never_an_entity():
    data = {"texts": [["film", "plot"]], "labels": [["B-x", "B-y"]]}
    train("token_classification", FAMILIES["roberta"], data, max_steps=1)
    assert [x["text"] for x in tg.Pipeline("out")("film   plot \t\n")[0]["entities"]] == [
        "film",
        "plot",
    ]


def test_labels_too_rare_to_be_split_cost_no_other_its_rows():
    labels = [f"a{i}" for i in range(50)] + ["b"] * 10
    train(
        "classification",
        data={"texts": ["good"] * 60, "labels": labels},
        validation_split=0.2,
        max_steps=1,
    )
    assert re.search(r"On [23] validation rows", Path("out/README.md").read_text())


def test_balanced_weights_make_each_class_count_the_same():
    data = {"texts": ["good"] * 8, "labels": ["rare", *["usual"] * 7]}
    train("classification", data=data, class_weights="balanced")
    assert tg.Pipeline("out")("good")[0]["score"] == pytest.approx(1 / 2, abs=0.01)
    train("classification", data=data, output_dir="plain")
    assert tg.Pipeline("plain")("good")[0]["score"] == pytest.approx(7 / 8, abs=0.01)


def test_a_validation_split_is_stratified_and_seeded():
    labels = ["a"] * 40 + ["b"] * 10 + ["c"] * 5 + ["d"]
    data = {"texts": [f"good {i}" for i in range(56)], "labels": labels}

    def held_out(seed):
        train(
            "classification",
            data=data,
            label_names=list("abcd"),
            validation_split=0.2,
            seed=seed,
            max_steps=1,
            overwrite_output_dir=True,
        )
        rows = re.findall(
            r"<td>(\w)</td>(?:<td>[\d.]+</td>){3}<td>(\d+)</td>",
            Path("out/report.html").read_text(),
        )
        assert +Counter({label: int(count) for label, count in rows}) == {"a": 8, "b": 2, "c": 1}
        assert "on 45 rows" in Path("out/report.html").read_text()
        return json.loads(Path("out/metrics.jsonl").read_text())["eval_loss"]

    assert held_out(1) == held_out(1) != held_out(2)


@pytest.mark.parametrize(
    ("options", "learning"),
    [
        ({"freeze_layers": 1}, r"layer\.1|pooler|classifier"),
        ({"lora_rank": 2}, r"(query|value)\.weight|pooler|classifier"),
    ],
)
def test_frozen_weights_stay_and_have_no_optimizer_state(options, learning):
    result = tg.finetune(
        TINY, "reviews.csv", "reviews.csv", output_dir="out", learning_rate=0.01, **options
    )
    before, after = weights_in(TINY), weights_in("out")
    for name in before:
        assert np.array_equal(before[name], after[name]) != bool(re.search(learning, name)), name
    with h5py.File("out/checkpoint-20.h5") as file:
        assert all(re.search(rf"{learning}|lora|step", name) for name in file["optimizer"])

    # The saved model, with any adapters merged in, is the one that was validated.
    assert tg.Pipeline("out").evaluate("reviews.csv")["loss"] == pytest.approx(
        result.metrics["eval_loss"], abs=1e-5
    )
    if "lora_rank" in options:
        name = "bert.encoder.layer.0.attention.self.value.weight"
        assert np.linalg.matrix_rank(after[name] - before[name], tol=1e-5) == 2


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("regression", {"class_weights": "balanced"}, "tasks that have classes"),
        ("classification", {"freeze_layers": 3}, "cannot freeze 3 of the model's 2"),
        ("classification", {"lora_rank": 17}, "rank of 17"),
        ("classification", {"label_names": ["good", "bad"]}, "not one of the model's labels"),
        ("token_classification", {"doc_stride": 4, "max_seq_length": 6}, "doc_stride is 4"),
        (
            "token_classification",
            {"data": {"texts": [["a"]], "labels": [["O", "B"]]}},
            "a tag for each word",
        ),
        (
            "token_classification",
            {"data": {"texts": [["a", "a"]], "labels": [[0, 1]]}},
            " in label_names",
        ),
        ("multi_label", {"data": {"texts": ["a"], "labels": [[0, 1, 0]]}}, "not a 0 or 1 for each"),
        ("regression", {"data": {"texts": ["a"], "labels": ["1,234"]}}, "not clearly a number"),
        (
            "question_answering",
            {"data": {"texts": [("a", "b")], "labels": ["c"]}},
            "not in the context",
        ),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(task, options, message):
    with pytest.raises(ValueError, match=message):
        train(task, **options)
    assert not Path("out").exists()
