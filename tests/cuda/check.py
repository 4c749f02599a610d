#!/usr/bin/env python3
"""Runs every check of the CUDA backend, each in a process of its own and past any failure.

It runs from a checkout or from the unpacked bundle. docs/cuda.md describes it.
"""

import argparse
import contextlib
import importlib.util
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
# What the backend does not do by default. One that fails is reported, and fails nothing else.
EXPERIMENTS = [
    "no_cudnn",
    "padded_attention",
    "exact_slots",
    "rounded_slots",
    "zeroed_attention",
    "bias_gradient_epilogue",
    "exact_tokens",
    "separate_uploads",
]
SWITCHES = os.environ.get("TAPEGRAD_CUDA_SWITCHES", "")
GRADIENTS = "OnGpu.BertsGradientsInBFloat16AreNearThoseInFloat32"


@dataclass
class Check:
    group: str
    name: str
    command: list
    seconds: int = 120
    environment: dict = field(default_factory=dict)
    # The output of a check that passes. GoogleTest and pytest exit with 0 from a skipped test.
    expected: str = ""
    status: int = 0
    switch: str = ""


def libraries():
    """Ours, then NVIDIA's: the toolkit's, or else those that came with PyTorch."""
    folders = [BUILD, BUILD / "lib", os.environ.get("LD_LIBRARY_PATH", "/usr/local/cuda/lib64")]
    if nvidia := importlib.util.find_spec("nvidia"):
        folders += sorted(Path(nvidia.submodule_search_locations[0]).glob("*/lib"))
    return ":".join(map(str, folders))


OURS = {"LD_LIBRARY_PATH": libraries(), "PYTHONPATH": str(BUILD / "python")}


def run(check):
    """The verdict, and the output."""
    switches = ",".join(filter(None, [SWITCHES, check.switch]))
    environment = os.environ | check.environment | {"TAPEGRAD_CUDA_SWITCHES": switches}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                check.command,
                cwd=ROOT,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            return "FAILED", str(error)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(check.seconds)
        status = process.returncode
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        log.seek(0)
        output = log.read()
    if status is None:
        return "UNFINISHED", output
    if status == 0 and "needs another GPU" in output:
        return "skipped", output
    return "passed" if status == check.status and check.expected in output else "FAILED", output


def gtest(group, program, name, prefix=(), **options):
    command = [*prefix, BUILD / "tests" / program, f"--gtest_filter={name}"]
    options = {"environment": OURS, "expected": "[  PASSED  ] 1 test"} | options
    return Check(group, name, command, **options)


def gtest_names(program):
    command = [BUILD / "tests" / program, "--gtest_list_tests"]
    _, output = run(Check("", "", command, environment=OURS))
    suites = re.findall(r"^(\w+\.)\n((?:  \w+\n)+)", output, re.M)
    names = [suite + name for suite, tests in suites for name in tests.split()]
    # Where none can be listed, one check that fails shows why.
    return [name for name in names if "DISABLED" not in name] or ["*"]


def python_checks(backend):
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    environment = OURS | {"TAPEGRAD_PRETRAINED": str(BUILD / "pretrained")}
    tests = "tests/python/test_cuda.py"
    _, output = run(Check("", "", [*pytest, "--collect-only", tests], environment=environment))
    names = re.findall(rf"^{tests}::(\w+\[{backend}\b.*)", output, re.M) or ["none_was_found"]
    return [
        Check("python", name, [*pytest, f"{tests}::{name}"], 240, environment, "1 passed")
        for name in names
    ]


def sanitizer_checks():
    def under(tool, name, *flags, **options):
        prefix = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        check = gtest(
            tool, "gpu_test", name, prefix, seconds=240, switch="separate_blocks", **options
        )
        check.command += flags
        return check

    # That test's failed cudaMalloc would count as an error.
    names = [name for name in gtest_names("gpu_test") if "RunningOutOfMemory" not in name]
    overrun = "Cuda.DISABLED_AnOverrunForTheSanitizersToFind"
    return [
        under(
            "memcheck",
            overrun,
            "--gtest_also_run_disabled_tests",
            expected="Invalid __global__ read",
            status=1,
        ),
        *(under("memcheck", name) for name in names),
        *(under("racecheck", name) for name in names if re.search("InValue|ColumnSums", name)),
    ]


