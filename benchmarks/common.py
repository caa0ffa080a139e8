"""Where things are, and how results are printed."""

import copy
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


def parts_of(model: str, outputs: list[Array]) -> list[Array]:
    """Boxes and scores apart, also for a variant such as yolov8n_nncf."""
    axes = [axis for name, axis in BOX_AXES.items() if f"{model}_".startswith(f"{name}_")]
    return [*np.split(outputs[0], [4], axes[0]), *outputs[1:]] if axes else outputs


def relative_errors(model: str, actual: list[Array], expected: list[Array],
                    order: float = np.inf) -> list[float]:
    """The difference's norm over the expected values' norm, for each output, boxes and scores
    apart. With the default order, that is the largest difference over the largest value."""
    def norm(values: Array) -> float:
        return float(np.linalg.norm(values.astype(np.float64).ravel(), order)) if values.size else 0

    def error(ours: Array, theirs: Array) -> float:
        if ours.shape != theirs.shape:
            return np.inf
        difference = norm(ours.astype(np.float64) - theirs)
        return float(np.nan_to_num(difference / (norm(theirs) or 1), nan=np.inf))

    return list(map(error, parts_of(model, actual), parts_of(model, expected)))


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

    MISSED = "**missed**"

    def __init__(self) -> None:
        self.rows: list[tuple[str, str, str, str]] = []
        self._lack: str | None = None

    def unless(self, lack: str | None) -> "Targets":
        """The same table, for rows that do not count if the processor lacks something."""
        view = copy.copy(self)
        view._lack = lack
        return view

    def add(self, measure: str, result: str, target: str, met: bool) -> None:
        self.rows.append((measure, "–", target, f"unmeasured: {self._lack}") if self._lack else
                         (measure, result, target, "met" if met else self.MISSED))

    def at_least(self, measure: str, ratio: float, least: float) -> None:
        self.add(measure, f"{ratio:.2f}×", f"at least {least}×", ratio >= least)

    def at_most(self, measure: str, ratio: float, most: float) -> None:
        self.add(measure, f"{ratio:.2f}×", f"at most {most}×", ratio <= most)

    def error_within(self, measure: str, error: float, most: float) -> None:
        self.add(measure, f"{error:.1e}", f"at most {most:g}", error <= most)

    def loss_within(self, measure: str, points: float, most: float) -> None:
        self.add(measure, f"{points:.2f}", f"at most {most:g}", points <= most)

    def report(self) -> bool:
        """Returns whether none was missed."""
        print_heading("Targets", "Each from this run alone.", ["Measure", "Result", "Target", ""])
        for row in self.rows:
            print_row(*row)
        return all(verdict != self.MISSED for *_, verdict in self.rows)
