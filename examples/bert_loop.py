"""Fine-tunes a pretrained BERT with a training loop of your own."""

import argparse
import csv
from pathlib import Path

import tapegrad as tg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument(
    "--data", type=Path, default=Path(__file__).parent / "bert_finetune/sample/train.csv"
)
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--lr", type=float, default=1e-4)
parser.add_argument("--output_dir", default="model")
args = parser.parse_args()

with args.data.open(newline="", encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
names = sorted({row["label"] for row in rows})

tg.manual_seed(0)
tokenizer = tg.Tokenizer.from_pretrained(args.model)
model = tg.models.AutoModelForSequenceClassification.from_pretrained(
    args.model, id2label=dict(enumerate(names)), ignore_mismatched_sizes=True
)
batches = [batch.tolist() for _ in range(args.epochs) for batch in tg.randperm(len(rows)).split(8)]
optimizer = tg.optim.AdamW(model.parameters(), lr=args.lr)
scheduler = tg.optim.lr_scheduler.get_linear_schedule_with_warmup(
    optimizer, len(batches) // 10, len(batches)
)

model.train()
for step, batch in enumerate(batches, 1):
    inputs = tokenizer([rows[i]["text"] for i in batch], max_length=128)
    with tg.Tape() as tape:
        loss = model(**inputs, labels=[names.index(rows[i]["label"]) for i in batch]).loss
    tape.backward(loss)
    tg.optim.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    scheduler.step()
    optimizer.zero_grad()
    if step % 10 == 0:
        print(f"step {step}/{len(batches)}  loss {loss:.4f}")

model.save_pretrained(args.output_dir)
tokenizer.save_pretrained(args.output_dir)
predictions = tg.Pipeline(args.output_dir)([row["text"] for row in rows])
correct = sum(ours["label"] == row["label"] for ours, row in zip(predictions, rows, strict=True))
print(f"training accuracy {correct / len(rows):.3f}")
