"""How a ModernBERT-base step grows with the length of its one text. It needs 8 GB of memory."""

import re

import numpy as np

import tapegrad as tg
from report import table
from workloads import MODERNBERT

LENGTHS = 800, 2000, 4000, 8000


def measure(model: tg.models.BertForSequenceClassification, length: int) -> list[str]:
    """Of forward and backward in int16. The memory is what forward leaves for backward."""
    ids = np.random.default_rng(0).integers(5, model.config.vocab_size, (1, length))
    before = tg.memory_stats().live_bytes
    with tg.profile() as profile:
        with tg.precision("int16"), tg.Tape() as tape:
            loss = model(ids).logits.sum()
        kept = tg.memory_stats().live_bytes - before
        tape.backward(loss)
    model.zero_grad()

    kinds = vars(model.config)["layer_types"]
    seconds = dict.fromkeys(["sliding_attention", "full_attention"], 0.0)
    for row in profile.rows():
        if layer := re.search(r"layers\.(\d+)", row.module):
            seconds[kinds[int(layer[1])]] += row.microseconds / 1e6
    times = (f"{total:.1f} s, {1e3 * total / length:.2f} ms" for total in seconds.values())
    return [f"{length:,}", f"{kept / 1e9:.2f} GB, {kept / length / 1e3:.0f} kB", *times]


def main() -> None:
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(MODERNBERT).train()
    # Memory's first use is slow, so the longest comes first, and is measured again at the end.
    rows = [measure(model, length) for length in (LENGTHS[-1], *LENGTHS)][1:]
    print(table(["Tokens", "Activations", "14 local layers", "8 global layers"], rows))


if __name__ == "__main__":
    main()
