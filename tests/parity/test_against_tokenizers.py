"""Token ids, compared live with those of `tokenizers` and Transformers."""

import itertools
import json
import random
import shutil
import unicodedata
from pathlib import Path

import pytest
import tokenizers
import transformers
from huggingface_hub import hf_hub_download, snapshot_download

import tapegrad as tg

MODELS = [f"google-bert/bert-base-{kind}" for kind in ["uncased", "cased", "multilingual-cased"]]
SCALARS = [chr(c) for c in range(0x110000) if not 0xD800 <= c <= 0xDFFF]
SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
FLAGS = [False, True]
# What one step or another of the tokenizer treats specially, with ordinary words in between.
FRAGMENTS = [
    *"a B play playing unaffable Müller Kyōto İstanbul ΟΔΟΣ 中文 한국어 ## ##ing , $ — 🙂".split(),
    *[" ", " ", "  ", "\t", "\n", "\f", "\0", "\x85", "\xa0", "\u200b", "\u3000", "\ufffd"],
    *["\u0301", "\u0323", "\u0345", "\u034f", "\U0001d165", "\U0001d16d", "[sep]", "[SEP", "]"],
    *SPECIALS,
]


@pytest.fixture(scope="module", params=MODELS)
def bert(request):
    """Our tokenizer and Transformers'. A wider scope runs before the hub is switched off."""
    name = request.param
    return tg.Tokenizer(name), transformers.AutoTokenizer.from_pretrained(name)


@pytest.fixture(scope="module")
def vocabulary_file():
    return hf_hub_download(MODELS[-1], "vocab.txt")


def mixtures(fragments, count=3000):
    choose = random.Random(0)
    return ["".join(choose.choices(fragments, k=choose.randrange(12))) for _ in range(count)]


def assert_same_ids(ours, theirs, texts, pairs=None, max_length=None):
    for start in range(0, len(texts), 10_000):
        rows = slice(start, start + 10_000)
        batch = [column[rows] for column in (texts, pairs) if column is not None]
        found = ours(*batch, max_length=max_length)
        expected = theirs(
            *batch,
            padding=True,
            truncation=max_length is not None,
            max_length=max_length,
            return_token_type_ids=True,
        )
        for key, values in found.items():
            for *text, x, y in zip(*batch, values.tolist(), expected[key], strict=True):
                assert x == y, f"{key} of {text!a} at {max_length=}"


def spelling_tokenizer(characters, **options):
    """Its pieces are single characters, so that [UNK] hides no difference in normalising."""
    pieces = sorted({*characters, *unicodedata.normalize("NFD", "".join(characters)).lower()})
    tokens = [*SPECIALS, *pieces, *(f"##{piece}" for piece in pieces)]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    return tokenizers.BertWordPieceTokenizer(vocabulary, **options)


def load_both(tokenizer):
    """Transformers' generic class takes tokenizer.json as `tokenizers` does."""
    tokenizer.save("tokenizer.json")
    theirs = transformers.PreTrainedTokenizerFast(
        tokenizer_file="tokenizer.json", pad_token="[PAD]"
    )
    return tg.Tokenizer("."), theirs


def load_folder(**files):
    for name, content in {"config": {"model_type": "bert"}, **files}.items():
        Path(f"{name}.json").write_text(json.dumps(content))
    return tg.Tokenizer("."), transformers.AutoTokenizer.from_pretrained(".")


def test_every_scalar_alone_and_inside_a_word(bert):
    assert_same_ids(*bert, SCALARS, [f"a{c}a" for c in SCALARS])


@pytest.mark.parametrize("part", range(4))
def test_every_scalar_with_a_vocabulary_that_has_them_all(part):
    scalars = SCALARS[part::4]  # All at once would pass the limit on a vocabulary's size.
    # The marks around it show whether, and how far, normalising moves the character.
    words = [f"a{c}a a\U0001d16d{c}\U0001d165" for c in scalars]
    texts = [" ".join(words[i : i + 64]) for i in range(0, len(words), 64)]
    assert_same_ids(*load_both(spelling_tokenizer([*scalars, *"a\U0001d16d\U0001d165"])), texts)


def test_words_at_the_length_limit(bert):
    letters = ["a", "é", "e\u0301", "я", "İ", "한", "a\u200b"]
    lengths = [33, 34, 50, 51, 99, 100, 101]
    assert_same_ids(*bert, [f"a {letter * n} a" for letter in letters for n in lengths])


def test_literal_special_tokens_among_awkward_text(bert):
    texts = mixtures(FRAGMENTS)
    assert_same_ids(*bert, texts)
    assert_same_ids(*bert, texts, texts[::-1])


@pytest.mark.parametrize("word", ["a ", "unaffable ", "[SEP]", "a[MASK]"])
def test_every_small_pair_under_truncation(bert, word):
    lengths = list(itertools.product(range(15), repeat=2))
    texts, pairs = [word * m for m, _ in lengths], ["b " * n for _, n in lengths]
    for max_length in range(4, 34):
        assert_same_ids(*bert, texts, pairs, max_length)
        assert_same_ids(*bert, pairs, texts, max_length)
        assert_same_ids(*bert, texts, None, max_length - 1)


