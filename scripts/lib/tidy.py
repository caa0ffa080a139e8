"""Runs clang-tidy on those units of a build that have not already passed as they now are."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Earlier versions take three times as long, since they match each check in system headers too.
TIDY = "clang-tidy-22"
# It is other projects' code.
LEFT_OUT = ROOT / "accelerators/gpu/vulkan/libraries.cpp"
GENERATED = "pipelines/server/web/page_resource.c"
KEPT_SECONDS = 30 * 24 * 3600


def output_of(command: list[str], folder: Path = ROOT) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def digest_of(contents: bytes) -> str:
    """The same in any checkout."""
    return hashlib.sha256(contents.replace(bytes(ROOT), b"")).hexdigest()


@functools.cache
def file_digest(file: Path) -> str:
    return digest_of(bytes(file) + file.read_bytes())


@functools.cache
def conditions() -> str:
    settings = output_of(["git", "ls-files", "--cached", "--others", "--exclude-standard",
                          "*.clang-tidy"]).splitlines()
    return output_of([TIDY, "--version"]).splitlines()[0] + "".join(
        file_digest(ROOT / name) for name in settings)


def key_of(build: Path, command: str) -> str:
    """Of all that the verdict depends on. Whole files count, since comments can silence a check."""
    words = [word for word in shlex.split(command) if word != "ccache"]
    # Meson ends each command with the flags for its outputs, and then the source.
    listing = output_of([*words[:words.index("-MD")], "-M", words[-1]], build)
    files = shlex.split(listing.replace("\\\n", " "))[1:]
    return digest_of(" ".join([conditions(), *words,
                               *(file_digest(build / name) for name in files)]).encode())


def passes(build: Path, verdicts: Path, unit: Path, command: str) -> bool:
    verdict = verdicts / key_of(build, command)
    if not verdict.exists():
        result = subprocess.run([TIDY, "-p", build, "--quiet", unit], stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, text=True)
        # The warnings that it counts are those that it hid, in the system's headers.
        print(re.sub(r"(?m)^\d+ warnings? generated\.\n", "", result.stdout), end="", flush=True)
        if result.returncode != 0:
            return False
    verdict.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("verdicts", type=Path, help="a folder for what has passed")
    parser.add_argument("sources", type=Path, nargs="*", help="default: every unit")
    args = parser.parse_args()
    build: Path = args.build.resolve()
    args.verdicts.mkdir(parents=True, exist_ok=True)

    units = [((build / entry["file"]).resolve(), entry["command"])
             for entry in json.loads((build / "compile_commands.json").read_text())]
    # Another project's sources, such as nanobind's, are compiled too.
    units = [(unit, command) for unit, command in units if unit.is_relative_to(ROOT)]
    wanted = {source.resolve() for source in args.sources} or {unit for unit, _ in units}
    if unbuilt := wanted - {unit for unit, _ in units}:
        print("Not in this build, so not checked:", *sorted(unbuilt), file=sys.stderr)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = [pool.submit(passes, build, args.verdicts, unit, command)
                   for unit, command in units if unit in wanted - {LEFT_OUT, build / GENERATED}]

    for verdict in args.verdicts.iterdir():
        if verdict.stat().st_mtime < time.time() - KEPT_SECONDS:
            verdict.unlink()
    return 0 if all(result.result() for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
