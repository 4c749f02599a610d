"""Data and small models for embedding, reranking and distillation."""

import random

from support.fixtures import TINY
from support.folders import read_json, write_json

import tapegrad as tg

WORDS = (TINY / "vocab.txt").read_text().split()[5:23]
# One step of plain SGD, after which the weights have moved by this rate times their gradient.
RATE = 1024
ONE_STEP = {
    "optim": "sgd",
    "learning_rate": RATE,
    "max_grad_norm": 0,
    "max_steps": 1,
    "dropout": 0,
    "precision": "float32",
}


def sentences(count, seed=0):
    """All different."""
    choose, texts = random.Random(seed), {}
    while len(texts) < count:
        texts[" ".join(choose.choices(WORDS, k=choose.randint(2, 7)))] = None
    return list(texts)


def rows_of(width, count=6, seed=0):
    texts = sentences(width * count, seed)
    return [tuple(texts[i : i + width]) for i in range(0, len(texts), width)]


def form(name, count=6):
    """The keywords of `finetune` for each form of an embedding task's data."""
    return {
        "pairs": {"texts": rows_of(2, count)},
        "triplets": {"texts": rows_of(4, count)},
        "scores": {"texts": rows_of(2, count), "labels": [i % 5 / 4 for i in range(count)]},
        "judgments": {"texts": rows_of(2, count), "labels": [i % 2 for i in range(count)]},
        "classes": {"texts": sentences(count), "labels": [f"c{i % 3}" for i in range(count)]},
        "texts": {"texts": sentences(count)},
    }[name]


def judged(queries=4, passages=5):
    """The first query has no relevant passage, and the others one or more."""
    texts = sentences(queries * (passages + 1), seed=3)
    rows = [
        ((texts[i], texts[queries + i * passages + j]), int(j < i))
        for i in range(queries)
        for j in range(passages)
    ]
    return {"texts": [pair for pair, _ in rows], "labels": [label for _, label in rows]}


def untrained(task, folder, source=TINY, **options):
    """The folder that the task writes, with the weights that it starts from."""
    data = judged() if task == "reranking" else form("pairs")
    options |= {"task": task, "learning_rate": 0, "max_steps": 1}
    tg.finetune(source, **data, output_dir=folder, **options)
    return folder


def with_prompts(folder, include_prompt=True, **prompts):
    untrained("embedding", folder)
    write_json(f"{folder}/config_sentence_transformers.json", {"prompts": prompts})
    pooling = f"{folder}/1_Pooling/config.json"
    write_json(pooling, read_json(pooling) | {"include_prompt": include_prompt})
    return folder


def weights_of(folder):
    """Those of the encoder."""
    state = tg.models.AutoModel.from_pretrained(folder).state_dict()
    return {name: x.numpy() for name, x in state.items()}
