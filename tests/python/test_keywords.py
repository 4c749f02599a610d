"""Each keyword is followed or refused."""

import shutil

import numpy as np
import pytest
from support.fixtures import FAMILIES, LABELS, PROGRAM, TEXTS, TINY, TINY_WHISPER, TRANSCRIBE
from support.folders import copy_of, read_json, update_json
from support.programs import files_in, run

import tapegrad as tg

FIRST, SECOND = "the film is very good", "the plot is very bad"
Classifier = tg.models.AutoModelForSequenceClassification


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


def finetune(model=TINY, **options):
    data = {"texts": TEXTS, "labels": LABELS, "output_dir": "out", "max_steps": 1}
    return tg.finetune(model, **(data | options))


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0.4},
        {"max_answer_length": 4},
        {"mlm_probability": 0.5},
        {"handle_impossible_answer": True},
        {"metric_for_best_model": "accuracy"},
        {"eval_steps": 2},
        {"encoding": "cp1252"},
        {"label_column_name": "label"},
    ],
)
def test_a_setting_that_a_run_has_no_use_for_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        finetune(**options)


def test_other_keywords_that_would_be_ignored_are_refused():
    with pytest.raises(ValueError, match="threshold"):
        tg.Pipeline(TINY, threshold=0.4)
    with pytest.raises(TypeError, match="sampling_rate"):
        tg.Transcriber(TINY_WHISPER)("a.wav", 8000)
    with pytest.raises(ValueError, match="label2id"):
        Classifier.from_pretrained(TINY, id2label=dict(enumerate("abc")), label2id={"c": 0})
    with pytest.raises(TypeError, match="no labels"):
        tg.models.AutoModelForMaskedLM.from_pretrained(TINY, num_labels=3)
    update_json(copy_of() / "config.json", torchscript=False)
    with pytest.raises(ValueError, match="torchscript"):
        Classifier.from_pretrained("model", torchscript=True)
    with pytest.raises(ValueError, match="amsgrad"):
        tg.optim.AdamW([{"params": [tg.ones(1).requires_grad_()], "amsgrad": True}])
    predict = [PROGRAM, "predict", f"--model_name_or_path={TINY}", "--test_file=-"]
    assert "no column" in run(*predict, "--text_column_names=a", input="b\nc", status=1).stderr


def test_a_tuple_of_two_texts_is_what_the_model_takes():
    Classifier.from_pretrained(TINY, num_labels=1, ignore_mismatched_sizes=True).save_pretrained(
        "a"
    )
    tg.Tokenizer(TINY).save_pretrained("a")
    reranker = tg.Pipeline("a")
    assert reranker((FIRST, SECOND)) == reranker([(FIRST, SECOND)])
    finetune()
    assert tg.Pipeline("out")((FIRST, SECOND)) == tg.Pipeline("out")([FIRST, SECOND])
    with pytest.raises(ValueError, match="a pair or two texts"):
        tg.Pipeline(TINY)((FIRST, SECOND))


def test_labels_in_a_dict_apply_as_its_values_say():
    options = {"task": "multi_label", "texts": [FIRST, SECOND]}
    finetune(labels=[{"joy": 1, "anger": 0}, {"joy": False, "anger": True}], **options)
    finetune(labels=[["joy"], ["anger"]], output_dir="lists", **options)
    assert files_in("out") == files_in("lists")
    with pytest.raises(ValueError, match="0 or 1"):
        finetune(labels=[{"joy": 0.7}, {"anger": 1}], **options)
    with pytest.raises(TypeError, match="no order"):
        finetune(texts=set(TEXTS))


@pytest.mark.parametrize(("positions", "length"), [(200, 200), (600, 512)])
def test_the_default_length_is_512_or_the_models_limit(positions, length):
    config = Classifier.from_pretrained(TINY).config.replace(max_position_embeddings=positions)
    Classifier(config).save_pretrained("model")
    shutil.copy(TINY / "vocab.txt", "model")
    finetune("model")
    assert read_json("out/config.json")["tapegrad"]["max_seq_length"] == length


def test_cutting_texts_is_a_warning_with_their_count():
    data = {"texts": ["good " * 40, "bad", "bad " * 40], "labels": LABELS[:3]}
    for call in (
        lambda: finetune(**data),
        lambda: tg.Pipeline(TINY)(data["texts"]),
        lambda: tg.Pipeline(TINY).evaluate(**data),
        lambda: tg.Embedder(TINY)(data["texts"]),
    ):
        with pytest.warns(UserWarning, match="2 of 3 texts were cut to 32 tokens") as caught:
            call()
        assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        (["neutral", "negative", "positive"], True),
        ([2, 0, 1], True),
        (["negative", "positive", "positive"], False),
        (["a", "b", "c"], False),
    ],
)
def test_ignore_mismatched_sizes_keeps_a_head_for_the_same_labels(labels, kept):
    finetune(texts=TEXTS[:3], labels=labels, ignore_mismatched_sizes=True, learning_rate=0)
    assert (tg.Pipeline("out")(TEXTS) == tg.Pipeline(TINY)(TEXTS)) == kept


def test_a_reader_abstains_when_asked_to_or_when_its_folder_says_so():
    tg.manual_seed(0)
    tg.models.AutoModelForQuestionAnswering.from_pretrained(TINY).save_pretrained("model")
    tg.Tokenizer(TINY).save_pretrained("model")

    def answers(**options):
        return tg.Pipeline("model", **options)([(FIRST, SECOND)])[0]["answer"] != ""

    assert answers()
    assert answers(handle_impossible_answer=True, null_score_diff_threshold=99)
    assert not answers(handle_impossible_answer=True, null_score_diff_threshold=-99)
    says = {"question-answering": {"handle_impossible_answer": True}}
    update_json("model/config.json", task_specific_params=says)
    assert not answers(null_score_diff_threshold=-99)
    with pytest.raises(ValueError, match="needs handle_impossible_answer"):
        answers(handle_impossible_answer=False, null_score_diff_threshold=-99)
    flags = ["--version_2_with_negative", "--null_score_diff_threshold=-99", "--test_file=-"]
    printed = run(PROGRAM, "predict", "--model_name_or_path=model", *flags, input="a\tgood film\n")
    assert '"answer": ""' in printed.stdout


def test_each_keyword_of_finetune_is_a_flag_and_errors_spell_it_as_the_caller_does():
    flags = run(PROGRAM, "train", "--help").stdout
    for name in tg.finetuning.Options.__annotations__:
        assert f"--{name}" in flags
    train = [PROGRAM, "train", f"--model_name_or_path={TINY}", "--train_file=reviews.csv"]
    said = run(*train, "--output_dir=out", "--lora_alpha=4", status=1).stderr
    assert "--lora_alpha needs a --lora_rank" in said
    with pytest.raises(ValueError, match=r"^lora_alpha needs a lora_rank"):
        finetune(lora_alpha=4)
