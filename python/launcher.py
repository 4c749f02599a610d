#!/usr/bin/env python
"""pip puts this on the PATH under a program's name. The program lies beside its library."""

# Neither tapegrad nor pathlib is imported, as each would delay the start.
# ruff: noqa: PTH118, PTH119

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("tapegrad")
assert package and package.submodule_search_locations
program = os.path.join(package.submodule_search_locations[0], os.path.basename(__file__))
for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execv(program, sys.argv)
