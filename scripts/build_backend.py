"""scikit-build-core, with cuDNN's frontend as a further requirement where nvcc is found."""

import shutil
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    frontend = ["nvidia-cudnn-frontend==1.18.0"] if shutil.which("nvcc") else []
    return [*build.get_requires_for_build_wheel(config_settings), *frontend]
