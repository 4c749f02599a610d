"""Stores what Transformers gives for tests/support/family_cases.py, for use without it."""

import contextlib
import tempfile

import numpy as np
from support import family_cases
from support.fixtures import FAMILIES, TRANSFORMERS_VALUES

values = {}
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for family in FAMILIES:
        values[f"{family}/tokens"] = family_cases.their_tokens(family)
        for head in family_cases.HEADS:
            family_cases.save_model(family, head)
            values[f"{family}/{head}"] = family_cases.summary(family_cases.theirs(family, head))
np.savez_compressed(TRANSFORMERS_VALUES, **values)
