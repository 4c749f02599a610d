"""Each task's files, `embed` and the report, through the program."""

import json
import re
import shlex
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import programs
from support.fixtures import PROGRAM, TEXTS, TINY
from support.folders import read_json, update_json, write_json
from support.task_data import examples

import tapegrad as tg


def run(arguments, **options):
    return programs.run(PROGRAM, *shlex.split(arguments), **options)


def train(flags, **options):
    usual = "--output_dir out --overwrite_output_dir --ignore_mismatched_sizes --max_steps 3"
    return run(f"train --model_name_or_path {TINY} {usual} {flags}", **options)


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def tagged_files(rows):
    sentences = [list(zip(*row, strict=True)) for row in rows]
    return {
        "a.conll": "Word\tTag\n# newdoc\n"
        + "\t\n".join("".join(f"{w}\t{t}\n" for w, t in words) for words in sentences),
        "b.txt": "\ufeff-DOCSTART- -X- O\r\n\r\n"
        + "".join(
            "# id = 1\r\n" + "".join(f"{w}  NN {t} \r\n" for w, t in x) + "\r\n\r\n"
            for x in sentences
        ),
        "c.jsonl": lines({"part": 7, "tokens": words, "ner_tags": tags} for words, tags in rows),
    }


def question_files(rows):
    flat = [
        {"question": q, "context": c, "answers": [{"text": a, "answer_start": c.index(a)}]}
        for (q, c), (a,) in rows
    ]
    nested = {"data": [{"paragraphs": [{"context": x["context"], "qas": [x]} for x in flat]}]}
    columns = [x | {"answers": {key: [y] for key, y in x["answers"][0].items()}} for x in flat]
    return {
        "a.json": json.dumps(nested),
        "b.json": "\n" + json.dumps(nested, indent=1),
        "c.json": re.sub(r"\d+", r"\g<0>.0", json.dumps(flat, indent=1)),
        "d.jsonl": lines(columns) + "\n",
    }


FILES = {
    "multi_label": lambda rows: {
        "a.csv": "text,labels\n" + "".join(f'{x},"{", ".join(y)}"\n' for x, y in rows),
        "b.csv": "text,labels\n" + "".join(f'{x},"{y}"\n' for x, y in rows),
        "c.tsv": "text\tlabels\n" + "".join(f"{x}\t{'|'.join(y)}\n" for x, y in rows),
        "numpy.csv": "text,labels\n" + "".join(f"{x},{np.array(y)}\n" for x, y in rows),
        "d.jsonl": lines({"text": x, "labels": y} for x, y in rows),
    },
    "regression": lambda rows: {
        "a.csv": "text;score\n" + "".join(f"{x};{y}\n".replace(".", ",") for x, y in rows),
        "b.jsonl": lines({"text": x, "label": y} for x, y in rows),
    },
    "token_classification": tagged_files,
    "question_answering": question_files,
    "masked_lm": lambda rows: {
        "a.txt": "\n\n".join(x for x, _ in rows),
        "b.csv": "id,text\n" + "".join(f"1,{x}\n" for x, _ in rows),
    },
}


@pytest.mark.parametrize("task", FILES)
def test_each_form_of_a_tasks_data_gives_what_python_gives(task):
    data = examples(task, count=9)
    tg.finetune(
        TINY, **data, task=task, output_dir="lists", max_steps=3, ignore_mismatched_sizes=True
    )
    pipeline = tg.Pipeline("lists")
    rows = list(zip(data["texts"], data["labels"] or [None] * 9, strict=True))
    for name, content in FILES[task](rows).items():
        Path(name).write_text(content, newline="")
        train(f"--task {task} --train_file {name}")
        assert (
            Path("out/model.safetensors").read_bytes()
            == Path("lists/model.safetensors").read_bytes()
        ), name
        figures = run(f"evaluate --model_name_or_path out --validation_file {name}").stdout
        assert json.loads(figures) == pipeline.evaluate(**data)
        if task != "masked_lm":
            printed = run(f"predict --model_name_or_path out --test_file {name}").stdout
            assert [*map(json.loads, printed.splitlines())] == pipeline(data["texts"])


