"""The training loop of `bert_finetune train`, from Python."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Unpack

from tapegrad import _C
from tapegrad._examples import Path, Texts, labelled, require_a_file_for_columns, set_options
from tapegrad._messages import logger, warn
from tapegrad._precision import Precision, precision_of
from tapegrad.pipeline import ColumnOptions, TaskOptions


class Options(ColumnOptions, TaskOptions, total=False):
    """The flags of `bert_finetune train`, with the same meanings and defaults."""

    model_revision: str
    task: str
    label_names: list[str]
    class_weights: str
    validation_split: float | None
    freeze_layers: int | None
    lora_rank: int | None
    lora_alpha: float | None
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
    report_file: Path
    device: str
    precision: Precision
    bf16: bool
    fp16: bool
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
    """Fine-tunes a pretrained model, and leaves a Transformers folder with a report.

    The data is a file, or `texts` with `labels`, in the forms that docs/tasks.md gives; the same
    goes for validation. `callback` is called after each step, and returns False to stop the run.
    Stopping writes a checkpoint, and so do Ctrl-C, SIGTERM and an exception in the callback before
    they take effect. Under mpirun, all ranks make the same call and train one model.
    """
    settings = _C.FinetuneOptions()
    settings.group = _C.Group.world()
    settings.model_name_or_path = os.fspath(model_name_or_path)
    paths = {"train_file": train_file, "validation_file": validation_file, "output_dir": output_dir}
    shown = {**{name: os.fspath(path) for name, path in paths.items() if path}, **options}
    keywords = ", ".join(f"{name}={value!r}" for name, value in shown.items())
    data = "" if texts is None else ", texts=..., labels=..."
    settings.command = f"tg.finetune({settings.model_name_or_path!r}{data}, {keywords})"
    settings.output.output_dir = output_dir
    if resume_from_checkpoint:
        # The empty path stands for the newest.
        newest = resume_from_checkpoint is True
        settings.output.resume_from_checkpoint = "" if newest else resume_from_checkpoint  # type: ignore[assignment]

    settings.training.precision = precision_of(
        options.pop("precision", "auto"),
        options.pop("bf16", False),
        options.pop("fp16", False),
        options.pop("tf32", False),
    )

    require_a_file_for_columns(options, train_file, validation_file)
    columns = _C.ColumnOptions()
    homes = (settings, settings.task_options, settings.training, settings.output, columns)
    set_options(options, Options.__annotations__, *homes)

    task = settings.task
    training = labelled(task, "texts", train_file, texts, labels, columns, [])
    if training is None:
        raise ValueError("finetune needs a train_file, or texts and labels")
    validation = labelled(
        task,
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

    with _sigterm_as_exception():
        return _C.finetune(settings, training, validation, wants_to_stop, logger.info, warn)


class _Terminated(BaseException):
    pass


@contextlib.contextmanager
def _sigterm_as_exception() -> Iterator[None]:
    """The process still ends by that signal, but after the block. A user's own handler stays."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        raise _Terminated

    signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
        raise  # The first process of a container survives that.
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
