"""A step on each engine, with the best settings found for it.

Each imports its own libraries, so that a process holds one engine's threads and memory.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from workloads import PRECISIONS, Batch, Workload

# Returns the logits, or what else the engines must agree on, as something that NumPy can read.
Step = Callable[[Batch], Any]
# From the work, its folder and the number of threads.
Engine = Callable[[Workload, Path, int], Step]


def in_each_precision(engine: Callable[..., Step]) -> dict[str, Engine]:
    """Ours. The plain name is float32's."""
    names = {name: "tapegrad" if name == "float32" else f"tapegrad-{name}" for name in PRECISIONS}
    return {names[name]: partial(engine, precision=name) for name in PRECISIONS}
