"""Where things are, and how results are printed."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Inputs = dict[str, Array]
Run = Callable[[], object]
# The outputs in the graph's order, and the ways to run again that are worth timing.
Loaded = tuple[list[Array], list[Run]]

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
CACHE = Path(os.environ["ONNXINFER_CACHE"])  # environment.sh sets it.

# Where boxes and scores share an output: the axis, counted from the last, on which boxes are first.
BOX_AXES = {"yolov8n": -2, "yolo11n": -2, "yolox_nano": -1}


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def onnxinfer(*arguments: object) -> str:
    return output_of(BUILD / "tools" / "onnxinfer", *arguments)


def agree(ours: list[Array], theirs: list[Array], tolerance: float) -> bool:
    """Compares value by value, so that large boxes cannot hide wrong scores.

    The order of additions alone moves ONNX Runtime's own results by more than 1e-4.
    """
    def close(actual: Array, expected: Array) -> bool:
        margin = max(1e-3, tolerance * float(np.abs(expected).max(initial=0)))
        return (actual.squeeze().shape == expected.squeeze().shape and
                np.allclose(actual.squeeze(), expected.squeeze(), 1e-3, margin))

    return len(ours) == len(theirs) and all(map(close, ours, theirs))


def relative_errors(model: str, actual: list[Array], expected: list[Array]) -> list[float]:
    """The largest difference over the largest value, for each output, boxes and scores apart."""
    def parts(outputs: list[Array]) -> list[Array]:
        axis = BOX_AXES.get(model)
        return list(np.split(outputs[0], [4], axis)) if axis else outputs

    def error(ours: Array, theirs: Array) -> float:
        if ours.shape != theirs.shape:
            return np.inf
        difference = np.abs(ours.astype(np.float64) - theirs).max(initial=0)
        return float(np.nan_to_num(difference / (np.abs(theirs).max(initial=0) or 1), nan=np.inf))

    return list(map(error, parts(actual), parts(expected)))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def exit_with(measure: Callable[[], bool]) -> None:
    """`measure` returns whether its targets were met."""
    try:
        sys.exit(0 if measure() else "error: a target was missed")
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {error.cmd[0]} failed with status {error.returncode}")
    except RuntimeError as error:
        sys.exit(f"error: {error}")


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
