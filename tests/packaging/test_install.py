"""Each way to install, in a new environment outside the checkout. `make test-install` runs this."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.fixtures import ROOT, TINY, TINY_WHISPER
from support.ranks import MPIRUN
from support.whisper_cases import sound, write_wav

(WHEEL,) = (ROOT / "dist").glob("tapegrad-*.whl")
CUDA_WHEEL = next((ROOT / "dist").glob("tapegrad_cuda-*.whl"), None)
NO_DRIVER = "no NVIDIA driver is installed"
MODULES = "env/lib/*/site-packages/tapegrad/libtapegrad_cu*.so"
SOURCES = {"wheel": WHEEL, "folder": ROOT, "git": f"git+file://{ROOT}"}


def shell(command):
    environment = {**os.environ, "PATH": f"{Path('env/bin').resolve()}:{os.environ['PATH']}"}
    environment.pop("LD_LIBRARY_PATH", None)
    return subprocess.run(
        command, shell=True, check=True, env=environment, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.parametrize("source", SOURCES)
def test_an_install_gives_the_package_and_the_programs(source):
    shell(f"{sys.executable} -m venv env && env/bin/pip install --quiet '{SOURCES[source]}'")
    installed = {package["name"] for package in json.loads(shell("pip list --format json"))}
    assert installed - {"pip", "setuptools"} == {"numpy", "tapegrad"}

    shell(
        f"bert_finetune train --model_name_or_path {TINY} --train_file reviews.csv --output_dir out"
    )
    printed = shell("echo good | bert_finetune predict --model_name_or_path out --test_file -")
    script = "import json, tapegrad as tg; print(json.dumps(tg.Pipeline('out')('good')[0]))"
    assert json.loads(shell(f'python -c "{script}"')) == json.loads(printed)

    write_wav("tone.wav", sound(1))
    printed = shell(f"whisper_transcribe --model_name_or_path {TINY_WHISPER} --timestamps tone.wav")
    assert json.loads(printed)["segments"]
    script = "import tapegrad as tg; assert tg.distributed.all_reduce(1).item() == 2"
    shell(f'{" ".join(MPIRUN)} -n 2 python -c "{script}"')

    built = source != "wheel" and shutil.which("nvcc")
    assert gpu_complaints() == ({NO_DRIVER} if built else {"this installation has no CUDA backend"})


def gpu_complaints():
    """What the program and the package say when they are asked for a GPU that is not there."""
    printed = shell(
        f"bert_finetune predict --model_name_or_path {TINY} --test_file reviews.csv --device cuda"
        """ 2>&1; python -c 'import tapegrad as tg; tg.ones(1).cuda()' 2>&1; true"""
    )
    complaints = re.findall(r'there is no device "cuda:0": ([^(\n]*)', printed)
    assert len(complaints) == 2, printed
    return {complaint.strip() for complaint in complaints}


@pytest.mark.skipif(not CUDA_WHEEL, reason="built without the CUDA toolkit")
def test_the_second_wheel_adds_the_cuda_modules_with_nvidias_packages():
    shell(f"{sys.executable} -m venv env && env/bin/pip install --quiet {WHEEL} {CUDA_WHEEL}")
    assert gpu_complaints() == {NO_DRIVER}
    found = re.findall(r"lib(?:cublas|cudnn|nvrtc)\S* => (\S+)", shell(f"ldd {MODULES}"))
    assert len(found) >= 3
    assert all(Path(path).resolve().is_relative_to(Path("env").resolve()) for path in found)

    shell("pip uninstall --quiet --yes nvidia-cudnn-cu13")
    assert "cudnn" not in shell(f"ldd {MODULES.replace('cu*', 'cuda')}")
    assert gpu_complaints() == {NO_DRIVER}


def test_the_wheel_is_small_and_has_a_notice_for_each_library():
    assert WHEEL.stat().st_size <= 40e6
    with zipfile.ZipFile(WHEEL) as wheel:
        names = wheel.namelist()
        index = wheel.read(
            next(name for name in names if name.endswith("licenses/BUNDLED.txt"))
        ).decode()
    assert not any(re.search("libtapegrad_cu|cublas|cudnn|nvrtc", name) for name in names)
    assert {"tapegrad/py.typed", "tapegrad/_C.pyi"} <= set(names)
    libraries = [Path(name).name for name in names if name.startswith("tapegrad.libs/lib")]
    packages = dict(line.split(": ") for line in index.splitlines() if line.startswith("lib"))
    assert libraries
    for library in libraries:
        assert any(name.endswith(f"licenses/{packages[library].split()[0]}.txt") for name in names)
