"""Trains an entity tagger with the loop that one would write for Transformers and PyTorch.

Only the imports differ, and the two lines that name the tape.
"""

import argparse
from typing import Any

import tapegrad as torch
from tapegrad.models import AutoModelForTokenClassification, AutoTokenizer
from tapegrad.optim import AdamW, get_scheduler
from tapegrad.utils.data import DataLoader

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--lr", type=float, default=2e-4)
args = parser.parse_args()

names = ["O", "B-PER", "B-LOC", "I-LOC"]
people = ["Ada", "Grace", "Alan", "Edsger", "Barbara"]
places = [["Paris"], ["New", "York"], ["Oslo"], ["Cape", "Town"]]
rows = [
    {"tokens": [person, *verb, *place], "tags": [1, *[0] * len(verb), 2, *[3] * len(place[1:])]}
    for person in people
    for verb in (["visited"], ["flew", "to"])
    for place in places
]

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
tokenizer = AutoTokenizer.from_pretrained(args.model, add_prefix_space=True)
model = AutoModelForTokenClassification.from_pretrained(
    args.model, id2label=dict(enumerate(names)), ignore_mismatched_sizes=True
).to(device)


def collate(examples: list[dict[str, Any]]) -> Any:
    """A word's first token gets its tag, and all other tokens are ignored."""
    batch = tokenizer(
        [example["tokens"] for example in examples],
        is_split_into_words=True,
        padding=True,
        truncation=True,
        return_tensors="pt",
    )
    labels = []
    for i, example in enumerate(examples):
        words = batch.word_ids(i)
        labels.append(
            [
                -100 if word is None or word == previous else example["tags"][word]
                for previous, word in zip([None, *words], words, strict=False)
            ]
        )
    batch["labels"] = torch.tensor(labels)
    return batch


loader = DataLoader(rows, batch_size=8, shuffle=True, collate_fn=collate)
optimizer = AdamW(model.parameters(), lr=args.lr)
scheduler = get_scheduler(
    "linear", optimizer, num_warmup_steps=0, num_training_steps=args.epochs * len(loader)
)

model.train()
for _ in range(args.epochs):
    for batch in loader:
        with torch.Tape() as tape:
            loss = model(**batch.to(model.device)).loss
        tape.backward(loss)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()

model.eval()
batch = collate(rows).to(model.device)
with torch.no_grad():
    predictions = model(**batch).logits.argmax(dim=-1)
is_word = batch.labels != -100
print(f"training accuracy {(predictions == batch.labels)[is_word].float().mean().item():.3f}")
