"""Trains a small text classifier from nothing: sparse embeddings, a bidirectional LSTM and SGD."""

import argparse
import csv
import re
from pathlib import Path

import tapegrad as tg

SAMPLE = Path(__file__).parent / "bert_finetune/sample"
UNKNOWN = 0


class Classifier(tg.nn.Module):
    """Classifies the largest value that each of the LSTM's units takes over a text."""

    def __init__(self, words: int, classes: int, width: int = 64) -> None:
        super().__init__()
        self.embedding = tg.nn.Embedding(words, width)
        tg.nn.init.normal_(self.embedding.weight, std=0.1)
        self.lstm = tg.nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.dropout = tg.nn.Dropout(0.3)
        self.output = tg.nn.Linear(2 * width, classes)

    def forward(self, texts: list[list[int]]) -> tg.Tensor:
        lengths = tg.tensor([len(ids) for ids in texts])
        longest = max(map(len, texts))
        ids = tg.tensor([ids + [UNKNOWN] * (longest - len(ids)) for ids in texts])
        states, _ = self.lstm(self.dropout(self.embedding(ids)), lengths=lengths)
        padding = tg.arange(longest) >= lengths[:, None]
        pooled = states.masked_fill(padding[..., None], -1).amax(1)  # No state is below -1.
        logits: tg.Tensor = self.output(self.dropout(pooled))
        return logits


def read(path: Path) -> tuple[list[list[str]], list[str]]:
    """The words of each text in a CSV file, and the labels."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    if not rows or not {"text", "label"} <= rows[0].keys():
        raise SystemExit(f"{path}: needs rows with the columns text and label")
    texts = [re.findall(r"\w+", row["text"].lower()) or [""] for row in rows]
    return texts, [row["label"] for row in rows]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--train_file", type=Path, default=SAMPLE / "train.csv")
parser.add_argument("--validation_file", type=Path, default=SAMPLE / "validation.csv")
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

texts, labels = read(args.train_file)
names = sorted(set(labels))
words = sorted({word for text in texts for word in text})
vocabulary = {word: index for index, word in enumerate(words, UNKNOWN + 1)}

tg.manual_seed(args.seed)
model = Classifier(len(vocabulary) + 1, len(names))
optimizer = tg.optim.SGD(model.parameters(), lr=args.lr, momentum=0.9)


def encode(texts: list[list[str]]) -> list[list[int]]:
    return [[vocabulary.get(word, UNKNOWN) for word in text] for text in texts]


def accuracy(texts: list[list[str]], labels: list[str]) -> float:
    chosen: list[int] = model(encode(texts)).argmax(-1).tolist()
    return sum(names[i] == label for i, label in zip(chosen, labels, strict=True)) / len(labels)


for epoch in range(1, args.epochs + 1):
    total = 0.0
    for batch in (rows.tolist() for rows in tg.randperm(len(texts)).split(8)):
        targets = tg.tensor([names.index(labels[i]) for i in batch])
        with tg.Tape() as tape:
            loss = tg.nn.functional.cross_entropy(model(encode([texts[i] for i in batch])), targets)
        tape.backward(loss)  # The table's gradient has rows only for the words of this batch.
        tg.optim.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        total += loss.item() * len(batch)
    if epoch % 5 == 0:
        print(f"epoch {epoch}/{args.epochs}  loss {total / len(texts):.4f}")

model.eval()
print(f"training accuracy {accuracy(texts, labels):.3f}")
print(f"validation accuracy {accuracy(*read(args.validation_file)):.3f}")
