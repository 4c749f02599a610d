"""The training loop of `bert_finetune train`, from Python."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack, cast

from tapegrad import _C
from tapegrad._examples import Texts, labelled
from tapegrad._frames import Path, Table, class_names, is_path, open_table
from tapegrad._keywords import FinetuneKeywords, OutputKeywords, TaskKeywords
from tapegrad._messages import warn
from tapegrad._metrics import CheckedMetrics, ComputeMetrics
from tapegrad._model_object import check_model, frozen_parameters, saved_copy, take_trained_weights
from tapegrad._options import require_a_file_for_columns, set_options
from tapegrad._precision import MachineKeywords, pop_machine
from tapegrad._progress import Progress, is_watched
from tapegrad.models.pretrained import PretrainedEncoder
from tapegrad.nn import Module
from tapegrad.pipeline import Pipeline
from tapegrad.tokenizer import Tokenizer


class Options(FinetuneKeywords, OutputKeywords, MachineKeywords, total=False):
    """The flags of `bert_finetune train`, with the same meanings and defaults."""

    do_predict: bool
    disable_tqdm: bool


def finetune(
    model_name_or_path: Path | PretrainedEncoder,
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
    compute_metrics: ComputeMetrics | None = None,
    tokenizer: Tokenizer | None = None,
    **options: Unpack[Options],
) -> _C.TrainingResult:
    """Fine-tunes a pretrained model, and leaves a Transformers folder with a report.

    The data is a file, a data frame, or `texts` with `labels`, in the forms that docs/tasks.md
    gives; the same goes for validation. `callback` is called after each step, and returns False to
    stop the run. Stopping writes a checkpoint, and so do Ctrl-C, SIGTERM and an exception in the
    callback before they take effect. Under mpirun, all ranks make one call and train one model.

    A model object is trained in place, with its `tokenizer` if that is not the one that it was
    loaded with. `compute_metrics` gets an EvalPrediction at each validation, and adds metrics.
    """
    files: dict[str, Table] = {
        "train_file": train_file,
        "validation_file": validation_file,
        "test_file": test_file,
        "unlabeled_file": unlabeled_file,
    }
    given = {"texts": texts, **files, "output_dir": output_dir, "compute_metrics": compute_metrics}
    run = _Run(
        files,
        partial(_source, "train_file", train_file, "texts", texts, labels),
        partial(
            _source,
            "validation_file",
            validation_file,
            "validation_texts",
            validation_texts,
            validation_labels,
        ),
        output_dir,
        _command(model_name_or_path, given, options),
        callback,
        compute_metrics,
    )
    model = model_name_or_path
    if not isinstance(model, Module):
        if tokenizer is not None:
            raise ValueError("a tokenizer is for a model object; a folder has its own")
        return run.train(os.fspath(model), set(), options)
    check_model(model, cast(dict[str, Any], options))
    with saved_copy(model, tokenizer) as folder:
        result = run.train(folder, frozen_parameters(model), options)
    if result.finished:
        take_trained_weights(model, output_dir)
    return result


_Source = _C.DataFile | Callable[[_C.Schema], _C.Examples] | None


@dataclass
class _Run:
    """What finetune was given beside the model and the options."""

    files: dict[str, Table]
    open_training: Callable[[], _Source]
    open_validation: Callable[[], _Source]
    output_dir: Path
    command: str
    callback: Callable[[_C.StepReport], object] | None
    compute_metrics: ComputeMetrics | None

    def train(self, model: str, frozen: set[str], options: Options) -> _C.TrainingResult:
        files, test_file, group = self.files, self.files["test_file"], _C.Group.world()
        is_first = group.rank() == 0
        progress = Progress(not options.pop("disable_tqdm", False) and is_first and is_watched())
        wants_test = options.pop("do_predict", False)
        if (wants_test or options.keys() & OutputKeywords.__annotations__) and test_file is None:
            raise ValueError("do_predict, top_k, keep_columns and output_file need a test_file")
        names = class_names(files["train_file"], options.get("label_column_name"))
        if names and options.get("task") not in ("regression", "embedding", "reranking"):
            options.setdefault("label_names", names)

        device, precision = pop_machine(options)
        settings = _C.FinetuneOptions(
            model, self.output_dir, device, precision, group, self.command
        )
        output = _C.OutputOptions()
        require_a_file_for_columns(options, *files.values())
        set_options(options, settings, output, others=[*files, *Options.__annotations__])
        settings.will_predict = test_file is not None
        settings.frozen_parameters = frozen
        if test_file is not None and is_first:
            output.output_file = options.get("output_file") or settings.predictions_file()
            settings.guard([file for file in files.values() if is_path(file)], output.output_file)

        training = self.open_training()
        if training is None:
            raise ValueError("finetune needs a train_file, or texts and labels")
        validation = self.open_validation()
        unlabeled, test = (
            None if files[name] is None else open_table(files[name], name)
            for name in ("unlabeled_file", "test_file")
        )
        metrics = None if self.compute_metrics is None else CheckedMetrics(self.compute_metrics)

        def wants_to_stop(report: _C.StepReport) -> bool:
            progress.step(report)
            answer = self.callback(report) if self.callback else None
            return answer is not None and not answer

        with _sigterm_as_exception(), contextlib.closing(progress):
            result = _C.finetune(
                settings,
                training,
                validation,
                unlabeled,
                wants_to_stop,
                progress.say,
                warn,
                metrics,
            )
        if test is not None and result.finished and is_first:
            kept: Any = {
                key: x for key, x in options.items() if key in TaskKeywords.__annotations__
            }
            pipeline = Pipeline(self.output_dir, device=device, **kept)
            pipeline._write(test, settings.test_columns(), output, progress.say)
        return result


def _command(model: object, data: Mapping[str, object], options: Mapping[str, object]) -> str:
    """For the full report."""
    given = [
        f"{name}={os.fspath(x)!r}" if isinstance(x, str | os.PathLike) else f"{name}=..."
        for name, x in data.items()
        if x is not None
    ]
    keywords = [f"{name}={value!r}" for name, value in options.items()]
    name = repr(os.fspath(model)) if isinstance(model, str | os.PathLike) else "model"
    return f"tg.finetune({', '.join([name, *given, *keywords])})"


def _source(
    table_name: str, table: Table, name: str, texts: Texts | None, labels: Iterable[object] | None
) -> _Source:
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
