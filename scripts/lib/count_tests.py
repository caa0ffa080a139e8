"""Counts the GoogleTest cases of the last `meson test`, which itself counts only executables."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None:
        return "failed"
    return "passed" if case.get("result") == "completed" else "skipped"


def count_cases(build: Path, name: str) -> Counter[str]:
    """Empty for a test that is not a GoogleTest, or that died before it had written its report."""
    report = build / f"{name.rpartition(' / ')[2]}.xml"  # Meson puts the suite before the name.
    try:
        return Counter(map(outcome, ElementTree.parse(report).iter("testcase")))
    except (OSError, ElementTree.ParseError):
        return Counter()


def count_test(build: Path, test: dict[str, Any]) -> Counter[str]:
    counts = count_cases(build, test["name"])
    if test["result"] not in ("OK", "EXPECTEDFAIL", "SKIP"):
        # A crash, a timeout or a leak found at exit belongs to no case.
        counts["failed"] = max(counts["failed"], 1)
    elif not counts:
        counts["skipped" if test["result"] == "SKIP" else "passed"] = 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    build: Path = parser.parse_args().build

    log = build / "meson-logs" / "testlog.json"
    counts: Counter[str] = Counter()
    for line in log.read_bytes().splitlines() if log.exists() else []:
        counts += count_test(build, json.loads(line))
    if not counts:
        print("error: no test ran", file=sys.stderr)
    print(", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "skipped")))
    return 1 if counts["failed"] or not counts else 0


if __name__ == "__main__":
    sys.exit(main())
