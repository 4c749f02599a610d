import csv
import os
import re
from pathlib import Path

import openpyxl
from support.fixtures import PROGRAM, REVIEWS, ROOT, TEXTS, TINY
from support.programs import run

import tapegrad as tg


def write_book(name, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(name)


def test_the_tutorials_commands_run():
    model = "sentence-transformers/all-MiniLM-L6-v2"  # Offline, a tiny model stands in for it.
    tg.models.AutoModel.from_pretrained(TINY).save_pretrained(model)
    tg.Tokenizer(TINY).save_pretrained(model)
    write_book("labelled.xlsx", [("Message", "Topic"), *REVIEWS * 3])
    write_book("new.xlsx", [("Ticket", "Message"), *enumerate(TEXTS)])

    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    printed = run("bash", "-ec", "".join(blocks), env=os.environ | {"PATH": path}).stdout

    assert "eval_accuracy" in printed
    assert "Thresholds" in Path("topics/report.html").read_text()
    rows = list(csv.DictReader(Path("predictions.csv").read_text().splitlines()))
    assert [*rows[0]][:4] == ["Ticket", "Message", "prediction", "score"]
    assert [x["prediction"] for x in rows] == [x["label"] for x in tg.Pipeline("topics")(TEXTS)]
