"""`bert_finetune train --task embedding` for scored pairs or classes, in sentence-transformers.

The loop is a plain one, which starts sooner than the library's trainer. It prints the last scores.
"""

import argparse
import csv
import json
import math
import random
from pathlib import Path
from typing import Any

import torch
import transformers
from sentence_transformers import SentenceTransformer, util
from sentence_transformers.sentence_transformer import evaluation, losses

parser = argparse.ArgumentParser(description=__doc__)
for flag in "model_name_or_path", "train_file", "validation_file", "output_dir":
    parser.add_argument(f"--{flag}", required=True)
parser.add_argument("--column_names", help="for pairs with a score, which have no header")
parser.add_argument("--label_column_name", help="for texts with a class")
parser.add_argument("--learning_rate", type=float, required=True)
parser.add_argument("--warmup_ratio", type=float, required=True)
for flag in "max_steps", "per_device_train_batch_size", "seed":
    parser.add_argument(f"--{flag}", type=int, required=True)
parser.add_argument("--compile", action="store_true")
parser.add_argument("--bf16", action="store_true")
parser.add_argument("--sorted_parts", type=int, help="embed a step's texts by length, in parts")
args = parser.parse_args()


def read(path: str) -> list[list[str]]:
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[0 if args.column_names else 1 :]


def embed(*columns: list[str]) -> list[Any]:
    """The library pads each column to its longest text. Sorting is our addition, and pads less."""

    def forward(texts: list[str]) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=args.bf16):
            return model(model.preprocess(texts))["sentence_embedding"].float()

    if not args.sorted_parts:
        return [forward(texts) for texts in columns]
    texts = [text for column in columns for text in column]
    order = model.preprocess(texts)["attention_mask"].sum(1).argsort()
    parts = [forward([texts[i] for i in part]) for part in order.chunk(args.sorted_parts)]
    return list(torch.cat(parts)[order.argsort()].chunk(len(columns)))


def loss_on_scores(rows: list[list[str]]) -> Any:
    first, second, scores = map(list, zip(*rows, strict=True))
    labels = torch.tensor([float(score) for score in scores])
    return losses.CoSENTLoss(model).compute_loss_from_embeddings(embed(first, second), labels)


def loss_on_classes(rows: list[list[str]]) -> Any:
    """As in tapegrad, a text of the anchor's class is not its negative."""
    anchors, labels = map(list, zip(*rows, strict=True))
    positives = [random.choice([x for x in members[y] if x != text]) for text, y in rows]
    alike = torch.tensor([[a == b for b in labels] for a in labels]).fill_diagonal_(False)
    loss = losses.MultipleNegativesRankingLoss(
        model, similarity_fct=lambda a, b: util.cos_sim(a, b).masked_fill(alike, -torch.inf)
    )
    return loss.compute_loss_from_embeddings(embed(anchors, positives), None)


def score(rows: list[list[str]]) -> dict[str, float]:
    if args.column_names:
        first, second, scores = map(list, zip(*rows, strict=True))
        similarity = evaluation.EmbeddingSimilarityEvaluator(
            first, second, [float(x) for x in scores], batch_size=64
        )
        return {"spearman": similarity(model)["spearman_cosine"]}

    # The evaluator's own search would embed each text twice, and let it find itself.
    texts = dict(enumerate(text for text, _ in rows))
    classes = {y: {i for i, row in enumerate(rows) if row[1] == y} for y in members}
    relevant = {i: classes[y] - {i} for i, (_, y) in enumerate(rows)}
    vectors = model.encode(list(texts.values()), batch_size=64, convert_to_tensor=True)
    found = util.semantic_search(vectors, vectors, top_k=11)
    hits = [[hit for hit in some if hit["corpus_id"] != i] for i, some in enumerate(found)]
    metrics = evaluation.InformationRetrievalEvaluator(texts, texts, relevant).compute_metrics(hits)
    return {f"{name}@10": metrics[f"{name}@k"][10] for name in ("ndcg", "mrr")}


torch.manual_seed(args.seed)
random.seed(args.seed)
training, validation = read(args.train_file), read(args.validation_file)
members: dict[str, list[str]] = {}
for row in training:
    members.setdefault(row[-1], []).append(row[0])
model = SentenceTransformer(args.model_name_or_path, device="cpu")
score(validation)

encoder = model[0].model
if args.compile:
    model[0].model = torch.compile(encoder, dynamic=True)
optimizer = torch.optim.AdamW(model.parameters(), args.learning_rate, weight_decay=0, fused=True)
warmup = math.ceil(args.warmup_ratio * args.max_steps)
schedule = transformers.get_linear_schedule_with_warmup(optimizer, warmup, args.max_steps)
batches = torch.randperm(len(training)).split(args.per_device_train_batch_size)
if len(batches) < args.max_steps:
    parser.error("it trains for at most one epoch")

model.train()
for batch in batches[: args.max_steps]:
    (loss_on_scores if args.column_names else loss_on_classes)(
        [training[i] for i in batch]
    ).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    schedule.step()
    optimizer.zero_grad()

model[0].model = encoder
scores = score(validation)
model.save(args.output_dir, create_model_card=False)
print(json.dumps({f"eval_{name}": value for name, value in scores.items()}))
