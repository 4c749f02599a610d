"""Files as people really have them. Each is read rightly, or refused with the flag to pass."""

import gzip
import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from support.fixtures import FAMILIES, PROGRAM, ROOT, TINY
from support.programs import run

import tapegrad as tg

CASES = ROOT / "tests/fixtures/cases"
TAGS, MANY = "--task token_classification", "--task multi_label"


@pytest.fixture(autouse=True)
def cases(workplace):
    shutil.copytree(CASES, ".", dirs_exist_ok=True)


def call(arguments, **options):
    return run(PROGRAM, *shlex.split(arguments), **options)


def train(file_and_flags, folder="out", model=TINY, **options):
    usual = f"--output_dir {folder} --overwrite_output_dir --ignore_mismatched_sizes --max_steps 2"
    return call(
        f"train --model_name_or_path {model} {usual} --train_file {file_and_flags}", **options
    )


def predict(file_and_flags, model=TINY, **options):
    result = call(f"predict --model_name_or_path {model} --test_file {file_and_flags}", **options)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def trained(folder):
    labels = json.loads(Path(folder, "config.json").read_text()).get("id2label")
    return labels, Path(folder, "model.safetensors").read_bytes()


def sentences(*rows):
    """From such as "Mira/B-PER left/O"."""
    pairs = [[word.split("/") for word in row.split(" ")] for row in rows]
    return {
        "task": "token_classification",
        "texts": [[word for word, _ in row] for row in pairs],
        "labels": [[tag.replace("+", " ") for _, tag in row] for row in pairs],
    }


def rows(*pairs, task="classification", **options):
    return {
        "task": task,
        "texts": [x for x, _ in pairs],
        "labels": [y for _, y in pairs],
        **options,
    }


def many(*pairs):
    return rows(*((text, labels.split()) for text, labels in pairs), task="multi_label")


def questions(*pairs):
    context = "The mill opened in 1902 beside the river."
    return rows(*(((x, context), [y]) for x, y in pairs), task="question_answering")


FILMS = rows(("good film", "pos"), ("bad film", "neg"))
JOHN = sentences("John/B-PER left/O", "Mary/B-PER ran/O")
LAUGHS = sentences("Mira/B-PER laughs/O", "Oslo/B-LOC freezes/O")
FLEW = "Mira/B-PER flew/O to/O Oslo/B-LOC ./O"
JOY = many(("good", "joy love"), ("bad", "anger"), ("fine", "joy"), ("meh", ""))
PIE, RAIN = "The cook baked the pie.", "It rains in May."
WHERE = ("Where is the mill?", "beside the river")
MILL = questions(WHERE, ("When did it open?", "1902"))
SHEET = rows(
    ("A fine film, well acted", "positive"),
    ("An awful plot and dull cast", "negative"),
    ("The story was just okay", "neutral"),
    ("I loved every minute", "positive"),
    ("Nothing works in this movie", "negative"),
    ("It runs for two hours", "neutral"),
)