@pytest.mark.parametrize(
    ("task", "name", "content", "message"),
    [
        (
            "token_classification",
            "a.conll",
            "a\tO\nfilm\n",
            "a.conll:2: expected a word and its tag",
        ),
        (
            "token_classification",
            "a.conll",
            "a O\n\nvery good B\n",
            "a.conll:3: the number of fields",
        ),
        (
            "token_classification",
            "a.jsonl",
            '{"tokens": ["a"], "tags": ["O", "B"]}',
            "a.jsonl:1: there are 1 words",
        ),
        ("token_classification", "a.tsv", "1\tthe\tO\n2\tfilm\tB\n", "numbers the words"),
        ("multi_label", "a.csv", "text,labels\na,[0 1 1]\n", "not a 0 or 1 for each"),
        (
            "regression",
            "a.csv",
            "text,score\na,1\nb,2.5\nTotal,3.5\n",
            "a.csv:4: this row looks like",
        ),
        ("regression", "a.csv", "text,score\na,1\nb,high\n", 'a.csv:3: the score "high"'),
        (
            "question_answering",
            "a.json",
            '{"data": [{"paragraphs": [{}]}]}',
            'question 1: expected "qas"',
        ),
        (
            "question_answering",
            "a.jsonl",
            '{"question": "a", "context": "é b", "answers": [{"text": "c", "answer_start": 2}]}\n',
            'a.jsonl:1: the answer "c" is not in the context',
        ),
    ],
)
def test_a_fault_is_reported_with_its_place(task, name, content, message):
    Path(name).write_text(content)
    assert message in train(f"--task {task} --train_file {name}", status=1).stderr


def test_a_label_in_a_list_may_hold_a_comma():
    Path("a.tsv").write_text('text\tlabels\ngood\t["Food, Drink", "Art"]\nbad\t[]\n')
    assert 'Labels: "Art", "Food, Drink"' in train("--task multi_label --train_file a.tsv").stderr


def test_predict_reads_the_text_column_and_the_keys_that_a_model_was_trained_on():
    tg.finetune(
        TINY, **examples("token_classification"), task="token_classification", output_dir="tagger"
    )
    Path("a.csv").write_text("text,words\nthe film is very good,5\n")
    printed = run("predict --model_name_or_path tagger --test_file a.csv").stdout
    assert [json.loads(printed)] == tg.Pipeline("tagger")("the film is very good")

    Path("a.jsonl").write_text(lines([{"q": "film", "c": "is good", "answers": ["good"]}]))
    train("--task question_answering --train_file a.jsonl --text_column_names q,c")
    assert "answer" in run("predict --model_name_or_path out --test_file a.jsonl").stdout


@pytest.mark.parametrize("command", ["predict", "embed --output_file vectors.npy"])
def test_the_number_of_cut_texts_is_reported(command):
    Path("a.csv").write_text(f"text\ngood\n{'bad ' * 40}\n")
    assert (
        "2 rows, 1 of them cut"
        in run(f"{command} --model_name_or_path {TINY} --test_file a.csv").stderr
    )


def test_numbered_labels_can_be_given_names():
    Path("a.csv").write_text("text,label\ngood,1\nbad,0\n")
    train("--train_file a.csv --label_names no,yes,maybe")
    assert [*json.loads(Path("out/config.json").read_text())["id2label"].values()] == [
        "no",
        "yes",
        "maybe",
    ]


def sentence_folder(pooling, *more_modules):
    shutil.copytree(TINY, "model")
    modules = [("Transformer", ""), ("Pooling", "1_Pooling"), *((x, "2") for x in more_modules)]
    Path("model/modules.json").write_text(
        json.dumps(
            [{"type": f"sentence_transformers.models.{x}", "path": path} for x, path in modules]
        )
    )
    Path("model/sentence_bert_config.json").write_text('{"max_seq_length": 5}')
    Path("model/1_Pooling").mkdir()
    Path("model/1_Pooling/config.json").write_text(
        json.dumps({f"pooling_mode_{x}": True for x in pooling})
    )


