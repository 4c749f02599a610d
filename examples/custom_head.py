"""Trains a head and a loss of your own on a frozen encoder: attention pooling, with focal loss."""

import argparse
import csv
import math
from pathlib import Path

import tapegrad as tg


class AttentionPooling(tg.nn.Module):
    """Classifies a weighted mean of the tokens' states, and learns the weights."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.query = tg.nn.Parameter(tg.zeros(width))
        self.classifier = tg.nn.Sequential(tg.nn.Dropout(0.1), tg.nn.Linear(width, classes))

    def forward(self, states: tg.Tensor, mask: tg.Tensor) -> tg.Tensor:
        weights = (states @ self.query).masked_fill(mask == 0, -math.inf).softmax(-1)
        logits: tg.Tensor = self.classifier(tg.einsum("bt,btw->bw", weights, states))
        return logits


def focal_loss(logits: tg.Tensor, labels: tg.Tensor) -> tg.Tensor:
    """Cross-entropy that pays less heed to the examples that are already right."""
    log_p = logits.log_softmax(-1)[tg.arange(len(labels)), labels]
    return -((1 - log_p.exp()) ** 2 * log_p).mean()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument(
    "--data", type=Path, default=Path(__file__).parent / "bert_finetune/sample/train.csv"
)
args = parser.parse_args()

with args.data.open(newline="", encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
names = sorted({row["label"] for row in rows})
labels = tg.tensor([names.index(row["label"]) for row in rows])

# Outside a tape nothing is recorded, so the encoder is frozen, and need run only once.
encoder = tg.models.AutoModel.from_pretrained(args.model)
inputs = tg.Tokenizer.from_pretrained(args.model)([row["text"] for row in rows], max_length=128)
states, mask = encoder(**inputs).last_hidden_state, tg.tensor(inputs["attention_mask"])

head = AttentionPooling(encoder.config.hidden_size, len(names))
optimizer = tg.optim.AdamW(head.parameters(), lr=0.05)
for _step in range(200):
    with tg.Tape() as tape:
        loss = focal_loss(head(states, mask), labels)
    tape.backward(loss)
    optimizer.step()
    optimizer.zero_grad()

print(head.eval())
print(f"training accuracy {(head(states, mask).argmax(-1) == labels).float().mean():.3f}")
