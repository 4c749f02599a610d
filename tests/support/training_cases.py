"""Fifty training steps on the tiny BERT, written once for both tapegrad and PyTorch."""

import contextlib

import numpy as np
from support.fixtures import TINY

STEPS = 50
OPTIMIZERS = {
    "sgd": lambda optim, p: optim.SGD(p, lr=0.02),
    "momentum": lambda optim, p: optim.SGD(p, lr=0.005, momentum=0.9, weight_decay=0.05),
    "adam": lambda optim, p: optim.Adam(p, lr=1e-3, eps=1e-6, weight_decay=0.1),
    "adamw": lambda optim, p: optim.AdamW(p, lr=1e-3, eps=1e-6, weight_decay=0.1),
    "adamw with the default eps": lambda optim, p: optim.AdamW(p, lr=1e-3, weight_decay=0.1),
}


def is_comparable(case, parameter):
    """A key bias has no effect, so its gradient is rounding noise, which Adam divides by eps.

    With the default of 1e-8, PyTorch's own key biases stray 2e-4 from their exact values.
    """
    return "default eps" not in case or not parameter.endswith("key.bias")


def ragged_batches():
    """Rare words come seldom, so many steps leave their rows without a gradient."""
    random = np.random.RandomState(0)
    for _ in range(STEPS):
        lengths = random.randint(2, 15, (4, 1))
        positions = np.arange(lengths.max())
        mask = (positions < lengths).astype(np.int64)
        yield {
            "input_ids": np.minimum(random.geometric(0.12, mask.shape), 42) * mask,
            "attention_mask": mask,
            "token_type_ids": (positions > lengths // 2) * mask,
            "labels": random.randint(0, 3, 4),
        }


def train(library, models, schedules, clip, name):
    """The losses and the final weights. Dropout is off, as the model stays in evaluation mode."""
    is_ours = library.__name__ == "tapegrad"
    model = models.AutoModelForSequenceClassification.from_pretrained(TINY)
    optimizer = OPTIMIZERS[name](library.optim, model.parameters())
    scheduler = (
        schedules.get_linear_schedule_with_warmup(optimizer, 5, STEPS) if "adamw" in name else None
    )

    losses = []
    for batch in ragged_batches():
        with library.Tape() if is_ours else contextlib.nullcontext() as tape:
            loss = model(**{key: library.tensor(x) for key, x in batch.items()}).loss
        tape.backward(loss) if is_ours else loss.backward()
        assert model.bert.embeddings.word_embeddings.weight.grad.is_sparse == is_ours
        if scheduler:
            clip(model.parameters(), 0.5)
        optimizer.step()
        optimizer.zero_grad()
        if scheduler:
            scheduler.step()
        losses.append(loss.item())
    state = sorted(model.state_dict().items())
    weights = [x.numpy().ravel() for key, x in state if is_comparable(name, key)]
    return np.array(losses), np.concatenate(weights)


def train_with_tapegrad(name):
    import tapegrad as tg

    return train(tg, tg.models, tg.optim.lr_scheduler, tg.optim.clip_grad_norm_, name)


def train_with_pytorch(name):
    import torch
    import transformers

    return train(torch, transformers, transformers, torch.nn.utils.clip_grad_norm_, name)
