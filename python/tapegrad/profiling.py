"""Where the time and the memory go."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from tapegrad import _C

GroupBy = Literal["module", "op"]


class profile:
    """Records every op in its `with` block, on any thread. Read it once the block has ended."""

    def __init__(self) -> None:
        self._ended: _C.Profile | None = None

    def __enter__(self) -> Self:
        self._running = _C.Profile()
        return self

    def __exit__(self, *_error: object) -> None:
        self._running.stop()
        self._ended = self._running

    def rows(self, group_by: GroupBy = "module") -> list[_C.ProfileRow]:
        """A row for each op and pass, and each module unless grouped by op. The slowest first."""
        return self._result().rows(_is_by_op(group_by))

    def table(self, group_by: GroupBy = "module", row_limit: int | None = None) -> str:
        """Those rows as text, with their total."""
        return self._result().table(_is_by_op(group_by), row_limit)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes a JSON file that Perfetto opens."""
        Path(path).write_text(self._result().chrome_trace(), encoding="utf-8")

    def _result(self) -> _C.Profile:
        if self._ended is None:
            raise RuntimeError("a profile can be read only after its `with` block has ended")
        return self._ended


@contextlib.contextmanager
def memory_log(path: str | os.PathLike[str]) -> Iterator[None]:
    """Writes each allocation, alias and release in its `with` block to a TSV file."""
    with contextlib.closing(_C.MemoryLog(path)):
        yield


def _is_by_op(group_by: GroupBy) -> bool:
    if group_by not in ("module", "op"):
        raise ValueError(f"group_by must be 'module' or 'op', got {group_by!r}")
    return group_by == "op"
