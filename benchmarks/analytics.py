"""Scores tracks, counts, tiles, redaction and broadcast video against labelled footage."""

import argparse
from importlib import import_module
from pathlib import Path

from common import Targets, exit_with

MEASURES = ("tracking", "counting", "tiles", "redaction", "broadcast")


def measure() -> bool:
    parser = argparse.ArgumentParser("benchmarks/analytics", description=__doc__)
    parser.add_argument("--street", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--measure", action="append", choices=MEASURES,
                        help="only this; it may be repeated")
    options = parser.parse_args()
    targets = Targets()
    for name in options.measure or MEASURES:
        import_module(name).measure(options.street, targets)
    return targets.report()


if __name__ == "__main__":
    exit_with(measure)
