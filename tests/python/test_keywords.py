"""Each keyword is followed or refused."""

import numpy as np
import pytest
from support.fixtures import FAMILIES, LABELS, PROGRAM, TEXTS, TINY, TINY_WHISPER, TRANSCRIBE
from support.programs import run

import tapegrad as tg

FIRST, SECOND = "the film is very good", "the plot is very bad"


def tokens(*texts, **options):
    tokenizer = tg.Tokenizer(TINY)
    return " ".join(tokenizer.convert_ids_to_tokens(tokenizer(*texts, **options)["input_ids"][0]))


@pytest.mark.parametrize(
    ("truncation", "first", "second"),
    [
        ("longest_first", "the film is", "the plot is very"),
        ("only_first", "the film", SECOND),
        ("only_second", FIRST, "the plot"),
        ("do_not_truncate", FIRST, SECOND),
        (False, FIRST, SECOND),
    ],
)
def test_truncation(truncation, first, second):
    expected = f"[CLS] {first} [SEP] {second} [SEP]"
    assert tokens(FIRST, SECOND, 10, truncation=truncation) == expected


def test_truncation_falls_back_on_the_models_positions():
    assert len(tokens("good " * 99, truncation=True).split()) == 32


@pytest.mark.parametrize(
    "options",
    [
        {"truncation": "only_second", "max_length": 6},
        {"truncation": "left"},
        {"return_tensors": "tf"},
    ],
)
def test_what_the_tokenizer_cannot_do_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tokens(FIRST, SECOND, **options)


def test_return_tensors():
    assert isinstance(tg.Tokenizer(TINY)(FIRST, return_tensors="pt")["input_ids"], tg.Tensor)
    assert isinstance(tg.Tokenizer(TINY)(FIRST, return_tensors="np")["input_ids"], np.ndarray)


@pytest.mark.parametrize("family", FAMILIES)
def test_cutting_a_long_text_gives_the_start_of_its_tokens(family):
    tokenizer = tg.Tokenizer(FAMILIES[family])
    for text in (" ".join(TEXTS) * 900, "film" * 50_000 + " good" * 40, " " * 99_000 + "bad " * 40):
        whole = tokenizer(text)["input_ids"][0]
        assert np.array_equal(tokenizer(text, max_length=32)["input_ids"][0, :31], whole[:31])
    long, longer = "good " * 30_000, "bad " * 90_000
    for pair in ((long, longer), (longer, long)):
        short = (text[: len(text) // 100] for text in pair)
        cut, expected = (tokenizer(*texts, max_length=21)["input_ids"] for texts in (pair, short))
        assert np.array_equal(cut, expected)


@pytest.mark.parametrize(
    "load",
    [
        tg.Pipeline,
        tg.Embedder,
        tg.Transcriber,
        tg.Tokenizer.from_pretrained,
        tg.models.AutoModel.from_pretrained,
        tg.models.AutoModelForMaskedLM.from_pretrained,
        tg.models.AutoModelForSpeechSeq2Seq.from_pretrained,
        lambda name, revision: tg.finetune(
            name, texts=TEXTS, labels=LABELS, output_dir="out", model_revision=revision
        ),
    ],
)
def test_a_revision_reaches_the_hub_client(load):
    with pytest.raises(ValueError, match='no revision "v2"'):
        load(TINY, revision="v2")


def test_the_programs_load_the_revision_that_is_named(tmp_path):
    model = tmp_path / "hub/models--owner--model"
    (model / "refs").mkdir(parents=True)
    (model / "refs/v2").write_text("a" * 40)
    (model / "snapshots").mkdir()
    (model / "snapshots" / ("a" * 40)).symlink_to(TINY)
    predict = [PROGRAM, "predict", "--model_name_or_path=owner/model", "--test_file=reviews.csv"]
    run(*predict, status=1)
    run(*predict, "--model_revision=v2")
    flags = [f"--model_name_or_path={TINY_WHISPER}", "--model_revision=v2", "a.wav"]
    assert "no revision" in run(TRANSCRIBE, *flags, status=1).stderr
