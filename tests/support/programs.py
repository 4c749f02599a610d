"""Runs programs as a user would."""

import subprocess


def run(*command, status=0, **options):
    """Fails unless the command ends with `status`."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == status, result.stderr
    return result
