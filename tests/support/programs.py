"""Runs programs as a user would."""

import subprocess
import sys
from pathlib import Path


def run(*command, status=0, **options):
    """Fails unless the command ends with `status`."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == status, result.stderr
    return result


def files_in(folder):
    """The content of each file in a folder, by name; but not the report, which has timings."""
    files = (path for path in Path(folder).iterdir() if path.is_file())
    return {path.name: path.read_bytes() for path in files if path.name != "report.html"}


def peak_memory(*command, status=0):
    """In bytes. A small Python starts it, as a child's count begins at its parent's size."""
    script = (
        "import resource, subprocess, sys\n"
        "status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    )
    return 1024 * int(run(sys.executable, "-c", script, *command, status=status).stdout)
