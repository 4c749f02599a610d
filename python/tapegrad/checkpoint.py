"""Checkpoints of a training loop of your own, in the HDF5 format of bert_finetune's."""

import json
import os

from tapegrad import _C
from tapegrad.nn import Module
from tapegrad.optim import Optimizer

_GROUPS = "param_groups"


def save_checkpoint(
    path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None
) -> None:
    """Writes the weights, the optimizer with its scheduler's position, and the random state.

    The file appears whole or not at all.
    """
    texts = {_GROUPS: json.dumps(optimizer._group_settings(), default=float)} if optimizer else {}
    _C.save_checkpoint(
        path, model._named_tensors(), optimizer._native if optimizer else None, texts
    )


def load_checkpoint(
    path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None
) -> None:
    """Puts back what save_checkpoint wrote, or changes nothing if the file does not fit."""
    checkpoint = _C.Checkpoint(path)
    saved_groups = checkpoint.texts.get(_GROUPS)
    settings = (
        optimizer._checked_settings(json.loads(saved_groups))
        if optimizer and saved_groups
        else None
    )
    checkpoint.restore(model._named_tensors(), optimizer._native if optimizer else None)
    if optimizer and settings:
        optimizer._apply_settings(settings)
