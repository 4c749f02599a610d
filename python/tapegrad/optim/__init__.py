"""Optimizers, gradient clipping and learning-rate schedules."""

from tapegrad.optim import lr_scheduler
from tapegrad.optim.optimizers import SGD, AdamW, Optimizer, clip_grad_norm_

__all__ = ["SGD", "AdamW", "Optimizer", "clip_grad_norm_", "lr_scheduler"]
