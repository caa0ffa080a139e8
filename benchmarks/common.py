"""Where things are, and how results are printed."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]
Inputs = dict[str, Array]

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
CACHE = Path(os.environ["ONNXINFER_CACHE"])  # environment.sh sets it.


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def onnxinfer(*arguments: object) -> str:
    return output_of(BUILD / "tools" / "onnxinfer", *arguments)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(title: str, method: str, columns: Iterable[str]) -> None:
    names = list(columns)
    print(f"\n## {title}\n\n{method}\n")
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


class Targets:
    """Collects the verdicts for the closing table."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, str, str, bool]] = []

    def at_least(self, measure: str, ratio: float, least: float) -> None:
        self.rows.append((measure, f"{ratio:.2f}×", f"at least {least}×", ratio >= least))

    def at_most(self, measure: str, ratio: float, most: float) -> None:
        self.rows.append((measure, f"{ratio:.2f}×", f"at most {most}×", ratio <= most))

    def error_within(self, measure: str, error: float, most: float) -> None:
        self.rows.append((measure, f"{error:.1e}", f"at most {most:g}", error <= most))

    def report(self) -> bool:
        """Returns whether all were met."""
        print_heading("Targets", "Each from this run alone.", ["Measure", "Result", "Target", ""])
        for *cells, met in self.rows:
            print_row(*cells, "met" if met else "**missed**")
        return all(met for *_, met in self.rows)
