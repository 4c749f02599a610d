"""Plants faults in the emulated GPU until each check has failed. `make gpu-faults` runs it.

Arguments are regular expressions that choose checks by name.
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from check import run, untimed_checks

# From the subtlest to the crudest. emulation/faults.h describes them.
FAULTS = [
    "last_sequence",
    "no_learning",
    "unrepeatable",
    "early_upload",
    "short_upload",
    "last_block",
    "no_launch",
]


def first_caught(check):
    for fault in ["", *FAULTS]:
        environment = check.environment | {"EMULATED_FAULT": fault}
        verdict, _ = run(replace(check, environment=environment, seconds=900))
        if verdict != "passed":
            break
    caught = verdict == "FAILED" and fault != ""
    finding = f"catches {fault}" if caught else f"{verdict.upper()} WITH THE FAULT {fault or None}"
    print(f"{check.name} {finding}", flush=True)
    return caught


if __name__ == "__main__":
    checks = [check for check in untimed_checks(emulated=True) if check.group != "experiment"]
    checks = [check for check in checks if re.search("|".join(sys.argv[1:]), check.name)]
    with ThreadPoolExecutor(2) as pool:
        sys.exit(not all(list(pool.map(first_caught, checks))))