@pytest.mark.parametrize(
    "options", [*itertools.product(FLAGS, FLAGS, [None, *FLAGS], FLAGS), None], ids=str
)
def test_every_normaliser_option(options):
    characters = [*SCALARS[:0x3500], *SCALARS[0x3500::101]]
    tokenizer = spelling_tokenizer([*characters, *"".join(FRAGMENTS)])
    tokenizer.normalizer = options and tokenizers.normalizers.BertNormalizer(*options)
    assert_same_ids(*load_both(tokenizer), [*(f"a{c}a" for c in characters), *mixtures(FRAGMENTS)])


@pytest.mark.parametrize("lowercase", FLAGS)
@pytest.mark.parametrize("options", [*itertools.product(FLAGS, repeat=5)], ids=str)
def test_added_tokens_with_their_options(options, lowercase):
    added = ["Gene", "Gene-X", "ne-Xy", "<e>", "New York", "Café", "中文", "\n", " x", "play"]
    fragments = [*FRAGMENTS, *added, *(token.lower() for token in added), "y", "Cafe\u0301"]
    tokenizer = spelling_tokenizer([*"".join(fragments)], lowercase=lowercase)
    names = ["lstrip", "rstrip", "normalized", "special", "single_word"]
    options = dict(zip(names, options, strict=True))
    tokenizer.add_tokens([tokenizers.AddedToken(token, **options) for token in added])
    assert_same_ids(*load_both(tokenizer), mixtures(fragments))


@pytest.mark.parametrize("options", [*itertools.product(FLAGS, [None, *FLAGS], FLAGS)], ids=str)
@pytest.mark.parametrize("source", ["vocab.txt", "tokenizer.json"])
def test_config_sets_the_normaliser(vocabulary_file, source, options):
    if source == "vocab.txt":
        shutil.copy(vocabulary_file, source)
    else:
        spelling_tokenizer([*"".join(FRAGMENTS)], strip_accents=True).save(source)
    names = ["do_lower_case", "strip_accents", "tokenize_chinese_chars"]
    config = dict(zip(names, options, strict=True))
    model = {"model_type": "bert", "vocab_size": 100}  # Or a small vocabulary counts as cut short.
    assert_same_ids(*load_folder(config=model, tokenizer_config=config), mixtures(FRAGMENTS))


def test_vocabulary_file_alone(vocabulary_file):
    shutil.copy(vocabulary_file, "vocab.txt")
    texts = mixtures(FRAGMENTS)
    assert_same_ids(*load_folder(), texts, texts[::-1], max_length=16)


def test_vocabulary_file_with_tokens_added_in_older_files(vocabulary_file):
    shutil.copy(vocabulary_file, "vocab.txt")
    size = len(tg.Tokenizer("."))
    specials = {"additional_special_tokens": ["<E>"]}
    both = load_folder(
        added_tokens={"newword": size, "<E>": size + 1},
        tokenizer_config={"pad_token": "[PAD]", **specials},
        special_tokens_map={"pad_token": "[unused1]", **specials},
    )
    assert_same_ids(*both, mixtures([*FRAGMENTS, "newword", "NewWord", "<E>", "<e>", "[unused1]"]))


def test_tokens_that_transformers_added_and_saved(vocabulary_file):
    shutil.copy(vocabulary_file, "vocab.txt")
    _, theirs = load_folder()
    theirs.add_tokens(["Gene-X", "playing"])
    theirs.add_special_tokens({"extra_special_tokens": ["<E>"], "bos_token": "<s>"})
    theirs.save_pretrained("saved")
    texts = mixtures([*FRAGMENTS, "Gene-X", "gene-x", "<E>", "<e>", "<s>"])
    assert_same_ids(tg.Tokenizer("saved"), theirs, texts)


def assert_same_whisper(folder):
    ours, theirs = tg.Tokenizer(str(folder)), transformers.AutoTokenizer.from_pretrained(folder)
    assert len(ours) == len(theirs)
    texts = mixtures([*FRAGMENTS, "'s", "<|de|>", "<|endoftext|>", "<|1.50|>", "<|en", "<s>"], 500)
    assert_same_ids(ours, theirs, texts)
    assert_same_ids(ours, theirs, texts, texts[::-1], max_length=16)


@pytest.fixture(scope="module", params=["tiny", "base", "tiny.en"])
def whisper_folder(request):
    return snapshot_download(f"openai/whisper-{request.param}", allow_patterns=["*.json", "*.txt"])


def test_whisper_from_the_hub_and_as_we_save_it(whisper_folder):
    assert_same_whisper(whisper_folder)
    tg.Tokenizer(whisper_folder).save_pretrained("saved")
    assert_same_whisper("saved")
    assert transformers.AutoTokenizer.from_pretrained("saved").normalize("colour") == "color"


def test_whisper_without_tokenizer_json(whisper_folder):
    shutil.copytree(whisper_folder, "older", ignore=shutil.ignore_patterns("tokenizer.json"))
    assert_same_whisper("older")


@pytest.mark.parametrize(
    "options",
    [
        {"language": "Hindi", "task": "transcribe"},
        {"language": "de", "predict_timestamps": True, "add_prefix_space": True},
    ],
    ids=str,
)
def test_whisper_as_transformers_saves_it(whisper_folder, options):
    transformers.AutoTokenizer.from_pretrained(whisper_folder, **options).save_pretrained("saved")
    assert_same_whisper("saved")


def test_the_tiny_whisper_of_the_other_tests():
    assert_same_whisper(Path(__file__).parents[1] / "fixtures/models/tiny_whisper")
