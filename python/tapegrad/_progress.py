"""What `finetune` shows in a terminal or a notebook."""

import re
import sys
import time

from tapegrad._C import StepReport
from tapegrad._messages import logger

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # A terminal would obey them.


def is_watched() -> bool:
    """Whether standard error is a terminal or Jupyter's output."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """Messages go to the logger. If it is `shown`, they and a bar also go to standard error."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._bar = ""
        self._drawn_at = 0.0
        self._steps, self._seconds, self._loss = 0, 0.0, 0.0

    def say(self, message: str) -> None:
        logger.info(message)
        if self._shown:
            self._draw(_CONTROLS.sub(lambda match: repr(match[0])[1:-1], message), end="\n")

    def step(self, report: StepReport) -> None:
        self._steps += 1
        self._seconds += report.seconds
        self._loss += (report.loss - self._loss) / min(self._steps, 10)
        if not self._shown:
            return
        position = f"step {report.step}/{report.total_steps}"
        if scores := [f"{x} {y:.4f}" for x, y in report.logged.items() if x.startswith("eval_")]:
            self._draw("  ".join([position, *scores]), end="\n")
        if (
            self._bar
            and report.step < report.total_steps
            and time.monotonic() < self._drawn_at + 0.1
        ):
            return
        filled = "#" * (20 * report.step // report.total_steps)
        left = round(self._seconds / self._steps * (report.total_steps - report.step))
        self._draw(
            f"{position} [{filled:-<20}] loss {self._loss:.4f}  {left // 60}:{left % 60:02} left"
        )

    def close(self) -> None:
        if self._bar:
            self._draw(self._bar, end="\n")

    def _draw(self, line: str, end: str = "") -> None:
        """Over the bar. Notebooks know the carriage return, but not a terminal's way to erase."""
        print("\r" + line.ljust(len(self._bar)), end=end, file=sys.stderr, flush=True)
        self._bar, self._drawn_at = "" if end else line, time.monotonic()