def test_embed_follows_a_sentence_transformers_folder():
    sentence_folder(["mean_tokens", "cls_token", "max_tokens"], "Normalize")
    run("embed --model_name_or_path model --test_file reviews.csv --output_file vectors.npy")
    states = tg.models.AutoModel.from_pretrained(TINY)(**tg.Tokenizer(TINY)(TEXTS, max_length=5))[
        0
    ].numpy()
    expected = np.hstack([states[:, 0], states.max(1), states.mean(1)])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(np.load("vectors.npy"), expected, atol=1e-6)
    np.testing.assert_array_equal(np.load("vectors.npy")[-1:], tg.Embedder("model")(TEXTS[-1]))


def test_embed_gives_each_line_its_row_and_never_writes_over_its_input():
    Path("a.txt").write_text("good\n\n" * 300)
    embed = f"embed --model_name_or_path {TINY} --test_file a.txt --output_file"
    run(f"{embed} vectors.npy")
    np.testing.assert_array_equal(np.load("vectors.npy"), tg.Embedder(TINY)(["good", ""] * 300))
    assert "overwritten" in run(f"{embed} a.txt", status=1).stderr


def test_embed_leaves_out_the_prompt_and_applies_the_modules_after_pooling():
    sentence_folder(["mean_tokens"])
    update_json("model/1_Pooling/config.json", include_prompt=False)
    prompt = {"prompts": {"query": "the "}, "default_prompt_name": "query"}
    write_json("model/config_sentence_transformers.json", prompt)
    weight, gain = (np.random.default_rng(0).normal(size=size) for size in [(3, 16), 3])
    modules = read_json("model/modules.json")
    for kind, config, tensors in [
        ("Dense", {"out_features": 3, "bias": False}, {"linear.weight": weight}),
        ("LayerNorm", {"dimension": 3}, {"norm.weight": gain, "norm.bias": 2 * gain}),
    ]:
        modules.append({"type": f"sentence_transformers.models.{kind}", "path": kind})
        write_json(f"model/{kind}/config.json", config)
        safetensors.numpy.save_file(tensors, f"model/{kind}/model.safetensors")
    write_json("model/modules.json", modules)

    states = tg.models.AutoModel.from_pretrained(TINY)(**tg.Tokenizer(TINY)("the good film"))[0]
    dense = np.tanh(weight @ states.numpy()[0, 2:].mean(0))
    expected = (dense - dense.mean()) / np.sqrt(dense.var() + 1e-5) * gain + 2 * gain
    np.testing.assert_allclose(tg.Embedder("model")(["good film"])[0], expected, atol=1e-4)
    update_json("model/Dense/config.json", activation_function="torch.nn.modules.activation.SiLU")
    with pytest.raises(ValueError, match='SiLU" is not supported'):
        tg.Embedder("model")


def test_embed_refuses_a_module_that_it_would_have_to_skip():
    sentence_folder(["mean_tokens"], "LSTM")
    with pytest.raises(ValueError, match=r'LSTM" is not supported'):
        tg.Embedder("model")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_users_text_stays_text():
    text, label = '<img src=x onerror="alert(1)"> &amp;', "</title><script>'|`"
    name = "it's <b>.jsonl"
    Path(name).write_text(lines({"text": text, "label": x} for x in [label, "plain"]))
    file = shlex.quote(name)
    train(f"--report_file full.html --train_file {file} --validation_file {file}")

    page = Page("full.html")
    assert {"svg", "polyline", "rect", "table"} <= page.tags
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert {text, label, "tokens/s"} <= set(page.texts)
    (command,) = (x for x in page.texts if x.startswith("bert_finetune"))
    assert shlex.split(command)[-4:] == ["--train_file", name, "--validation_file", name]

    card = Path("out/README.md").read_text()
    assert "| accuracy | 0.5 |" in card
    assert "<script>" not in card
    assert "alert" not in card
    assert str(TINY) not in card


def test_somebodys_own_readme_is_never_replaced():
    Path("out").mkdir()
    Path("out/README.md").write_text("mine")
    assert "README.md was not written by tapegrad" in train("--train_file reviews.csv").stderr
    assert Path("out/README.md").read_text() == "mine"