def timed_checks(folder):
    steps = ["env", f"LD_LIBRARY_PATH={OURS['LD_LIBRARY_PATH']}", BUILD / "bin/gpu_steps"]
    bench = [sys.executable, "benchmarks/gpu_bench.py"]
    checks = []
    for batches in "short", "long":
        trace = folder / f"trace-{batches}.json"
        command = [*bench, "--only", batches, "--profile", trace, *steps]
        checks.append(Check("profile", batches, command))
    for peer in "eager", "graphs", "compiled":
        for batches in "short", "long":
            command = [*bench, "--only", batches, "--peer", peer, *steps]
            checks.append(Check("benchmark", f"{batches} {peer}", command, 400))
    return checks


def untimed_checks(emulated):
    ops = "emulated_cuda_test" if emulated else "gpu_test"
    models = "emulated_model_test" if emulated else "gpu_model_test"
    checks = [gtest("test", x, name) for x in (ops, models) for name in gtest_names(x)]
    checks += python_checks("emulated" if emulated else "gpu")
    for switch in EXPERIMENTS:
        check = gtest("experiment", models, GRADIENTS, switch=switch)
        check.name = switch
        checks.append(check)
    return checks if emulated else checks + sanitizer_checks()


def versions():
    module = Check("", "", ["ldd", *BUILD.glob("libtapegrad_cu*.so")], environment=OURS)
    found = re.findall(r"=> (\S*lib(?:cublas|cudnn|nvrtc)\S*)|(\S+ => not found)", run(module)[1])
    lines = sorted({str(Path(path).resolve()) if path else missing for path, missing in found})
    cudnn = "import ctypes; print('cuDNN', ctypes.CDLL('libcudnn.so.9').cudnnGetVersion())"
    blas = "import ctypes; print('cuBLASLt', ctypes.CDLL('libcublasLt.so.13').cublasLtGetVersion())"
    torch = "import sys, torch; print('PyTorch', torch.__version__, 'on Python', sys.version)"
    for command, environment in [
        (["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv"], {}),
        ([sys.executable, "-c", cudnn], OURS),
        ([sys.executable, "-c", blas], OURS),
        ([sys.executable, "-c", torch], {}),
    ]:
        lines.append(run(Check("", "", command, environment=environment))[1].strip())
    lines += [path.name for path in BUILD.glob("python/tapegrad/_C.*.so")]
    return "\n".join([*lines, f"switches: {SWITCHES}\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the summary, the logs and the profiles")
    parser.add_argument("--only", default="", help="a regular expression for the summary's names")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count(), 8))
    parser.add_argument("--emulated", action="store_true", help="the checks that need no GPU")
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "versions.txt").write_text(versions())

    def perform(check):
        start = time.monotonic()
        verdict, output = run(check)
        line = f"{verdict}: {check.group} {check.name} ({time.monotonic() - start:.0f} s)\n"
        # Written at once, since the whole run may be cut short.
        log = "tests.txt" if check not in timed else f"{check.group}.txt"
        for name, text in ("summary.txt", line), (log, f"== {line}{output}\n"):
            with (folder / name).open("a") as file:
                file.write(text)
        print(line + output * (check.group == "benchmark"), end="", flush=True)
        return verdict in ("passed", "skipped") or check.group == "experiment"

    def chosen(checks):
        return [x for x in checks if re.search(options.only, f"{x.group} {x.name}")]

    timed = [] if options.emulated else chosen(timed_checks(folder))
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(perform, chosen(untimed_checks(options.emulated))))
    results += map(perform, timed)
    print(f"{results.count(False)} of {len(results)} checks failed")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
