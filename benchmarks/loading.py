"""Time to the first result and peak memory, beside ONNX Runtime's and at each precision."""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper

import processor
from common import Targets, onnxinfer, output_of, print_heading, print_row
from contenders import lead
from models import Case

ROUNDS = 3
RUNS = 4  # As `onnxinfer bench --runs=1` makes, with its warm-up.


def trivial_case(folder: Path) -> Case:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "trivial", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (file := folder / "trivial.onnx").write_bytes(model.SerializeToString())
    return Case(file, {"x": np.zeros(1, np.float32)}, 0)


def our_report(case: Case, threads: int, precision: str) -> Any:
    return json.loads(onnxinfer("bench", case.file, "--json", "--runs=1",
                                *case.cpu_flags(threads, precision)))


def start(case: Case, threads: int, folder: Path) -> list[tuple[float, float]]:
    """Milliseconds and MiB, ours and then ONNX Runtime's."""
    np.savez(inputs := folder / "inputs.npz", **case.inputs)
    script = Path(__file__).with_name("start_onnxruntime.py")
    rounds = [(our_report(case, threads, "fp32"),
               json.loads(output_of(sys.executable, script, case.file, inputs, threads, RUNS)))
              for _ in range(ROUNDS)]
    return [(statistics.median(report["load_ms"] + report["first_run_ms"] for report in reports),
             statistics.median(report["peak_rss_mb"] for report in reports))
            for reports in zip(*rounds)]


def measure(cases: list[Case], threads: int, targets: Targets) -> None:
    times, sizes = [], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (_, our_base), (_, their_base) = start(trivial_case(folder), threads, folder)
        print_heading(
            "Loading", f"Medians of {ROUNDS} new processes, threads={threads}. Time runs from "
            "opening the file to the first result. Memory is the peak, less that of the same "
            f"process with a model of one node: {our_base:.0f} MiB for ours, and {their_base:.0f} "
            "for ONNX Runtime with Python. Shares are ours over theirs.",
            ["Model", "onnxinfer, ms", "ONNX Runtime, ms", "Share", "onnxinfer, MiB",
             "ONNX Runtime, MiB", "Share"])
        for case in cases:
            (our_ms, ours), (their_ms, theirs) = start(case, threads, folder)
            ours, theirs = ours - our_base, max(theirs - their_base, 0.1)
            times.append(our_ms / their_ms)
            sizes.append(ours / theirs)
            print_row(case.name, f"{our_ms:.0f}", f"{their_ms:.0f}", f"{times[-1]:.2f}×",
                      f"{ours:.0f}", f"{theirs:.0f}", f"{sizes[-1]:.2f}×")
    targets.at_most("Time to the first result: largest share of ONNX Runtime's", max(times), 1)
    targets.at_most("Peak memory: largest share of ONNX Runtime's", max(sizes), 1.25)


def measure_reduced(cases: list[Case], thread_counts: list[int], rounds: int,
                    targets: Targets) -> None:
    print_heading("Loading at `reduced`", f"Medians of {rounds} new processes, after one that has "
                  "cached the trial's verdict. Memory is the whole process's peak. Shares are "
                  "`reduced` over float32, as the median of the rounds.",
                  ["Model", "Threads", "reduced, ms", "fp32, ms", "Share", "reduced, MiB",
                   "fp32, MiB", "Share"])
    shares: dict[str, list[float]] = {"load_ms": [], "peak_rss_mb": []}
    for case in cases:
        for threads in thread_counts:
            our_report(case, threads, "reduced")
            pairs = [[our_report(case, threads, precision) for precision in ("reduced", "fp32")]
                     for _ in range(rounds)]
            cells = []
            for key, seen in shares.items():
                reduced, whole = ([report[key] for report in reports] for reports in zip(*pairs))
                seen.append(lead(whole, reduced))
                cells += [f"{statistics.median(reduced):.0f}", f"{statistics.median(whole):.0f}",
                          f"{seen[-1]:.2f}×"]
            print_row(case.name, threads, *cells)
    targets = targets.unless(processor.lack_for_16_bits())
    targets.at_most("reduced: load time, largest share of float32's", max(shares["load_ms"]), 1)
    targets.at_most("reduced: peak memory, largest share of float32's",
                    max(shares["peak_rss_mb"]), 1)