# The file with its flags, the rows that it holds, and what the run says.
READ = [
    (
        "question_sentence.tsv",
        rows(
            (("Who baked the pie?", PIE), "entailment"),
            (("When does it rain?", PIE), "not_entailment"),
            (("When does it rain?", RAIN), "entailment"),
            (("Who baked the pie?", RAIN), "not_entailment"),
        ),
        'the text from "question", "sentence" and the label from "label"; leaving "index"',
    ),
    ("text_pair.csv", rows((("a film", "good"), "yes"), (("a film", "bad"), "no")), ""),
    (
        "text_pair.csv --text_column_names text_pair,text --text_column_delimiter ': '",
        rows(("good: a film", "yes"), ("bad: a film", "no")),
        "",
    ),
    (
        "reranker.tsv",
        rows(
            (("when did the mill open", "The mill opened in 1902."), 1),
            (("when did the mill open", "Otters eat fish."), 0),
        ),
        "",
    ),
    ("ner_zero_index.conll --column_names id,word,tag", JOHN, "the task is token_classification"),
    ("token_per_row_id.tsv", LAUGHS, 'from "words", and its tag from "labels"'),
    ("ner_header_entity.conll", JOHN, ""),
    (
        "missing_NA.csv --ignore_labels NA",
        rows(("good film", 1), ("bad film", 0), ("fine", 1)),
        "left out 1 row with an ignored label (line 4)",
    ),
    (
        "missing_NA.csv --label_names 0,1,NA",
        rows(
            ("good film", 1), ("bad film", 0), ("okay", "NA"), ("fine", 1), label_names=[0, 1, "NA"]
        ),
        "",
    ),
    (f"ml_tuples.csv {MANY}", JOY, ""),
    (f"ml_np2.csv {MANY}", JOY, ""),
    (
        "ml_spaces.csv --label_delimiter ' '",
        many(("good", "3 17"), ("bad", "2"), ("fine", "3"), ("okay", "2 17")),
        "",
    ),
    (
        "hash_labels.csv --label_delimiter '#'",
        many(
            ("late and rude", "delivery staff"),
            ("came late", "delivery"),
            ("rude driver", "staff"),
            ("costly and late", "delivery price"),
        ),
        "",
    ),
    (
        "accept_reject.jsonl",
        rows(("card charged twice", "BILLING"), ("app will not open", "CRASH")),
        "left out 2 rows",
    ),
    ("spans.jsonl", sentences(FLEW, "It/O rained/O ./O"), ""),
    ("spans_objects.jsonl", sentences(FLEW), ""),
    ("spans_pairs.json", sentences(FLEW), ""),
    ("numbered.conllu", sentences("Dogs/NOUN bark/VERB ./PUNCT"), ""),
    (
        "numbered.conllu --text_column_names lemma --label_column_name deprel",
        sentences("dog/nsubj bark/root ./punct"),
        "",
    ),
    (
        "numbered_comment.tsv --column_names id,word,tag,inner",
        sentences("Mira/B-PER lacht/O", "Oslo/B-LOC friert/O"),
        'leaving "id", "inner"',
    ),
    ("token_per_row.csv", sentences("Mira/B-per laughs/O", "Oslo/B-geo freezes/O"), ""),
    (f"list_cells.csv {TAGS}", LAUGHS, ""),
    ("empty_word.conll", sentences("Mira/B-PER laughs/O", "Oslo/B-LOC"), "dropped 2 blank words"),
    (
        "spaced_label.conll",
        sentences("Mira/B-Person is/O head/B-Job+Title cook/I-Job+Title", "She/O bakes/O"),
        "",
    ),
    ("off_by_one.json", MILL, "corrected the answer_start of 1 question"),
    ("second_answer_minus_one.json", MILL, ""),
    ("answer_absent.json", questions(WHERE), "left out 1 question whose answer is not in"),
    (
        "one_hot.csv --text_column_names comment --label_column_name rude,spam",
        many(
            ("buy now you fool", "rude spam"),
            ("nice work", ""),
            ("buy now", "spam"),
            ("you fool", "rude"),
        ),
        "",
    ),
    ("cats.jsonl", many(("bake the loaf", "baking"), ("stir the broth", "soup")), ""),
    (
        "absent_key.json --label_column_name intents",
        many(("reset my code", "code reset"), ("hmm", ""), ("new code", "code")),
        "1 missing label cell",
    ),
    ("one_item_list.jsonl", rows(("slow reply", "bad"), ("quick reply", "good")), ""),
    (
        "fasttext.txt",
        many(("a quick reply", "good"), ("a slow reply", "bad"), ("fine", "good short")),
        "",
    ),
    (
        "label_space_text.txt --delimiter ' ' --column_names label,text",
        rows(("a quick reply", 1), ("slow , and rude", 0), ("kind staff", 1)),
        "",
    ),
    ("pipe_delim.csv --delimiter '|'", FILMS, ""),
    (
        """single_quoted.csv --quotechar "'" --column_names label,text""",
        rows(("They won; nobody expected it", "Sport"), ("A new browser is out", "Web")),
        "",
    ),
    ("trailing_rows.csv", FILMS, ""),
    ("trailing_header.csv", FILMS, ""),
    ("ragged.csv --allow_ragged_rows", FILMS, "1 row with missing or extra cells"),
    (
        "extra_cells.tsv --task regression --allow_ragged_rows --column_names score,text1,text2",
        rows(
            (("A cat naps.", "A cat sleeps."), 4),
            (("A cat naps.", "It snows."), 0.5),
            (("It rains.", "It snows."), 2),
            task="regression",
        ),
        "",
    ),
    ("latin1.csv --encoding latin-1", rows(("café is open", "ham"), ("win £5 now", "spam")), ""),
    ("book.xlsx", SHEET, 'reading the sheet "Sheet1"'),
    ("train.csv.gz", SHEET, ""),
]


