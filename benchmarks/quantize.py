"""What `onnxinfer quantize` makes of a model, timed beside the model itself."""

import statistics
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import processor
from common import CACHE, Targets, onnxinfer, print_heading, print_row
from contenders import Probe, lead, race
from models import CALIBRATION, EXPORTED, Case

FOLDER = CACHE / "benchmark-quantized"
LEAST_GAINS = {"yolov8n": 2, "resnet50": 2, "yolox_nano": 1.4}


@cache
def quantized(file: Path) -> Path:
    """Made anew in each run, since the quantiser is part of what is measured."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    out = FOLDER / file.name
    # A classifier's graph does not show what export.py calibrated its weights on.
    flags = ["--color-order=rgb", "--scale=1/255"] if file.stem in EXPORTED else []
    print(onnxinfer("quantize", file, CALIBRATION, "--out", out, *flags), end="", file=sys.stderr)
    return out


def measure(cases: list[Case], thread_counts: list[int], rounds: int, targets: Targets) -> None:
    files = [quantized(case.file) for case in cases]
    print_heading("Our quantiser", f"Median milliseconds over {rounds} rounds, before and after "
                  "`onnxinfer quantize`.", ["Model", "Threads", "float32", "int8", "Ratio"])
    targets = targets.unless(processor.lack_for_8_bits())
    for case, file in zip(cases, files):
        for threads in thread_counts:
            with (closing(Probe("run", threads, case.file, *case.inputs.values())) as original,
                  closing(Probe("run", threads, file, *case.inputs.values())) as in_bytes):
                before, after = race([original, in_bytes], rounds)
            gain = lead(after, before)
            print_row(case.name, threads, f"{statistics.median(before):.2f}",
                      f"{statistics.median(after):.2f}", f"{gain:.2f}×")
            if case.name in LEAST_GAINS:
                targets.at_least(f"quantize, {case.name}, threads={threads}: against our float32",
                                 gain, LEAST_GAINS[case.name])
