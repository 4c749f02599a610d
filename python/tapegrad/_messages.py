"""Where the engine's messages go: to the logger called "tapegrad", or to `warnings`."""

import logging
import warnings

logger = logging.getLogger("tapegrad")


def warn(message: str) -> None:
    """For the engine to call, from within a function that the user called."""
    warnings.warn(message, stacklevel=3)