@pytest.mark.parametrize(("file", "clean", "said"), READ, ids=[x[0] for x in READ])
def test_a_file_trains_the_model_that_its_rows_do(file, clean, said):
    assert said in train(file).stderr
    tg.finetune(TINY, **clean, output_dir="clean", max_steps=2, ignore_mismatched_sizes=True)
    assert trained("out") == trained("clean")


@pytest.mark.parametrize(
    ("file", "way_out"),
    [
        ("ner_zero_index.conll", "--column_names"),
        ("numbered_comment.tsv", "--column_names"),
        ("missing_NA.csv", "missing_NA.csv:4: .* --ignore_labels"),
        ("missing_nan.csv", "missing_nan.csv:4: .* --ignore_labels"),
        ("dash_label.jsonl --label_column_name gold_label", "jsonl:4: .* --ignore_labels"),
        ("ml_tuples.csv", "--task multi_label"),
        (f"ml_spaces.csv {MANY}", "--label_delimiter"),
        (f"onehot_space.csv {MANY}", "--label_delimiter"),
        ("onehot_space.csv --label_delimiter ' '", "not a 0 or 1 for each"),
        (f"hash_labels.csv {MANY}", "--label_delimiter"),
        ("reg_as_cls.csv", "--task regression"),
        ("reg_eu.csv --task regression", "mix decimal marks"),
        ("label_space_text.txt", "--delimiter"),
        ("pipe_delim.csv", "--delimiter"),
        ("ragged.csv", "--allow_ragged_rows"),
        ("codes.csv", "--label_names"),
        ("nan_unused.jsonl", 'to_json.*orient="records"'),
        ("pandas_default.json", 'to_json.*orient="records"'),
    ],
)
def test_a_file_that_may_mean_two_things_gets_the_flag_that_settles_it(file, way_out):
    assert re.search(way_out, train(file, status=1).stderr)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\nwords,stars\n" + "a,1\nb,2\n" * 3, 'a.csv:2: the label "stars"'),
        ("a.csv", "text,label\n" + "a,1\nb,2\n" * 3 + "Total,9\n", 'a.csv:8: the label "9"'),
        ("a.csv", "text,label\n" + "a,x\nb,y\nc,\n" * 4, "a.csv: 4 bad rows in all"),
        ("a.conll", "a B-x\nb O\nc thing\n", 'a.conll:1: the label "thing" is neither O nor'),
        ("a.jsonl", '{"text": "a b", "label": [[0, 3, "x"], [2, 3, "y"]]}', "overlaps"),
        ("a.jsonl", '{"text": "é", "label": [[0, 2, "x"]]}', "the text's 1 characters"),
        ("a.jsonl", '{"question": "a", "context": "b", "answers": ["c"]}', "must be quoted"),
        ("a.parquet", "PAR1\x15\x04", "a.parquet is a Parquet file"),
        ("a.xlsx", "PK\x03\x04", "damaged or cut short"),
    ],
)
def test_a_fault_is_named(name, content, message):
    Path(name).write_text(content)
    assert message in train(name, status=1).stderr


