"""Each family of models against stored results of Transformers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import family_cases
from support.fixtures import TRANSFORMERS_VALUES, VARIANTS

import tapegrad as tg

STORED = np.load(TRANSFORMERS_VALUES)


@pytest.mark.parametrize("head", family_cases.HEADS)
@pytest.mark.parametrize("family", VARIANTS)
def test_a_heads_loss_logits_and_gradients(family, head):
    family_cases.save_model(family, head)
    found = family_cases.summary(family_cases.ours(family, head))
    np.testing.assert_allclose(found, STORED[f"{family}/{head}"], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("head", family_cases.DROPOUT_HEADS)
@pytest.mark.parametrize("family", VARIANTS)
def test_dropout_is_where_transformers_has_it(family, head):
    found = family_cases.summary({"logits": family_cases.ours_in_training(family, head)})
    np.testing.assert_allclose(found, STORED[f"{family}/{head}/dropout"], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("family", VARIANTS)
def test_token_ids_and_offsets(family):
    assert family_cases.our_tokens(family).tolist() == STORED[f"{family}/tokens"].tolist()


@pytest.mark.parametrize("family", VARIANTS)
def test_the_engines_classifier_is_the_one_that_python_composes(family):
    family_cases.save_model(family, "classification")
    tokenizer = tg.Tokenizer(VARIANTS[family])
    tokenizer.save_pretrained("model")
    model = tg.models.AutoModelForSequenceClassification.from_pretrained("model")
    best = model(**tokenizer("a good film")).logits.softmax(-1).max().item()
    assert tg.Pipeline("model")("a good film")[0]["score"] == pytest.approx(best, abs=1e-6)


def test_robertas_older_files_give_the_same_tokens():
    folder = Path(shutil.copytree(VARIANTS["roberta"], "old"))
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.json").write_text(json.dumps(model["vocab"]))
    merges = ["#version: 0.2", *map(" ".join, model["merges"])]
    (folder / "merges.txt").write_text("\r\n".join(merges))
    texts = family_cases.AWKWARD_TEXTS
    old, new = (
        tg.Tokenizer(x)(texts, texts, return_offsets_mapping=True)
        for x in [folder, VARIANTS["roberta"]]
    )
    np.testing.assert_equal(old, new)


def test_byte_level_tokens_spell_their_text():
    tokenizer = tg.Tokenizer(VARIANTS["roberta"])
    for text in family_cases.AWKWARD_TEXTS[:-1]:
        assert tokenizer.decode(tokenizer(text)["input_ids"][0, 1:-1]) == text


def test_robertas_positions_start_after_the_padding_id_in_each_text():
    model = tg.models.AutoModel.from_pretrained(VARIANTS["roberta"])
    alone = model([[0, 9, 2]]).last_hidden_state[0].tolist()
    batch = model([[0, 7, 8, 2], [1, 0, 9, 2]], [[1, 1, 1, 1], [0, 1, 1, 1]])
    assert batch.last_hidden_state[1, 1:].tolist() == alone
    assert model([[9] * 32]).last_hidden_state.shape == (1, 32, 16)
    with pytest.raises(ValueError, match="at most 32"):
        model([[9] * 33])
