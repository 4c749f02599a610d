"""Folders mean the same to tapegrad, sentence-transformers and Transformers, also once saved."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from support.fixtures import TEXTS, TINY
from support.folders import read_json, sentence_model, update_json, write_json

import tapegrad as tg

pytestmark = pytest.mark.filterwarnings("ignore:.*were cut")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MIXED = [*TEXTS, " ".join(TEXTS)]
PAIRS = [("the film", "the film is good"), ("the cast", "a poor plot")]


@pytest.fixture(autouse=True)
def online(workplace, tmp_path, monkeypatch):
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)


def assert_same_vectors(folder, expected):
    np.testing.assert_allclose(tg.Embedder(folder)(MIXED), expected, atol=1e-5)
    np.testing.assert_allclose(SentenceTransformer(folder).encode(MIXED), expected, atol=1e-5)


def small_sentence_model():
    update_json(sentence_model() / "1_Pooling/config.json", word_embedding_dimension=16)
    return "model"


def test_a_sentence_model_gives_the_same_vectors_after_saving_and_training():
    theirs = SentenceTransformer(MINILM, truncate_dim=100)
    theirs.save("theirs")
    assert_same_vectors("theirs", theirs.encode(MIXED))

    for source, folder in [(MINILM, "a"), ("theirs", "b")]:
        expected = SentenceTransformer(source).encode(MIXED)
        tg.models.AutoModel.from_pretrained(source).save_pretrained(folder)
        tg.Tokenizer(source).save_pretrained(folder)
        assert_same_vectors(folder, expected)
        options = {"task": "masked_lm", "learning_rate": 0, "max_steps": 1}
        tg.finetune(source, texts=TEXTS, output_dir=f"trained_{folder}", **options)
        assert_same_vectors(f"trained_{folder}", expected)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sentence_roberta_config.json", {"max_seq_length": 7}),
        (
            "sentence_bert_config.json",
            {"max_seq_length": 9, "tokenizer_args": {"model_max_length": 7}},
        ),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"max_length": 7}}}),
    ],
)
def test_each_length_limit_is_read_alike(name, settings):
    expected = tg.Embedder(small_sentence_model(), max_seq_length=7)(MIXED)
    Path("model/sentence_bert_config.json").unlink()
    write_json(f"model/{name}", settings)
    assert_same_vectors("model", expected)


def test_the_conversion_command_keeps_the_modules(monkeypatch):
    expected = tg.Embedder(small_sentence_model())(MIXED)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(TINY)
    torch.save(model.state_dict(), "model/pytorch_model.bin")
    Path("model/model.safetensors").unlink()
    with pytest.raises(ValueError, match="a Python pickle") as refusal:
        tg.Embedder("model")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    subprocess.run("".join(str(refusal.value).partition("python -c")[1:]), shell=True, check=True)
    assert_same_vectors("converted", expected)


def test_a_reranker_scores_as_crossencoder_does():
    transformers.AutoModelForSequenceClassification.from_pretrained(
        TINY, num_labels=1, ignore_mismatched_sizes=True, problem_type=None
    ).save_pretrained("plain")
    tg.Tokenizer(TINY).save_pretrained("plain")
    CrossEncoder("plain").save("saved")
    tg.finetune("saved", texts=PAIRS, labels=[3, 1], task="regression", output_dir="tuned")
    for name in (RERANKER, "plain", "saved", "tuned"):
        ours = [one["score"] for one in tg.Pipeline(name)(PAIRS)]
        np.testing.assert_allclose(ours, CrossEncoder(name).predict(PAIRS), atol=1e-4)


def test_a_cased_tokenizer_stays_cased_in_transformers():
    transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-cased").save_pretrained("a")
    config = read_json("a/tokenizer_config.json")
    del config["do_lower_case"]
    write_json("a/tokenizer_config.json", config)
    tg.Tokenizer("a").save_pretrained("saved")
    theirs = transformers.AutoTokenizer.from_pretrained("saved")("Paris Été")["input_ids"]
    assert tg.Tokenizer("a")("Paris Été")["input_ids"][0].tolist() == theirs


@pytest.mark.parametrize("truncation", ["only_first", "only_second", "do_not_truncate"])
def test_truncation(truncation):
    texts, options = ("the film is very good", "a very poor plot"), {"truncation": truncation}
    theirs = transformers.AutoTokenizer.from_pretrained(TINY)(*texts, max_length=10, **options)
    assert tg.Tokenizer(TINY)(*texts, 10, **options)["input_ids"][0].tolist() == theirs["input_ids"]
