"""Data for each task that a tiny model can learn, in the forms that `finetune` takes."""

import json
import random
from pathlib import Path

THINGS, VERDICTS = ["film", "plot", "cast"], ["awful", "bad", "good", "great"]
FILLERS = ["the", "a", "is", "and"]


def tagged(length, choose):
    """Any "very" and the verdict after it make an entity, as does each thing."""
    words, tags = [], []
    while len(words) < length:
        for word, tag in choose.choice(
            [
                [(choose.choice(FILLERS), "O")],
                [(choose.choice(THINGS), "B-thing")],
                [("very", "B-verdict"), (choose.choice(VERDICTS), "I-verdict")],
            ]
        ):
            words.append(word)
            tags.append(tag)
    return words, tags


def examples(task, count=48, length=6):
    choose = random.Random(length)
    pairs = [(choose.choice(THINGS), choose.choice(VERDICTS)) for _ in range(count)]
    texts = [f"the {thing} is {verdict}" for thing, verdict in pairs]
    if task == "token_classification":
        texts, labels = zip(*(tagged(length, choose) for _ in pairs), strict=True)
    elif task == "question_answering":
        contexts = [choose.choices(FILLERS, k=length) for _ in pairs]
        for context, (_, verdict) in zip(contexts, pairs, strict=True):
            context.insert(choose.randrange(1, length), f"very {verdict}")
        texts = [("the film", " ".join(context)) for context in contexts]
        labels = [[f"very {verdict}"] for _, verdict in pairs]
    else:
        labels = {
            "classification": [verdict for _, verdict in pairs],
            "multi_label": [[x for x in pair if x in ("film", "good")] for pair in pairs],
            "regression": [VERDICTS.index(verdict) / 2 for _, verdict in pairs],
            "masked_lm": None,
        }[task]
    return {"texts": texts, "labels": labels}


def write_examples(path, task, texts, labels):
    """As JSON Lines in the task's own form, with the ids row-0, row-1 and so on."""
    rows = []
    for i, text in enumerate(texts):
        if task == "token_classification":
            row = {"tokens": text, "tags": labels[i]}
        elif task == "question_answering":
            row = {"question": text[0], "context": text[1], "answers": labels[i]}
        else:
            row = {"text": text} | ({} if labels is None else {"label": labels[i]})
        rows.append(json.dumps({"id": f"row-{i}"} | row) + "\n")
    Path(path).write_text("".join(rows))
