"""The optimised graph on the tuned kernels, against the plain graph on the reference kernels."""

from contextlib import closing

import numpy as np

from common import Array, Targets, print_heading, print_row
from contenders import Probe
from models import GROUPS, Case

# Where boxes and scores share an output: the axis, counted from the last, on which boxes are first.
BOX_AXES = {"yolov8n": -2, "yolo11n": -2, "yolox_nano": -1}


def parts(case: Case, probe: Probe) -> list[Array]:
    with closing(probe):
        if axis := BOX_AXES.get(case.name):
            return list(np.split(probe.outputs[0], [4], axis))
        return probe.outputs


def relative_error(actual: Array, expected: Array) -> float:
    difference = np.abs(actual.astype(np.float64) - expected).max(initial=0)
    return float(np.nan_to_num(difference / (np.abs(expected).max(initial=0) or 1), nan=np.inf))


def measure(cases: list[Case], threads: int, targets: Targets) -> None:
    print_heading("Accuracy", "The largest difference from the reference kernels over their "
                  "largest value, for each output, with boxes and scores apart.",
                  ["Model", "Relative error"])
    worst: dict[bool, float] = {}
    for case in cases:
        arguments = (case.file, *case.inputs.values())
        errors = list(map(relative_error, parts(case, Probe("run", threads, *arguments)),
                          parts(case, Probe("reference", *arguments))))
        print_row(case.name, ", ".join(f"{error:.1e}" for error in errors))
        quantised = case.name in GROUPS["int8"]
        worst[quantised] = max(worst.get(quantised, 0), *errors)
    for quantised, error in worst.items():
        # One step of an int8 output is far more than this.
        targets.error_within(f"{'int8' if quantised else 'float32'}: largest relative error",
                             error, 1e-6 if quantised else 1e-4)
