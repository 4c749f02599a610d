"""The training loop of `bert_finetune train`, from Python."""

import os
from collections.abc import Callable, Iterable
from typing import TypedDict, Unpack

from tapegrad import _C
from tapegrad._messages import logger
from tapegrad.cuda import precision_of
from tapegrad.pipeline import Texts, with_pairs
from tapegrad.tokenizer import as_list

Path = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The flags of `bert_finetune train`, with the same meanings and defaults."""

    text_column_names: list[str]
    label_column_name: str
    column_names: list[str]
    encoding: str
    max_seq_length: int | None
    max_train_samples: int | None
    learning_rate: float
    num_train_epochs: float
    max_steps: int
    per_device_train_batch_size: int
    per_device_eval_batch_size: int | None
    gradient_checkpointing: bool
    gradient_accumulation_steps: int
    optim: str
    momentum: float
    weight_decay: float
    max_grad_norm: float
    lr_scheduler_type: str
    warmup_ratio: float
    seed: int
    dropout: float | None
    ignore_mismatched_sizes: bool
    logging_steps: int
    save_steps: int
    save_total_limit: int
    eval_steps: int
    load_best_model_at_end: bool
    metric_for_best_model: str
    early_stopping_patience: int
    overwrite_output_dir: bool
    device: str
    bf16: bool
    tf32: bool


def finetune(
    model_name_or_path: Path,
    train_file: Path | None = None,
    validation_file: Path | None = None,
    *,
    output_dir: Path,
    texts: Texts | None = None,
    labels: Iterable[object] | None = None,
    validation_texts: Texts | None = None,
    validation_labels: Iterable[object] | None = None,
    resume_from_checkpoint: Path | bool | None = None,
    callback: Callable[[_C.StepReport], object] | None = None,
    **options: Unpack[Options],
) -> _C.TrainingResult:
    """Fine-tunes a pretrained BERT as a classifier, and leaves a Transformers folder.

    The data is a file, or `texts` (strings, or pairs of them) with `labels`; the same goes for
    validation. `callback` is called after each step, and returns False to stop the run. Stopping
    writes a checkpoint, and so do Ctrl-C and an exception in the callback before they are raised.
    """
    settings = _C.FinetuneOptions()
    settings.model_name_or_path = os.fspath(model_name_or_path)
    settings.output.output_dir = output_dir
    if resume_from_checkpoint:
        # The empty path stands for the newest.
        newest = resume_from_checkpoint is True
        settings.output.resume_from_checkpoint = "" if newest else resume_from_checkpoint  # type: ignore[assignment]

    settings.training.precision = precision_of(
        options.pop("bf16", False), options.pop("tf32", False)
    )

    columns = _C.ColumnOptions()
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"finetune() got an unexpected keyword argument {name!r}")
        homes = (settings, settings.training, settings.output, columns)
        try:
            setattr(next(home for home in homes if hasattr(home, name)), name, value)
        except TypeError:
            raise TypeError(f"{name} cannot be {value!r}") from None

    training = _examples("texts", train_file, texts, labels, columns, [])
    if training is None:
        raise ValueError("finetune needs a train_file, or texts and labels")
    validation = _examples(
        "validation_texts",
        validation_file,
        validation_texts,
        validation_labels,
        columns,
        training.text_columns,
    )

    def wants_to_stop(report: _C.StepReport) -> bool:
        answer = callback(report) if callback else None
        return answer is not None and not answer

    return _C.finetune(settings, training, validation, wants_to_stop, logger.info)


def _examples(
    name: str,
    file: Path | None,
    texts: Texts | None,
    labels: Iterable[object] | None,
    columns: _C.ColumnOptions,
    trained_columns: list[str],
) -> _C.Examples | None:
    if texts is None and labels is None:
        return None if file is None else _C.read_examples(file, columns, trained_columns)
    if texts is None or labels is None or file is not None:
        raise ValueError(f"give either a file, or {name} together with their labels")

    rows, names = (
        with_pairs(texts),
        [_label_text(i, label) for i, label in enumerate(as_list(labels))],
    )
    if len(rows) != len(names):
        raise ValueError(f"there are {len(rows)} {name}, but {len(names)} labels")
    text_columns = ["sentence1", "sentence2"] if rows and rows[0][1] is not None else ["text"]
    if trained_columns and len(trained_columns) != len(text_columns):
        raise ValueError("training and validation must both be single texts, or both pairs")
    examples = [
        _C.Example(*row, label, i) for i, (row, label) in enumerate(zip(rows, names, strict=True))
    ]
    return _C.Examples(name, text_columns, examples)


def _label_text(index: int, label: object) -> str:
    """The label as a file would spell it."""
    value = label.item() if hasattr(label, "item") else label
    if not isinstance(value, str | int | float) or value != value or not str(value).strip():
        raise ValueError(f"label {index} is {label!r}, but must be a text or a number")
    return str(value).strip()
