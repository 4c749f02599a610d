"""Written by `make stubs`. `bert_finetune train --help` describes each keyword."""

import os
from collections.abc import Sequence
from typing import TypedDict


class ColumnKeywords(TypedDict, total=False):
    text_column_names: str | Sequence[object]
    text_column_delimiter: str | None
    column_names: str | Sequence[object]
    encoding: str
    delimiter: str
    quotechar: str | None
    allow_ragged_rows: bool
    sheet_name: str
    label_column_name: str
    label_delimiter: str
    ignore_labels: str | Sequence[object]


class TaskKeywords(TypedDict, total=False):
    doc_stride: int | None
    max_answer_length: int
    mlm_probability: float
    handle_impossible_answer: bool | None
    null_score_diff_threshold: float
    threshold: float
    prompt: str | None
    prompt_name: str | None
    matryoshka_dims: str | Sequence[object]
    query_prompt: str | None
    document_prompt: str | None


class EmbeddingKeywords(TypedDict, total=False):
    prompt: str | None
    prompt_name: str | None
    truncate_dim: int | None
    normalize_embeddings: bool


class OutputKeywords(TypedDict, total=False):
    top_k: int | None
    keep_columns: str | Sequence[object]
    output_file: str | os.PathLike[str]


class FinetuneKeywords(TypedDict, total=False):
    model_revision: str
    cache_dir: str | os.PathLike[str]
    max_seq_length: int | None
    per_device_eval_batch_size: int | None
    dropout: float | None
    ignore_mismatched_sizes: bool
    head_init: str
    head_temperature: float | None
    freeze_layers: int | None
    lora_rank: int | None
    lora_alpha: float | None
    gradient_checkpointing: bool
    text_column_names: str | Sequence[object]
    text_column_delimiter: str | None
    column_names: str | Sequence[object]
    encoding: str
    delimiter: str
    quotechar: str | None
    allow_ragged_rows: bool
    sheet_name: str
    label_column_name: str
    label_delimiter: str
    ignore_labels: str | Sequence[object]
    max_train_samples: int | None
    max_eval_samples: int | None
    validation_split: float | None
    task: str | None
    label_names: str | Sequence[object]
    class_weights: str
    label_smoothing_factor: float
    loss: str | None
    teacher_model_name_or_path: str | None
    distillation_loss: str | None
    distillation_alpha: float | None
    distillation_temperature: float | None
    doc_stride: int | None
    max_answer_length: int
    mlm_probability: float
    handle_impossible_answer: bool | None
    null_score_diff_threshold: float
    threshold: float
    prompt: str | None
    prompt_name: str | None
    matryoshka_dims: str | Sequence[object]
    query_prompt: str | None
    document_prompt: str | None
    learning_rate: float | None
    num_train_epochs: float | None
    max_steps: int
    per_device_train_batch_size: int | None
    gradient_accumulation_steps: int
    optim: str
    adam_beta1: float
    adam_beta2: float
    adam_epsilon: float
    momentum: float
    weight_decay: float
    max_grad_norm: float
    lr_scheduler_type: str
    warmup_ratio: float | None
    warmup_steps: float | None
    seed: int
    eval_strategy: str | None
    eval_steps: int
    load_best_model_at_end: bool
    metric_for_best_model: str
    early_stopping_patience: int
    logging_steps: int
    save_strategy: str
    save_steps: int
    overwrite_output_dir: bool
    resume_from_checkpoint: str | os.PathLike[str] | bool | None
    save_total_limit: int
    report_file: str | os.PathLike[str]
    report_to: str
    do_train: bool | None
    do_eval: bool | None
    task_name: str | None
    do_regression: bool
