"""Files as people save them, and files of great size, through the whole program."""

import json
import subprocess
from pathlib import Path

import pytest
from support.fixtures import PROGRAM, REVIEWS, TINY
from support.programs import run

import tapegrad as tg

TRAIN = f"{PROGRAM} train --model_name_or_path {TINY} --output_dir out --train_file".split()
PREDICT = f"{PROGRAM} predict --threads 2 --model_name_or_path {TINY} --test_file".split()


def peak_bytes(*command):
    """Runs the command, with its output in the file `printed`."""
    with Path("printed").open("w") as printed:
        subprocess.run(["time", "-f%M", "-o", "peak", *command], stdout=printed, check=True)
    return int(Path("peak").read_text()) * 1024


def test_a_spreadsheets_export_trains_the_clean_files_model():
    tg.finetune(TINY, "reviews.csv", output_dir="clean")
    rows = "".join(f'"{text}"; {label} ;é\r\n;;\r\n' for text, label in REVIEWS)
    saved = f"Reviews of May;;\r\n;;\r\n Text ;LABEL;note\r\n{rows}"
    for encoding in ["cp1252", "utf-16"]:
        Path("saved.csv").write_bytes(saved.encode(encoding))
        assert "--encoding" in run(*TRAIN, "saved.csv", status=1).stderr
        said = run(*TRAIN, "saved.csv", "--encoding", encoding, "--overwrite_output_dir").stderr
        assert "saved.csv: 9 rows, 0 of them cut" in said
        tg.finetune(TINY, "saved.csv", output_dir=encoding, encoding=encoding)
        weights = {Path(x, "model.safetensors").read_bytes() for x in ["clean", "out", encoding]}
        assert len(weights) == 1


def test_standard_input_follows_the_rules_of_files():
    expected = run(*PREDICT, "-", input="good\nbad é\n").stdout.encode()
    for encoding, flags in [("utf-8-sig", []), ("utf-16", ["--encoding", "utf-16"])]:
        lines = "good\r\nbad é".encode(encoding)
        assert subprocess.check_output([*PREDICT, "-", *flags], input=lines) == expected


def test_a_column_of_empty_texts_is_refused():
    Path("empty.csv").write_text("text,body,label\n,good,positive\n ,bad,negative\n")
    assert "every text is empty" in run(*TRAIN, "empty.csv", status=1).stderr


def test_predict_takes_no_more_memory_for_more_rows(stress):
    count = 1_000_000 if stress else 100_000
    peaks = []
    for rows in [2000, count]:
        Path("many.csv").write_text("text\n" + "the plot is very good\n" * rows)
        peaks.append(peak_bytes(*PREDICT, "many.csv"))
    assert Path("printed").read_text().count("\n") == count
    assert peaks[1] - peaks[0] < 1_000_000


def test_training_takes_memory_in_proportion_to_the_rows(stress):
    count = 1_000_000 if stress else 100_000
    Path("many.csv").write_text("text,label\n" + "good,positive\nbad,negative\n" * (count // 2))
    small = peak_bytes(*TRAIN, "reviews.csv")
    large = peak_bytes(*TRAIN, "many.csv", "--max_steps=1", "--overwrite_output_dir")
    assert large - small < 1000 * count


def test_a_text_of_ten_megabytes_is_cut_like_any_other():
    Path("long.csv").write_text('text\n"' + "good,\nbad " * 1_000_000 + '"\n')
    assert peak_bytes(*PREDICT, "long.csv") < 200_000_000
    assert json.loads(Path("printed").read_text()) == tg.Pipeline(TINY)("good, bad " * 20)[0]


@pytest.mark.parametrize("start", ["text\n", 'text,label\n"'])
def test_an_endless_row_is_refused_under_a_memory_cap(start):
    with Path("endless.csv").open("w") as file:
        file.write(start)
        for _ in range(150):
            file.write("x" * 999_999 + ("\n" if '"' in start else "x"))
    result = run("prlimit", f"--as={700 << 20}", *PREDICT, "endless.csv", status=1)
    Path("endless.csv").unlink()
    assert "endless.csv:2:" in result.stderr
