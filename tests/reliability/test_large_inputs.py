"""Memory follows what is kept of an input, not its size."""

from pathlib import Path

import pytest
from support.fixtures import FAMILIES, PROGRAM, TINY
from support.programs import peak_memory, run
from support.task_data import write_examples

import tapegrad as tg

MEGABYTE = 10**6
HEADS = {
    "classification": (tg.models.AutoModelForSequenceClassification, {}),
    "multi_label": (
        tg.models.AutoModelForSequenceClassification,
        {"problem_type": "multi_label_classification"},
    ),
    "token_classification": (tg.models.AutoModelForTokenClassification, {}),
}


@pytest.mark.parametrize("task", HEADS)
def test_validating_30000_rows_of_10000_labels_takes_little_more_than_predicting(task):
    names = [f"B-{i}" for i in range(10_000)]
    kind, options = HEADS[task]
    model = kind.from_pretrained(
        TINY, id2label=dict(enumerate(names)), ignore_mismatched_sizes=True, **options
    )
    model.state_dict()["classifier.bias"].copy_(-5)  # So that few labels are printed.
    model.save_pretrained("model")
    tg.Tokenizer(TINY).save_pretrained("model")
    labels = [name if task == "classification" else [name] for name in names] * 3
    texts = [["good"] if task == "token_classification" else "good"] * len(labels)
    write_examples("large.jsonl", task, texts, labels)
    write_examples("small.jsonl", task, texts[:8], labels[:8])

    predict = [PROGRAM, "predict", "--model_name_or_path=model", "--test_file=large.jsonl"]
    train = [PROGRAM, "train", "--model_name_or_path=model", f"--task={task}", "--output_dir=out"]
    train += ["--train_file=small.jsonl", "--validation_file=large.jsonl", "--max_steps=1"]
    predicting, validating = peak_memory(*predict), peak_memory(*train)
    print(f"{task}: {predicting / MEGABYTE:.0f} MB and {validating / MEGABYTE:.0f} MB")
    assert validating - predicting < 500 * MEGABYTE


def test_one_enormous_word_costs_little_to_cut():
    Path("word.txt").write_text("film" * 15 * MEGABYTE + "\n")
    embed = [PROGRAM, "embed", "--test_file=word.txt", "--output_file=v.npy"]
    assert peak_memory(*embed, "--model_name_or_path", FAMILIES["roberta"]) < 600 * MEGABYTE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param('{"seed": ' + "[" * 100_000 + "]" * 100_000 + "}", "nested", id="deep"),
        pytest.param('{"optim": "' + "a" * 2 * MEGABYTE + '"}', "over the limit", id="large"),
        pytest.param('{"seed": 1, "seed": 2}', "appears twice", id="twice"),
    ],
)
def test_a_config_file_has_limits(content, cause):
    Path("config.json").write_text(content)
    assert cause in run(PROGRAM, "train", "--config=config.json", status=2).stderr


def test_a_question_and_a_sentence_have_the_limit_of_a_row():
    word = "a" * MEGABYTE
    write_examples("large.jsonl", "question_answering", [("what", word * 70)], [[]])
    Path("large.conll").write_text(f"{word} O\n" * 70)
    files = {"question_answering": "large.jsonl", "token_classification": "large.conll"}
    for task, file in files.items():
        with pytest.raises(ValueError, match="over the limit of 64 MiB"):
            tg.finetune(TINY, file, output_dir="out", task=task)
