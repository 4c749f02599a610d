"""The training loop of `bert_finetune train`, from Python."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Unpack

from tapegrad import _C
from tapegrad._examples import Path, Texts, labelled, require_a_file_for_columns, set_options
from tapegrad._keywords import ColumnKeywords, FinetuneKeywords
from tapegrad._messages import logger, warn
from tapegrad._precision import MachineKeywords, pop_machine


class Options(ColumnKeywords, FinetuneKeywords, MachineKeywords):
    """The flags of `bert_finetune train`, with the same meanings and defaults."""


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
    callback: Callable[[_C.StepReport], object] | None = None,
    **options: Unpack[Options],
) -> _C.TrainingResult:
    """Fine-tunes a pretrained model, and leaves a Transformers folder with a report.

    The data is a file, or `texts` with `labels`, in the forms that docs/tasks.md gives; the same
    goes for validation. `callback` is called after each step, and returns False to stop the run.
    Stopping writes a checkpoint, and so do Ctrl-C, SIGTERM and an exception in the callback before
    they take effect. Under mpirun, all ranks make the same call and train one model.
    """
    model = os.fspath(model_name_or_path)
    paths = {"train_file": train_file, "validation_file": validation_file, "output_dir": output_dir}
    shown = {**{name: os.fspath(path) for name, path in paths.items() if path}, **options}
    keywords = ", ".join(f"{name}={value!r}" for name, value in shown.items())
    data = "" if texts is None else ", texts=..., labels=..."
    command = f"tg.finetune({model!r}{data}, {keywords})"

    device, precision = pop_machine(options)
    settings = _C.FinetuneOptions(model, output_dir, device, precision, _C.Group.world(), command)
    columns = _C.ColumnOptions()
    require_a_file_for_columns(options, train_file, validation_file)
    set_options(options, settings, columns)

    def read(schema: _C.Schema) -> tuple[_C.Examples, _C.Examples | None]:
        training = labelled(schema, "texts", train_file, texts, labels, columns, [])
        if training is None:
            raise ValueError("finetune needs a train_file, or texts and labels")
        given = validation_file, validation_texts, validation_labels
        return training, labelled(
            schema, "validation_texts", *given, columns, training.text_columns
        )

    def wants_to_stop(report: _C.StepReport) -> bool:
        answer = callback(report) if callback else None
        return answer is not None and not answer

    with _sigterm_as_exception():
        return _C.finetune(settings, read, wants_to_stop, logger.info, warn)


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
