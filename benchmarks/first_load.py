"""Times a model's first load on Vulkan, up to its first result, beside another build's."""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import BUILD, Targets, exit_with, print_heading, print_row


def first_load(command: Path, model: Path) -> tuple[float, float]:
    """Seconds of processor time and on the clock. Our cache and the driver's begin empty."""
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(("XDG_CACHE_HOME", "MESA_SHADER_CACHE_DIR",
                                "__GL_SHADER_DISK_CACHE_PATH"), folder)
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        subprocess.run([command, "run", model, "--device=gpu", "--no-fallback", "--out", folder],
                       env=os.environ | caches, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
                time.monotonic() - start)


def run() -> bool:
    parser = argparse.ArgumentParser(prog="benchmarks/first-load", description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("other", type=Path, metavar="COMMAND", help="the other build's onnxinfer")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--most", type=float, default=0.5,
                        help="the share of the other's time to stay within; default: %(default)s")
    args = parser.parse_args()

    commands = (BUILD / "tools/onnxinfer", args.other.resolve())
    rounds = [[first_load(command, args.model) for command in commands] for _ in range(args.rounds)]
    ours, theirs = ([statistics.median(times) for times in zip(*runs)] for runs in zip(*rounds))
    print_heading("First load", f"Medians of {args.rounds} new processes, which take turns.",
                  ["Build", "Processor time, s", "On the clock, s"])
    for name, times in (("This", ours), ("The other", theirs)):
        print_row(name, *(f"{seconds:.1f}" for seconds in times))
    targets = Targets()
    targets.at_most("Processor time: share of the other build's", ours[0] / theirs[0], args.most)
    return targets.report()


if __name__ == "__main__":
    exit_with(run)
