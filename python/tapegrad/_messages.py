"""Where the engine's messages go: to the logger called "tapegrad", or to `warnings`."""

import itertools
import logging
import sys
import traceback
import warnings

logger = logging.getLogger("tapegrad")


def warn(message: str) -> None:
    """The warning names the user's line that called into the package."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe())
    )
    depth = len(list(itertools.takewhile(lambda name: name.startswith("tapegrad."), modules)))
    warnings.warn(message, stacklevel=depth + 1)
