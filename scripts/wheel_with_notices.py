"""Builds a wheel that bundles its native libraries, with the licence notice of each."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Their code is compiled into ours.
HEADER_PACKAGES = ["libcli11-dev", "libeigen3-dev", "libprotozero-dev", "nlohmann-json3-dev"]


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
    pybind11 = Path(sys.prefix).glob("lib/*/site-packages/pybind11-*.dist-info/licenses/LICENSE")
    shutil.copy(next(pybind11), licences / "pybind11.txt")


def main() -> None:
    destination = Path(sys.argv[1])
    destination.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run("pip", "wheel", "--no-deps", "--wheel-dir", work / "plain", ROOT)
        run("auditwheel", "repair", "--wheel-dir", work / "bundled", only(work, "plain/*.whl"))
        run("wheel", "unpack", "--dest", work / "open", only(work, "bundled/*.whl"))
        add_notices(only(work, "open/*"))
        print(run("wheel", "pack", "--dest-dir", destination, only(work, "open/*")), end="")


if __name__ == "__main__":
    main()
