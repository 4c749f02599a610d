"""Stores what Transformers gives for the cases in tests/support, for use without it."""

import contextlib
import json
import tempfile

import numpy as np
import torch
import transformers
from support import family_cases, tutorial_cases, whisper_cases
from support.fixtures import TINY_WHISPER, TRANSFORMERS_VALUES, VARIANTS

values = {}
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for family in VARIANTS:
        values[f"{family}/tokens"] = family_cases.their_tokens(family)
        values[f"{family}/tutorial"] = json.dumps(
            tutorial_cases.tokenizer_results(
                transformers.AutoTokenizer.from_pretrained, VARIANTS[family]
            )
        )
        encoder = transformers.AutoModel.from_pretrained(
            VARIANTS[family], attn_implementation="eager"
        )
        inner = tutorial_cases.encoder_results(
            torch, encoder, tutorial_cases.takes_positions(family)
        )
        values[f"{family}/inner"] = inner.astype(np.float32)
        for head in family_cases.HEADS:
            family_cases.save_model(family, head)
            values[f"{family}/{head}"] = family_cases.summary(family_cases.theirs(family, head))
        for head in family_cases.DROPOUT_HEADS:
            logits = family_cases.theirs_in_training(family, head)
            values[f"{family}/{head}/dropout"] = family_cases.summary({"logits": logits})
values["whisper/features"] = whisper_cases.their_features()
values["whisper/training"] = family_cases.summary(whisper_cases.their_training(TINY_WHISPER))
for name in whisper_cases.SEARCHES:
    values[f"whisper/{name}"] = whisper_cases.their_tokens(name)
np.savez_compressed(TRANSFORMERS_VALUES, **values)
