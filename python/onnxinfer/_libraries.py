"""Turns the loader's complaint about one library into the names of all packages to install."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Those that Debian does not name after the library.
_PACKAGES = {
    r"libgst(reamer|base)-": "libgstreamer1.0-0",
    r"libgstanalytics-": "libgstreamer-plugins-bad1.0-0",
    r"libgst": "gstreamer1.0-plugins-base",
    r"libg(lib|object|module|io)-": "libglib2.0-0",
    r"libz\.": "zlib1g",
}


def _package_of(library: str) -> str:
    for pattern, package in _PACKAGES.items():
        if re.match(pattern, library):
            return package
    name, _, version = library.lower().replace("_", "-").partition(".so.")
    return name + ("-" if name[-1].isdigit() else "") + version


def _all_missing() -> list[str]:
    if not shutil.which("ldd"):
        return []
    listing = subprocess.run(["ldd", *Path(__file__).parent.glob("_native*.so")],
                             capture_output=True, text=True, errors="replace").stdout
    return re.findall(r"(\S+) => not found", listing)


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        first = re.match(r"(lib\S+): cannot open shared object file", str(error))
        if not first:
            raise
        libraries = sorted({first[1], *_all_missing()})
        packages = sorted(set(map(_package_of, libraries)))
        raise ImportError(f"onnxinfer needs {', '.join(libraries)}; on Debian, run: "
                          f"sudo apt-get install {' '.join(packages)}", name=error.name) from None
