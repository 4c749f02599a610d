"""`bert_finetune train` for a TSV of sentences and numbered labels, done in PyTorch."""

import argparse
import math
from pathlib import Path
from typing import Any

import torch
import transformers

parser = argparse.ArgumentParser(description=__doc__)
for flag in "model_name_or_path", "train_file", "validation_file", "output_dir":
    parser.add_argument(f"--{flag}", required=True)
parser.add_argument("--learning_rate", type=float, default=5e-5)
parser.add_argument("--num_train_epochs", type=int, default=3)
parser.add_argument("--per_device_train_batch_size", type=int, default=8)
parser.add_argument("--warmup_ratio", type=float, default=0)
args = parser.parse_args()


def read(path: str) -> list[list[str]]:
    return [line.split("\t") for line in Path(path).read_text("utf-8").splitlines()[1:]]


def batch_of(rows: list[list[str]]) -> dict[str, Any]:
    texts, labels = zip(*rows, strict=True)
    inputs = tokenizer(
        list(texts), padding=True, truncation=True, max_length=128, return_tensors="pt"
    )
    return {**inputs, "labels": torch.tensor([int(label) for label in labels])}


torch.manual_seed(42)
training, size = read(args.train_file), args.per_device_train_batch_size
validation = sorted(read(args.validation_file), key=lambda row: len(row[0]))  # For less padding.
tokenizer = transformers.AutoTokenizer.from_pretrained(args.model_name_or_path)
model = transformers.AutoModelForSequenceClassification.from_pretrained(
    args.model_name_or_path,
    num_labels=len({label for _, label in training}),
    attn_implementation="sdpa",
)
optimizer = torch.optim.AdamW(model.parameters(), args.learning_rate, weight_decay=0, fused=True)
steps = args.num_train_epochs * math.ceil(len(training) / size)
schedule = transformers.get_linear_schedule_with_warmup(
    optimizer, math.ceil(args.warmup_ratio * steps), steps
)

for epoch in range(args.num_train_epochs):
    model.train()
    for rows in torch.randperm(len(training)).split(size):
        model(**batch_of([training[row] for row in rows])).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    model.eval()
    right = 0
    with torch.inference_mode():
        for first in range(0, len(validation), 64):
            batch = batch_of(validation[first : first + 64])
            right += (model(**batch).logits.argmax(-1) == batch["labels"]).sum().item()
    print(f"epoch {epoch + 1}: accuracy {right / len(validation):.4f}")

model.save_pretrained(args.output_dir)
tokenizer.save_pretrained(args.output_dir)
