"""The training loop of `bert_finetune train`, from Python."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Unpack

from tapegrad import _C
from tapegrad._examples import Texts, labelled
from tapegrad._frames import Path, Table, class_names, is_path, open_table
from tapegrad._keywords import FinetuneKeywords, OutputKeywords, TaskKeywords
from tapegrad._messages import warn
from tapegrad._options import require_a_file_for_columns, set_options
from tapegrad._precision import MachineKeywords, pop_machine
from tapegrad._progress import Progress, is_watched
from tapegrad.pipeline import Pipeline


class Options(FinetuneKeywords, OutputKeywords, MachineKeywords, total=False):
    """The flags of `bert_finetune train`, with the same meanings and defaults."""

    do_predict: bool
    disable_tqdm: bool


def finetune(
    model_name_or_path: Path,
    train_file: Table | None = None,
    validation_file: Table | None = None,
    *,
    output_dir: Path,
    test_file: Table | None = None,
    unlabeled_file: Table | None = None,
    texts: Texts | None = None,
    labels: Iterable[object] | None = None,
    validation_texts: Texts | None = None,
    validation_labels: Iterable[object] | None = None,
    callback: Callable[[_C.StepReport], object] | None = None,
    **options: Unpack[Options],
) -> _C.TrainingResult:
    """Fine-tunes a pretrained model, and leaves a Transformers folder with a report.

    The data is a file, a data frame, or `texts` with `labels`, in the forms that docs/tasks.md
    gives; the same goes for validation. `callback` is called after each step, and returns False to
    stop the run. Stopping writes a checkpoint, and so do Ctrl-C, SIGTERM and an exception in the
    callback before they take effect. Under mpirun, all ranks make one call and train one model.
    """
    model, group = os.fspath(model_name_or_path), _C.Group.world()
    files: dict[str, Table] = {
        "train_file": train_file,
        "validation_file": validation_file,
        "test_file": test_file,
        "unlabeled_file": unlabeled_file,
    }
    command = _command(model, {"texts": texts, **files, "output_dir": output_dir}, options)
    is_first = group.rank() == 0
    progress = Progress(not options.pop("disable_tqdm", False) and is_first and is_watched())
    wants_test = options.pop("do_predict", False) or options.keys() & OutputKeywords.__annotations__
    if wants_test and test_file is None:
        raise ValueError("do_predict, top_k, keep_columns and output_file need a test_file")
    names = class_names(train_file, options.get("label_column_name"))
    if names and options.get("task") not in ("regression", "embedding", "reranking"):
        options.setdefault("label_names", names)

    device, precision = pop_machine(options)
    settings = _C.FinetuneOptions(model, output_dir, device, precision, group, command)
    output = _C.OutputOptions()
    require_a_file_for_columns(options, *files.values())
    set_options(options, settings, output, others=[*files, *Options.__annotations__])
    settings.will_predict = test_file is not None
    if test_file is not None and is_first:
        output.output_file = options.get("output_file") or settings.predictions_file()
        settings.guard([file for file in files.values() if is_path(file)], output.output_file)

    training = _source("train_file", train_file, "texts", texts, labels)
    if training is None:
        raise ValueError("finetune needs a train_file, or texts and labels")
    validation = _source(
        "validation_file", validation_file, "validation_texts", validation_texts, validation_labels
    )
    unlabeled = None if unlabeled_file is None else open_table(unlabeled_file, "unlabeled_file")
    test = None if test_file is None else open_table(test_file, "test_file")

    def wants_to_stop(report: _C.StepReport) -> bool:
        progress.step(report)
        answer = callback(report) if callback else None
        return answer is not None and not answer

    with _sigterm_as_exception(), contextlib.closing(progress):
        result = _C.finetune(
            settings, training, validation, unlabeled, wants_to_stop, progress.say, warn
        )
    if test is not None and result.finished and is_first:
        kept: Any = {key: x for key, x in options.items() if key in TaskKeywords.__annotations__}
        pipeline = Pipeline(output_dir, device=device, **kept)
        pipeline._write(test, settings.test_columns(), output, progress.say)
    return result


def _command(model: str, data: Mapping[str, object], options: Mapping[str, object]) -> str:
    """For the full report."""
    given = [
        f"{name}={os.fspath(x)!r}" if isinstance(x, str | os.PathLike) else f"{name}=..."
        for name, x in data.items()
        if x is not None
    ]
    keywords = [f"{name}={value!r}" for name, value in options.items()]
    return f"tg.finetune({', '.join([repr(model), *given, *keywords])})"


def _source(
    table_name: str, table: Table, name: str, texts: Texts | None, labels: Iterable[object] | None
) -> _C.DataFile | Callable[[_C.Schema], _C.Examples] | None:
    if texts is None and labels is None:
        return None if table is None else open_table(table, table_name)
    if table is not None:
        raise ValueError(f"give either a file, or {name} together with their labels")
    return partial(labelled, name=name, texts=texts, labels=labels)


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
