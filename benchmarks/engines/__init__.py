"""A step on each engine, with the best settings found for it, in float32.

Each imports its own libraries, so that a process holds one engine's threads and memory.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workloads import Batch, Workload

# Returns the logits, or what else the engines must agree on, as something that NumPy can read.
Step = Callable[[Batch], Any]
# From the work, its folder and the number of threads.
Engine = Callable[[Workload, Path, int], Step]
