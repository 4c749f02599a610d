"""Where the engine's messages go: to the logger called "tapegrad"."""

import logging

logger = logging.getLogger("tapegrad")
