"""The model folders and batches that every engine is given."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import tapegrad as tg
from workloads import BASE, DEBERTA, REFERENCE, Batch, Workload

# As many batches as SST-2's training set fills, which is what sorting has to choose from.
POOL = 216

DEBERTA_V3_SMALL: dict[str, Any] = {
    "model_type": "deberta-v2",
    "hidden_size": 768,
    "num_hidden_layers": 6,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "relative_attention": True,
    "position_buckets": 256,
    "pos_att_type": "p2c|c2p",
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
}


def model_folder(model: str, scratch: Path) -> Path:
    """The model with a classification head, saved once so that every engine loads the same."""
    folder = scratch / model.rpartition("/")[2]
    if (folder / "model.safetensors").exists():
        return folder
    kind = tg.models.BertForSequenceClassification
    if model == REFERENCE:
        config = tg.models.BertConfig(
            vocab_size=100,
            num_hidden_layers=2,
            type_vocab_size=16,
            hidden_act="gelu_new",
            pad_token_id=None,
            num_labels=5,
        )
        kind(config).save_pretrained(folder)
    elif model == DEBERTA:
        kind(tg.models.BertConfig(**DEBERTA_V3_SMALL)).save_pretrained(folder)
    elif model.startswith("width"):
        width = int(model.removeprefix("width"))
        sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_attention_heads": 4}
        tg.Tokenizer.from_pretrained(BASE).save_pretrained(folder)
        kind(tg.models.BertConfig(num_hidden_layers=4, **sizes)).save_pretrained(folder)
    else:
        tg.Tokenizer.from_pretrained(model).save_pretrained(folder)
        kind.from_pretrained(model, num_labels=2).save_pretrained(folder)
    return folder


def make_batches(work: Workload, folder: Path, count: int, sst2: Path | None) -> list[Batch]:
    """Padded batches. Without SST-2 itself, random ids have its lengths' mean and spread."""
    random = np.random.default_rng(0)
    rows = POOL * work.rows
    config = json.loads((folder / "config.json").read_text())
    vocabulary, padding = config["vocab_size"], config["pad_token_id"] or 0
    if isinstance(work.tokens, int):
        texts = list(random.integers(1, vocabulary, (rows, work.tokens)))
    elif sst2 is None:
        lengths = np.clip(random.gamma(4.9, 5.2, rows), 4, 128).astype(int)
        texts = [random.integers(1, vocabulary, length) for length in lengths]
    else:
        lines = random.choice(sst2.read_text(encoding="utf-8").splitlines()[1:], rows).tolist()
        tokenizer = tg.Tokenizer.from_pretrained(BASE if work.model == DEBERTA else folder)
        encoded = tokenizer([line.split("\t")[0] for line in lines])
        texts = [ids[ids != padding] for ids in encoded["input_ids"]]
    if work.tokens == "sorted":
        texts.sort(key=len)

    batches = []
    for index in range(count):
        first = int((index + 0.5) / count * POOL) * work.rows  # Evenly spaced through the pool.
        chosen = texts[first : first + work.rows]
        lengths = np.array([len(text) for text in chosen])
        real = np.arange(lengths.max()) < lengths[:, None]
        batch = {"input_ids": np.full(real.shape, padding)}
        batch["input_ids"][real] = np.concatenate(chosen)
        # Without a mask, the peers can take faster paths.
        if not real.all():
            batch["attention_mask"] = real.astype(np.int64)
        if work.optimizer:
            batch["labels"] = random.integers(0, 2, work.rows)
        batches.append(batch)
    return batches
