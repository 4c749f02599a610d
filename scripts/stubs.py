"""Prints the type stubs of the extension module, made from its signatures and docstrings."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    command = [sys.executable, "-m", "pybind11_stubgen", "tapegrad._C", "--exit-code", "-o", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    stubs = Path(folder, "tapegrad/_C.pyi").read_text()

# Members such as Tensor.float and Tensor.numpy hide the types and the module of those names.
stubs = re.sub(r"(?<=[:>\[,|] |.\[)(bool|int|float)\b(?=[\],:)]| [|=])", r"builtins.\1", stubs)
stubs = re.sub(r"(?<!import )\bnumpy\.", "np.", stubs).replace(
    "import numpy\n", "import numpy as np\n"
)
print("# Written by `make stubs`.\n# mypy: ignore-errors")
print(
    stubs.replace("import collections.abc\n", "import builtins\nimport collections.abc\n", 1),
    end="",
)
