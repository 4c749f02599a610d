"""A folder is saved with all that it came with, and its settings are followed or refused."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import FAMILIES, PROGRAM, ROOT, TEXTS, TINY, TINY_WHISPER
from support.folders import copy_of, read_json, sentence_model, update_json, write_json
from support.programs import run

import tapegrad as tg

LONG = " ".join(TEXTS)
PAIR = ("the film", "the film is good")
Classifier = tg.models.AutoModelForSequenceClassification


def save_again(kind, source="model", folder="saved"):
    kind.from_pretrained(source).save_pretrained(folder)
    tg.Tokenizer(source).save_pretrained(folder)


@pytest.mark.parametrize("kind", [tg.models.AutoModel, Classifier])
def test_saving_a_sentence_model_keeps_its_vectors(kind):
    (sentence_model() / "LICENSE").write_text("terms")
    save_again(kind)
    assert np.array_equal(tg.Embedder("saved")(TEXTS), tg.Embedder("model")(TEXTS))
    assert Path("saved/LICENSE").read_text() == "terms"


@pytest.mark.filterwarnings("ignore:.*were cut")
def test_training_a_sentence_model_keeps_its_modules():
    Path(sentence_model(), "sentence_bert_config.json").unlink()
    options = {"task": "masked_lm", "learning_rate": 0, "max_steps": 1, "max_seq_length": 8}
    tg.finetune("model", texts=TEXTS, output_dir="out", **options)
    assert np.array_equal(tg.Embedder("out")([LONG]), tg.Embedder("model")([LONG]))

    tg.finetune(TINY, texts=TEXTS, output_dir="out", overwrite_output_dir=True, **options)
    assert not Path("out/modules.json").exists()
    assert not Path("out/1_Pooling").exists()


def test_a_module_that_we_cannot_run_is_still_saved():
    folder = sentence_model()
    dense = {"path": "3_Dense", "type": "sentence_transformers.models.Dense"}
    write_json(folder / "modules.json", [*read_json(folder / "modules.json"), dense])
    write_json(folder / "3_Dense/config.json", {})
    (folder / "3_Dense/model.safetensors").write_bytes(b"\0weights")
    save_again(tg.models.AutoModel)
    assert Path("saved/3_Dense/model.safetensors").read_bytes() == b"\0weights"


def test_whisper_keeps_its_processor():
    update_json(copy_of(TINY_WHISPER) / "preprocessor_config.json", return_attention_mask=True)
    save_again(tg.models.AutoModelForSpeechSeq2Seq)
    assert read_json("saved/preprocessor_config.json")["return_attention_mask"]


def test_truncate_dim_cuts_the_vectors():
    whole = tg.Embedder(sentence_model())(TEXTS)
    write_json("model/config_sentence_transformers.json", {"truncate_dim": 5})
    assert np.array_equal(tg.Embedder("model")(TEXTS), whole[:, :5])


@pytest.mark.filterwarnings("ignore:.*were cut")
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sentence_roberta_config.json", {"max_seq_length": 7}),
        ("sentence_bert_config.json", {"tokenizer_args": {"model_max_length": 7}}),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"max_length": 7}}}),
    ],
)
def test_each_way_to_limit_a_sentence_models_length_is_followed(name, settings):
    expected = tg.Embedder(sentence_model(), max_seq_length=7)(LONG)
    Path("model/sentence_bert_config.json").unlink()
    write_json(f"model/{name}", settings)
    assert np.array_equal(tg.Embedder("model")(LONG), expected)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("sentence_bert_config.json", "tokenizer_args", {"do_lower_case": False}),
        ("sentence_bert_config.json", "processing_kwargs", {"text": {"add_special_tokens": False}}),
        ("sentence_bert_config.json", "config_args", {"num_hidden_layers": 1}),
        ("sentence_bert_config.json", "transformer_task", "fill-mask"),
        ("config_sentence_transformers.json", "model_type", "SparseEncoder"),
        ("2_Normalize/config.json", "module_input_name", "token_embeddings"),
        ("1_Pooling/config.json", "pooling_mode_median_tokens", True),
    ],
)
def test_a_sentence_setting_that_is_not_implemented_is_refused(name, key, value):
    update_json(sentence_model() / name, **{key: value})
    with pytest.raises(ValueError, match=f"{name}: {key}.* not supported"):
        tg.Embedder("model")


def reranker(**keys):
    """Saves a model with one output as Transformers would, and returns its logit for PAIR."""
    model = Classifier.from_pretrained(TINY, num_labels=1, ignore_mismatched_sizes=True)
    model.save_pretrained("model")
    tg.Tokenizer(TINY).save_pretrained("model")
    ours = ("problem_type", "sentence_transformers", "sbert_ce_default_activation_function")
    config = {k: v for k, v in read_json("model/config.json").items() if k not in ours}
    write_json("model/config.json", config | keys)
    return model(**tg.Tokenizer(TINY)(*PAIR)).logits.item()


@pytest.mark.parametrize(
    ("keys", "is_raw"),
    [
        ({}, False),
        ({"problem_type": "regression"}, True),
        ({"sbert_ce_default_activation_function": "torch.nn.modules.linear.Identity"}, True),
        ({"sentence_transformers": {"activation_fn": "torch.nn.Sigmoid"}}, False),
        ({"tapegrad": {"text_columns": ["a", "b"]}}, True),
    ],
)
def test_one_output_is_scored_as_its_folder_says_before_and_after_saving(keys, is_raw):
    logit = reranker(**keys)
    save_again(Classifier)
    for folder in ("model", "saved"):
        score = tg.Pipeline(folder)([PAIR])[0]["score"]
        assert score == pytest.approx(logit if is_raw else 1 / (1 + math.exp(-logit)), abs=1e-6)


def test_a_reranker_that_learns_scores_gives_them_raw_everywhere():
    logit = reranker()
    settings = {"model_type": "CrossEncoder", "activation_fn": "torch.nn.Sigmoid"}
    write_json("model/config_sentence_transformers.json", settings)
    options = {"task": "regression", "learning_rate": 0, "max_steps": 1}
    tg.finetune("model", texts=[PAIR], labels=[3], output_dir="out", **options)
    assert tg.Pipeline("out")([PAIR])[0]["score"] == pytest.approx(logit, abs=1e-6)
    assert read_json("out/config_sentence_transformers.json")["activation_fn"].endswith("Identity")


def test_an_unknown_activation_is_refused():
    reranker(sbert_ce_default_activation_function="torch.nn.Tanh")
    with pytest.raises(ValueError, match="Tanh"):
        tg.Pipeline("model")


def test_a_cased_tokenizer_is_saved_as_cased_and_without_paths():
    description = read_json(ROOT / "tests/fixtures/io/tokenizer/tokenizer.json")
    description["normalizer"]["lowercase"] = False
    write_json("model/tokenizer.json", description)
    write_json("model/tokenizer_config.json", {"name_or_path": "/home/ann", "vocab_file": "/a/b"})
    tg.Tokenizer("model").save_pretrained("saved")
    assert read_json("saved/tokenizer_config.json") == {"do_lower_case": False}


def test_saving_a_tokenizer_neither_takes_nor_removes_other_peoples_files():
    (copy_of() / "vocab.json").write_text("private")
    Path("saved").mkdir()
    Path("saved/merges.txt").write_text("mine")
    tg.Tokenizer("model").save_pretrained("saved")
    assert Path("saved/merges.txt").read_text() == "mine"
    assert not Path("saved/vocab.json").exists()

    Path("saved/added_tokens.json").write_text("[1]")
    with pytest.raises(ValueError, match=r"added_tokens\.json would be loaded"):
        tg.Tokenizer("model").save_pretrained("saved")


@pytest.mark.parametrize(("rows", "loads"), [(64, True), (860, False)])
def test_a_vocabulary_must_fill_most_of_the_embedding_table(rows, loads):
    config = tg.models.AutoModel.from_pretrained(TINY).config.replace(vocab_size=rows)
    Classifier(config).save_pretrained("model")
    shutil.copy(TINY / "vocab.txt", "model")
    command = [PROGRAM, "predict", "--model_name_or_path", "model", "--test_file", "reviews.csv"]
    assert ("cut short" in run(*command, status=0 if loads else 1).stderr) != loads


def test_merges_that_are_cut_short_are_refused():
    model = read_json(FAMILIES["roberta"] / "tokenizer.json")["model"]
    tokens = [*model["vocab"], *(f"word{i}" for i in range(1000))]
    Path("vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    Path("merges.txt").write_text("#version: 0.2\n")
    with pytest.raises(ValueError, match="is it cut short"):
        tg.Tokenizer(".")


def test_a_fine_tuned_folders_vocabulary_is_checked_by_every_loader():
    tg.finetune(TINY, "reviews.csv", output_dir="out", max_steps=1)
    Path("out/vocab.txt").write_text("\n".join((TINY / "vocab.txt").read_text().split()[:22]))
    for load in (tg.Pipeline, tg.Tokenizer):
        with pytest.raises(ValueError, match="cut short"):
            load("out")


@pytest.mark.parametrize("options", [{}, {"problem_type": "regression"}])
def test_a_reranker_that_learns_scores_in_a_loop_gives_them_raw(options):
    logit = reranker(sentence_transformers={"activation_fn": "torch.nn.Sigmoid"})
    model = Classifier.from_pretrained("model", **options)
    model(**tg.Tokenizer(TINY)(*PAIR), labels=[3.0])
    model.save_pretrained("model")
    assert tg.Pipeline("model")(PAIR)[0]["score"] == pytest.approx(logit, abs=1e-6)


@pytest.mark.filterwarnings("ignore:.*were cut")
def test_a_rerankers_length_limit_is_followed():
    reranker()
    expected = tg.Pipeline("model", max_seq_length=7)(PAIR)
    write_json("model/config_sentence_transformers.json", {"model_type": "CrossEncoder"})
    write_json("model/sentence_bert_config.json", {"max_seq_length": 7})
    assert tg.Pipeline("model")(PAIR) == expected