@pytest.mark.parametrize(
    ("file", "supports"), [("bmes.conll", {"ORG": 1, "PER": 2}), ("ner_lower.conll", {"per": 2})]
)
def test_other_tag_schemes_give_their_entities(file, supports):
    train(file)
    classes = tg.Pipeline("out").evaluate(file)["per_class"]
    assert {name: x["support"] for name, x in classes.items()} == supports


def test_a_table_of_words_is_the_same_however_it_is_saved():
    train("token_per_row.csv", "clean")
    lines = Path("token_per_row.csv").read_text().splitlines()
    quoted = ['"' + line.replace(",", '";"') + '"' for line in lines]
    Path("a.csv").write_text("\n;;;\n".join(quoted))
    train("a.csv")
    assert trained("out") == trained("clean")


@pytest.mark.parametrize(
    ("text", "label", "flags"),
    [("sentence", "label", ""), ("text", "labels", ""), ("text", "y", "--label_column_name y")],
)
def test_a_list_of_tokens_beside_a_texts_label_is_not_tagged(text, label, flags):
    pairs = zip(FILMS["texts"], FILMS["labels"], strict=True)
    Path("a.json").write_text(
        json.dumps([{text: x, "tokens": x.split(), label: y} for x, y in pairs])
    )
    train(f"a.json {flags}")
    assert tg.Pipeline("out").task == "classification"


def test_names_of_classes_are_taken_as_they_are_given():
    train("codes.csv --label_names 1.1,1.10,2.1")
    classes = tg.Pipeline("out").evaluate("codes.csv")["per_class"]
    assert {name: x["support"] for name, x in classes.items()} == {"1.1": 1, "1.10": 1, "2.1": 1}
    Path("a.csv").write_text("text,label\na,0\nb,1\n")
    train("a.csv --config cfg_comma.json")
    assert tg.Pipeline("out").labels == ["Arts, Culture", "Sport"]


def test_an_absent_answer_is_scored_by_its_text():
    train("off_by_one.json")
    pipeline = tg.Pipeline("out")
    found = pipeline(MILL["texts"])[0]["answer"]
    # SQuAD's scores ignore articles, so this is right although the context does not hold it.
    scores = pipeline.evaluate(texts=MILL["texts"][:1] * 2, labels=[[f"an an {found}"], [found]])
    assert scores["exact_match"] == 100
    assert pipeline.evaluate("answer_absent.json")["rows"] == 2


def test_a_pipe_an_archive_and_another_sheet_give_the_same_rows():
    train("train.csv.gz", "clean")
    text = gzip.decompress(Path("train.csv.gz").read_bytes()).decode()
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/train.csv", text)
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    for row in [
        ["Reviews"],
        [],
        [None, "text", "label"],
        *zip([None] * 6, SHEET["texts"], SHEET["labels"], strict=True),
    ]:
        sheet.append(row)
    sheet["A3"] = "note"
    book.save("a.xlsx")
    lines = "".join(
        json.dumps({"text": x, "label": y}) + "\n"
        for x, y in zip(SHEET["texts"], SHEET["labels"], strict=True)
    )
    for file, piped in [
        ("-", text),
        ("/dev/stdin", lines),
        ("a.zip", ""),
        ("a.xlsx --sheet_name data", ""),
    ]:
        train(file, input=piped)
        assert trained("out") == trained("clean"), file

    Path("cut.csv.gz").write_bytes(Path("train.csv.gz").read_bytes()[:-20])
    assert "cut short" in train("cut.csv.gz", status=1).stderr


