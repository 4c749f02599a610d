"""Builds a wheel that bundles its native libraries, with the licence notice of each.

Where nvcc is found, the CUDA modules go into a second wheel, tapegrad_cuda.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Their code is compiled into ours.
HEADER_PACKAGES = ["libcli11-dev", "libeigen3-dev", "libprotozero-dev", "nlohmann-json3-dev"]

# The CUDA modules take these libraries from NVIDIA's packages, which have them in these folders.
NVIDIA = {
    "libcublasLt.so.13": ("nvidia-cublas>=13,<14", "cu13"),
    "libnvrtc.so.13": ("nvidia-cuda-nvrtc>=13,<14", "cu13"),
    "libcudnn.so.9": ("nvidia-cudnn-cu13>=9.18.1,<10", "cudnn"),
}


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def package_of(bundled: Path) -> str:
    """The Debian package of a library, whose name auditwheel has given a hash."""
    original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", bundled.name)
    return run("dpkg-query", "--search", f"*/{original}").split(":")[0]


def add_notices(wheel: Path) -> None:
    licences = only(wheel, "*.dist-info") / "licenses"
    packages = {
        library.name: package_of(library) for library in sorted(wheel.glob("tapegrad.libs/lib*"))
    }
    packages |= {f"headers of {package}": package for package in HEADER_PACKAGES}

    index = [
        "Each of these is unmodified Debian code. `apt-get source PACKAGE=VERSION` fetches it.",
        "",
    ]
    for name, package in packages.items():
        index.append(
            f"{name}: {package} {run('dpkg-query', '--show', '--showformat=${Version}', package)}"
        )
        shutil.copy(f"/usr/share/doc/{package}/copyright", licences / f"{package}.txt")
    (licences / "BUNDLED.txt").write_text("\n".join(index) + "\n")

    # Debian's notices refer to these instead of repeating them.
    shutil.copytree("/usr/share/common-licenses", licences / "common-licenses")
    shutil.copy(licence_of("pybind11"), licences / "pybind11.txt")


def licence_of(package: str) -> Path:
    return only(Path(sys.prefix), f"lib/*/site-packages/{package}-*.dist-info/licenses/LICENSE*")


def move_cuda_modules(main: Path, cuda: Path) -> None:
    """Makes `cuda` an unpacked wheel that adds the modules to the package of `main`."""
    folders = ["", "/../tapegrad.libs", *(f"/../nvidia/{x}/lib" for _, x in NVIDIA.values())]
    run_path = ":".join(dict.fromkeys(f"$ORIGIN{folder}" for folder in folders))
    (cuda / "tapegrad").mkdir(parents=True)
    for module in main.glob("tapegrad/libtapegrad_cu*.so"):
        run("patchelf", "--set-rpath", run_path, module.rename(cuda / "tapegrad" / module.name))

    main_info = only(main, "*.dist-info")
    version = main_info.stem.partition("-")[2]
    info = cuda / f"tapegrad_cuda-{version}.dist-info"
    (info / "licenses").mkdir(parents=True)
    shutil.copy(main_info / "WHEEL", info)
    shutil.copy(ROOT / "LICENSE", info / "licenses")
    shutil.copy(licence_of("nvidia_cudnn_frontend"), info / "licenses/cudnn-frontend.txt")
    (info / "licenses/BUNDLED.txt").write_text(
        "The modules contain NVIDIA's CUDA runtime, under the CUDA Toolkit's licence agreement.\n"
    )
    requirements = [f"tapegrad=={version}", *(package for package, _ in NVIDIA.values())]
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: tapegrad-cuda\nVersion: {version}\n"
        "Summary: The CUDA backend of tapegrad\n"
        + "".join(f"Requires-Dist: {requirement}\n" for requirement in requirements)
    )


def main() -> None:
    destination = Path(sys.argv[1])
    destination.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run("pip", "wheel", "--no-deps", "--wheel-dir", work / "plain", ROOT)
        plain, excluded = only(work, "plain/*.whl"), (f"--exclude={name}" for name in NVIDIA)
        run("auditwheel", "repair", *excluded, "--wheel-dir", work / "bundled", plain)
        run("wheel", "unpack", "--dest", work / "open", only(work, "bundled/*.whl"))
        unpacked = only(work, "open/*")
        add_notices(unpacked)
        if (unpacked / "tapegrad/libtapegrad_cuda.so").exists():
            move_cuda_modules(unpacked, work / "open/cuda")
        for wheel in work.glob("open/*"):
            print(run("wheel", "pack", "--dest-dir", destination, wheel), end="")


if __name__ == "__main__":
    main()
