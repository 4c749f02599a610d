"""Writes what torch.save makes of a few tensors, in both its formats, to tests/fixtures/io."""

from collections import OrderedDict
from pathlib import Path

import torch

FIXTURES = Path(__file__).parents[1] / "fixtures/io"

whole = torch.arange(6.0).reshape(2, 3)
state = OrderedDict(
    whole=whole,
    column=whole[:, 1],
    transposed=torch.nn.Parameter(whole.T),
    half=torch.tensor([0.5, -2]).half(),
    brain=torch.tensor([3.0]).bfloat16(),
    ids=torch.arange(3).expand(1, -1),
    mask=torch.tensor([True, False]),
    scalar=torch.tensor(1.5, dtype=torch.float64),
    empty=torch.zeros(0, 4),
)
state._metadata = OrderedDict({"": {"version": 1}})
torch.save(state, FIXTURES / "zip.bin")
torch.save(state, FIXTURES / "legacy.bin", _use_new_zipfile_serialization=False)
