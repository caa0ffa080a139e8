"""The optimised graph on the tuned kernels, against the plain graph on the reference kernels."""

from contextlib import closing

from common import Array, Targets, print_heading, print_row, relative_errors
from contenders import Probe
from models import Case


def outputs_of(probe: Probe) -> list[Array]:
    with closing(probe):
        return probe.outputs


def measure(cases: list[Case], threads: int, targets: Targets) -> None:
    print_heading("Accuracy", "The largest difference from the reference kernels over their "
                  "largest value, for each output, with boxes and scores apart.",
                  ["Model", "Relative error"])
    worst: dict[bool, float] = {}
    for case in cases:
        arguments = (case.file, *case.inputs.values())
        errors = relative_errors(case.name, outputs_of(Probe("run", threads, *arguments)),
                                 outputs_of(Probe("reference", *arguments)))
        print_row(case.name, ", ".join(f"{error:.1e}" for error in errors))
        worst[case.quantised] = max(worst.get(case.quantised, 0), *errors)
    for quantised, error in worst.items():
        # One step of an int8 output is far more than this.
        targets.error_within(f"{'int8' if quantised else 'float32'}: largest relative error",
                             error, 1e-6 if quantised else 1e-4)
