"""The tokenizer as tutorials use it."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import tutorial_cases
from support.fixtures import FAMILIES, TEXTS, TINY, TRANSFORMERS_VALUES
from support.folders import update_json

import tapegrad as tg

STORED = np.load(TRANSFORMERS_VALUES)


@pytest.mark.parametrize("family", FAMILIES)
def test_calls_give_what_transformers_gives(family):
    ours = tutorial_cases.tokenizer_results(tg.Tokenizer.from_pretrained, FAMILIES[family])
    for case, theirs in json.loads(STORED[f"{family}/tutorial"].item()).items():
        assert json.loads(ours[case]) == json.loads(theirs), case


@pytest.mark.parametrize("family", FAMILIES)
def test_added_tokens_survive_saving_and_pickling(family):
    tokenizer = tg.Tokenizer(FAMILIES[family])
    first = len(tokenizer)
    assert tokenizer.add_tokens(["goodfilm", "goodfilm"]) == 1
    assert tokenizer.add_tokens("goodfilm") == 0
    tokenizer.pad_token = "<blank>"
    tokenizer.add_special_tokens({"additional_special_tokens": ["<turn>"]})
    tokenizer.save_pretrained("saved")
    for twin in tokenizer, tg.Tokenizer("saved"), pickle.loads(pickle.dumps(tokenizer)):
        ids = twin(["goodfilm<turn>", ""], add_special_tokens=False).input_ids
        assert ids.tolist() == [[first, first + 2], [first + 1] * 2]
        assert twin.batch_decode(ids, skip_special_tokens=True) == ["goodfilm", ""]


def test_an_encoding_has_attributes_and_becomes_tensors():
    encoding = tg.Tokenizer(TINY)(TEXTS[:2])
    tokens = encoding.tokens(1)
    encoding.input_ids[:] = 0
    assert encoding.to("cpu") is encoding
    assert isinstance(encoding.attention_mask, tg.Tensor)
    assert encoding.tokens(1) == tokens
    assert not hasattr(encoding, "labels")
    assert pickle.loads(pickle.dumps(encoding)).keys() == encoding.keys()


def test_a_tokenizer_without_a_pad_token_pads_only_once_it_has_one():
    Path("bare").mkdir()
    Path("bare/vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\na\nb\n")
    tokenizer = tg.Tokenizer("bare")
    assert tokenizer.pad_token is tokenizer.pad_token_id is None
    assert tokenizer(["a", "b"]).input_ids.tolist() == [[1, 3, 2], [1, 4, 2]]
    assert tokenizer(["a", "a b"], padding=False).input_ids == [[1, 3, 2], [1, 3, 4, 2]]
    with pytest.raises(ValueError, match="no pad token"):
        tokenizer(["a", "a b"])
    tokenizer.pad_token = tokenizer.sep_token
    assert tokenizer(["a", "a b"]).input_ids[0].tolist() == [1, 3, 2, 2]


def test_gpt2s_tokenizer_adds_no_special_tokens():
    shutil.copytree(FAMILIES["roberta"], "gpt2")
    update_json("gpt2/tokenizer_config.json", tokenizer_class="GPT2Tokenizer")
    update_json("gpt2/tokenizer.json", post_processor={"type": "ByteLevel", "trim_offsets": False})
    framed = tg.Tokenizer(FAMILIES["roberta"]).encode(TEXTS[0])
    assert tg.Tokenizer("gpt2").encode(TEXTS[0]) == framed[1:-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": "a b", "is_split_into_words": True}, "a list of its words"),
        ({"texts": [["a"], "b"], "is_split_into_words": True}, "a list of its words"),
        ({"texts": [["a"]]}, "not a string"),
        ({"texts": "a", "text": "b"}, "given twice"),
        ({"texts": "a", "stride": 2}, "needs return_overflowing_tokens"),
        ({"texts": "a", "padding": "left"}, "padding is 'left'"),
        ({"texts": "a", "padding": False, "pad_to_multiple_of": 8}, "needs padding"),
        ({"texts": ["a", "a a"], "padding": False, "return_tensors": "pt"}, "need padding"),
        (
            {"texts": "a a a", "max_length": 4, "stride": 2, "return_overflowing_tokens": True},
            "below the 2",
        ),
        (
            {"texts": "a a", "pairs": "a", "max_length": 5, "return_overflowing_tokens": True},
            "only_second",
        ),
    ],
)
def test_a_call_that_cannot_be_followed_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tg.Tokenizer(TINY)(**arguments)


def test_split_words_need_a_prefix_space_from_a_byte_level_tokenizer():
    with pytest.raises(ValueError, match="add_prefix_space"):
        tg.Tokenizer(FAMILIES["roberta"])(["a", "film"], is_split_into_words=True)


def test_a_tokenizer_saved_without_its_model_names_its_class_and_its_special_tokens():
    """Or Transformers would take its generic class, which knows no roles."""
    tokenizer = tg.Tokenizer(FAMILIES["roberta"])
    tokenizer.add_tokens("<turn>", special_tokens=True)
    tokenizer.save_pretrained("saved")
    config = json.loads(Path("saved/tokenizer_config.json").read_text())
    assert config["tokenizer_class"] == "RobertaTokenizer"
    assert config["additional_special_tokens"] == ["<turn>"]
