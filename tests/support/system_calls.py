"""Makes a program's system calls fail, or kills it at one, with strace."""

import os
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

CALLS = "pwrite64,fsync,close,?rename,?renameat,?unlink,unlinkat,?mkdir,mkdirat,?rmdir"


@dataclass
class Call:
    name: str
    number: int  # Among the calls of that name, from 1.
    paths: list[Path]
    offset: int | None  # Of a write.


def trace(command, *injections):
    """Runs the command, and gives its result with the calls that succeeded."""
    options = [f"--inject={injection}" for injection in injections]
    result = subprocess.run(
        ["strace", "-y", "-s0", "-o", "calls", f"--trace={CALLS}", *options, *map(str, command)],
        capture_output=True,
        text=True,
    )
    counts, calls = Counter(), []
    for name, arguments, status in re.findall(
        r"^(\w+)\((.*)\) += (\S+)", Path("calls").read_text(), re.MULTILINE
    ):
        counts[name] += 1
        paths = [
            Path(path).absolute() for path in re.findall(r'[<"]([^<>"]+)[>"](?![.])', arguments)
        ]
        offset = int(arguments.rsplit(",", 1)[1]) if name == "pwrite64" else None
        if status.isdigit():
            calls.append(Call(name, counts[name], paths, offset))
    return result, calls


def cut_the_power(calls):
    """Undoes what the calls did not sync: writes, and new names. Removals, the worst case, stay."""
    unsynced_from, unsynced_names = {}, []
    for call in calls:
        if call.name == "pwrite64":
            unsynced_from[call.paths[0]] = min(call.offset, unsynced_from.get(call.paths[0], 1e18))
        elif call.name == "fsync":
            unsynced_from.pop(call.paths[0], None)
            unsynced_names = [pair for pair in unsynced_names if pair[1].parent != call.paths[0]]
        elif call.name == "rename":
            old, new = call.paths
            unsynced_names.append((old, new))
            if old in unsynced_from:
                unsynced_from[new] = unsynced_from.pop(old)
    for path, size in unsynced_from.items():
        if path.exists():
            os.truncate(path, size)
    for old, new in reversed(unsynced_names):
        if new.exists():
            new.rename(old)
