"""Optimizers, gradient clipping and learning-rate schedules."""

from tapegrad.optim import lr_scheduler
from tapegrad.optim.lr_scheduler import get_scheduler
from tapegrad.optim.optimizers import SGD, Adam, AdamW, Optimizer, clip_grad_norm_

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "clip_grad_norm_", "get_scheduler", "lr_scheduler"]
