"""Meson, as pip's build runs it: with Clang, and with one message for all that is missing."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

PACKAGES = """
    cmake dpkg-dev libcairo2-dev libcsv-dev libfmt-dev libgstreamer-plugins-base1.0-dev
    libgstreamer1.0-dev libhwy-dev libonnx-dev libopencv-core-dev libopencv-imgproc-dev
    libpango1.0-dev libprotobuf-dev libyaml-dev ninja-build nlohmann-json3-dev pkgconf
    protobuf-compiler xz-utils
""".split()


def llvm_tool(name: str) -> str | None:
    """The version that CI checks with comes first, as in scripts/setup."""
    return next(filter(shutil.which, [f"{name}-19", name]), None)


def is_installed(package: str) -> bool:
    status = subprocess.run(["dpkg-query", "-W", "-f", "${db:Status-Status}", package],
                            capture_output=True, text=True).stdout
    return status.startswith("installed")


def missing_packages() -> list[str]:
    missing = [package for package in PACKAGES if not is_installed(package)]
    # XNNPACK is built with it, whatever builds the rest.
    if not llvm_tool("clang++"):
        missing += ["clang-19", "lld-19"]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("python3-dev")
    return missing


def choose_clang() -> None:
    compiler, c_compiler = llvm_tool("clang++"), llvm_tool("clang")
    if os.environ.get("CXX") or not compiler or not c_compiler:
        return
    os.environ["CC"] = c_compiler
    os.environ["CXX"] = f"ccache {compiler}" if shutil.which("ccache") else compiler
    if llvm_tool("ld.lld"):
        os.environ.setdefault("CXX_LD", "lld")


def main() -> None:
    if sys.argv[1:2] == ["setup"]:
        if shutil.which("dpkg-query") and (missing := missing_packages()):
            sys.exit("error: building onnxinfer needs more packages; run: "
                     f"sudo apt-get install {' '.join(missing)}")
        choose_clang()
    os.execv(sys.executable, [sys.executable, "-m", "mesonbuild.mesonmain", *sys.argv[1:]])


if __name__ == "__main__":
    main()
