"""Counts the GoogleTest cases of the last `meson test`, which itself counts only executables."""

import argparse
import json
import os
import sys
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

EXCUSED_SKIPS = Path(__file__).resolve().parents[2] / "tests/excused-skips.txt"


def skip_outcome(name: str) -> str:
    """With ONNXINFER_TEST_STRICTLY, a skip fails unless the list excuses it."""
    patterns = [line for line in EXCUSED_SKIPS.read_text().splitlines() if not line.startswith("#")]
    if (not os.environ.get("ONNXINFER_TEST_STRICTLY") or
            any(fnmatchcase(name, pattern) for pattern in patterns)):
        return "skipped"
    print(f"error: skipped, and not in {EXCUSED_SKIPS.name}: {name}", file=sys.stderr)
    return "failed"


def outcome(place: str, case: ElementTree.Element) -> str:
    if case.find("failure") is not None:
        return "failed"
    if case.get("result") == "completed":
        return "passed"
    # GoogleTest puts the file and the line before the reason.
    reason = case.findtext("skipped", "").partition("\n")[2]
    return skip_outcome(f"{place}/{case.get('classname')}.{case.get('name')}: {reason}")


def count_cases(build: Path, name: str) -> Counter[str]:
    """Empty for a test that is not a GoogleTest, or that died before it had written its report."""
    try:
        cases = ElementTree.parse(build / f"{name}.xml").iter("testcase")
    except (OSError, ElementTree.ParseError):
        return Counter()
    return Counter(outcome(f"{build.name}/{name}", case) for case in cases)


def count_test(build: Path, test: dict[str, Any]) -> Counter[str]:
    name = test["name"].rpartition(" / ")[2]  # Meson puts the suite before it.
    counts = count_cases(build, name)
    if test["result"] not in ("OK", "EXPECTEDFAIL", "SKIP"):
        # A crash, a timeout or a leak found at exit belongs to no case.
        counts["failed"] = max(counts["failed"], 1)
    elif not counts:
        counts[skip_outcome(f"{build.name}/{name}") if test["result"] == "SKIP" else "passed"] = 1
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
