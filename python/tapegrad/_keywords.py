"""Written by `make stubs`. `bert_finetune train --help` describes each keyword."""

import os
from typing import TypedDict


class ColumnKeywords(TypedDict, total=False):
    text_column_names: list[str]
    label_column_name: str
    column_names: list[str]
    encoding: str


class TaskKeywords(TypedDict, total=False):
    doc_stride: int | None
    max_answer_length: int
    mlm_probability: float
    handle_impossible_answer: bool | None
    null_score_diff_threshold: float


class FinetuneKeywords(TypedDict, total=False):
    model_revision: str
    max_seq_length: int | None
    per_device_eval_batch_size: int | None
    dropout: float | None
    ignore_mismatched_sizes: bool
    freeze_layers: int | None
    lora_rank: int | None
    lora_alpha: float | None
    gradient_checkpointing: bool
    max_train_samples: int | None
    validation_split: float | None
    task: str | None
    label_names: list[str]
    class_weights: str
    doc_stride: int | None
    max_answer_length: int
    mlm_probability: float
    handle_impossible_answer: bool | None
    null_score_diff_threshold: float
    learning_rate: float
    num_train_epochs: float
    max_steps: int
    per_device_train_batch_size: int
    gradient_accumulation_steps: int
    optim: str
    momentum: float
    weight_decay: float
    max_grad_norm: float
    lr_scheduler_type: str
    warmup_ratio: float
    seed: int
    eval_steps: int
    load_best_model_at_end: bool
    metric_for_best_model: str
    early_stopping_patience: int
    logging_steps: int
    save_steps: int
    overwrite_output_dir: bool
    resume_from_checkpoint: str | os.PathLike[str] | bool | None
    save_total_limit: int
    report_file: str | os.PathLike[str]
