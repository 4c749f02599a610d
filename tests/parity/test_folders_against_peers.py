"""Folders mean the same to tapegrad, sentence-transformers and Transformers, also once saved."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules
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


@pytest.mark.parametrize("safe", [True, False])
def test_modules_after_pooling_give_the_same_vectors_also_after_training(safe):
    theirs = SentenceTransformer(small_sentence_model())
    for module in [
        modules.Dense(16, 12),
        modules.LayerNorm(12),
        modules.Dense(12, 12, bias=False, activation_function=torch.nn.GELU(), use_residual=True),
        modules.Normalize(),
        modules.Dense(12, 5, activation_function=None, use_residual=True),
    ]:
        for parameter in module.parameters():
            torch.nn.init.normal_(parameter, std=0.5)
        theirs.append(module)
    theirs.save("theirs", create_model_card=False, safe_serialization=safe)
    assert_same_vectors("theirs", theirs.encode(MIXED))
    options = {"task": "masked_lm", "learning_rate": 0, "max_steps": 1}
    tg.finetune("theirs", texts=TEXTS, output_dir="trained", **options)
    assert_same_vectors("trained", theirs.encode(MIXED))


def test_a_short_name_is_one_of_sentence_transformers():
    assert_same_vectors("all-MiniLM-L6-v2", tg.Embedder(MINILM)(MIXED))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("is_zip", [True, False])
def test_pickled_weights_of_a_hub_model(dtype, is_zip):
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(RERANKER).to(dtype)
    theirs.config.save_pretrained("model")
    torch.save(
        theirs.state_dict(), "model/pytorch_model.bin", _use_new_zipfile_serialization=is_zip
    )
    ours = tg.models.AutoModelForSequenceClassification.from_pretrained("model").state_dict()
    for name, expected in theirs.state_dict().items():
        np.testing.assert_array_equal(ours[name].numpy(), expected.float().numpy())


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