def test_a_workbooks_numbers_and_booleans_are_as_it_shows_them():
    book = openpyxl.Workbook()
    for row in [["text", "a", "b"], ["x", 0.1 + 0.2, True], ["y", 7, False]]:
        book.active.append(row)
    book.save("a.xlsx")
    results, _ = predict("a.xlsx --keep_columns a,b")
    assert [(x["a"], x["b"]) for x in results] == [("0.3", "TRUE"), ("7", "FALSE")]


def test_every_command_reads_a_file_the_same_way():
    texts = ["a good film", "a bad film"]
    table = Path("table.txt").read_text()
    for file, piped in [
        ("table.txt", ""),
        ("lines.txt", ""),
        ("- --text_column_names text", table),
    ]:
        call(
            f"embed --model_name_or_path {TINY} --test_file {file} --output_file a.npy", input=piped
        )
        np.testing.assert_array_equal(np.load("a.npy"), tg.Embedder(TINY)(texts))
        results, _ = predict(file, input=piped)
        assert [x["score"] for x in results] == [x["score"] for x in tg.Pipeline(TINY)(texts)]


def test_predict_counts_what_it_skips_and_checks_before_it_answers():
    results, said = predict("blank_cell.csv --keep_columns text")
    assert [x["text"] for x in results] == ["good film", "bad film"]
    assert "skipped 1 blank row (line 3)" in said
    Path("late.jsonl").write_text('{"text": "good"}\n' * 600 + '{"text": null}\n')
    results, said = predict("late.jsonl", status=1)
    assert results == []
    assert "late.jsonl:601:" in said


def test_a_tagger_tells_raw_text_from_words():
    train("punctuation.conll")
    results, _ = predict("ner_raw.text", "out")
    assert results == tg.Pipeline("out")(Path("ner_raw.text").read_text().splitlines())
    results, _ = predict("punctuation.conll", "out")
    assert [len(x["tags"]) for x in results] == [5, 5]


@pytest.mark.parametrize(
    ("file", "words", "text"),
    [
        ("punctuation.conll", ["Mira", "lives", "in", "Oslo", "."], "Mira lives in Oslo."),
        ("chinese.conll", [*"我住在北京"], "我住在北京"),
    ],
)
def test_raw_text_is_split_into_the_words_of_training(file, words, text):
    model = FAMILIES["xlm_roberta"]
    steps = "--learning_rate 1e-2 --dropout 0 --num_train_epochs 150"
    call(f"train --model_name_or_path {model} --train_file {file} --output_dir out {steps}")
    raw, split = (tg.Pipeline("out")([x])[0]["entities"] for x in (text, words))
    assert [x["score"] for x in raw] == [x["score"] for x in split]
    assert raw[-1]["text"] in ("Oslo", "北京")
    assert text[raw[-1]["start"] : raw[-1]["end"]] == raw[-1]["text"]


def test_booleans_match_in_any_spelling():
    Path("a.csv").write_text("text,label\ngood,True\nbad,False\n")
    Path("b.csv").write_text("text,label\ngood,TRUE\nbad,FALSE\n")
    Path("c.jsonl").write_text('{"text": "good", "label": true}\n{"text": "bad", "label": false}\n')
    train("a.csv")
    pipeline = tg.Pipeline("out")
    assert pipeline.evaluate("a.csv") == pipeline.evaluate("b.csv") == pipeline.evaluate("c.jsonl")


def test_placeholders_take_the_files_names():
    tg.models.AutoModelForSequenceClassification.from_pretrained(
        TINY, id2label={0: "LABEL_0", 1: "LABEL_1"}, ignore_mismatched_sizes=True
    ).save_pretrained("blank")
    tg.Tokenizer(TINY).save_pretrained("blank")
    said = call("evaluate --model_name_or_path blank --validation_file reviews.csv").stderr
    assert 'to be "negative", "positive"' in said
    tg.finetune("blank", "reviews.csv", output_dir="out", learning_rate=0)
    assert tg.Pipeline("out").labels == ["negative", "positive"]
    np.testing.assert_array_equal(*(tg.Pipeline(x).predict_proba("good") for x in ("blank", "out")))
