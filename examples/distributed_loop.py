"""A training loop of your own, on several ranks: mpirun -n 2 python distributed_loop.py"""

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
parser.add_argument("--batch_size", type=int, default=16, help="over all ranks")
parser.add_argument("--device", default="cpu")
parser.add_argument("--output_dir", default="model")
args = parser.parse_args()

with args.data.open(newline="", encoding="utf-8") as file:
    texts, labels = zip(*((row["text"], row["label"]) for row in csv.DictReader(file)), strict=True)
names = sorted(set(labels))
is_first = tg.distributed.get_rank() == 0

tg.manual_seed(0)  # The same on every rank, so that all shuffle alike. Their dropout still differs.
tokenizer = tg.Tokenizer.from_pretrained(args.model)
model = tg.models.AutoModelForSequenceClassification.from_pretrained(
    args.model, id2label=dict(enumerate(names)), ignore_mismatched_sizes=True
)
replicas = tg.distributed.DataParallel(model.to(tg.distributed.own_device(args.device)).train())
optimizer = tg.optim.AdamW(model.parameters(), lr=args.lr)
tokens = tokenizer(texts, max_length=128)["attention_mask"].sum(1)

for epoch in range(1, args.epochs + 1):
    for batch in (rows.tolist() for rows in tg.randperm(len(texts)).split(args.batch_size)):
        rows, loss = tg.distributed.share(batch, costs=tokens[batch]), None
        with tg.Tape() as tape:
            if rows:  # The last batch may have fewer rows than there are ranks.
                inputs = tokenizer([texts[i] for i in rows], max_length=128)
                loss = model(**inputs, labels=[names.index(labels[i]) for i in rows]).loss
        mean_loss = replicas.backward(tape, loss, count=len(rows))
        tg.optim.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    if is_first:
        print(f"epoch {epoch}/{args.epochs}  loss {mean_loss:.4f}")

model.eval()
rows = tg.distributed.share(range(len(texts)), costs=tokens)
chosen = (model(**tokenizer(texts[i], max_length=128)).logits.argmax().item() for i in rows)
right = sum(names[int(choice)] == labels[i] for i, choice in zip(rows, chosen, strict=True))
accuracy = tg.distributed.all_reduce(right).item() / len(texts)
if is_first:
    model.save_pretrained(args.output_dir)
    tokenizer.save_pretrained(args.output_dir)
    print(f"training accuracy {accuracy:.3f}")
