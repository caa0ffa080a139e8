"""Prints what `onnxinfer bench --json` does of loading, for ONNX Runtime in a new process.

Usage: start_onnxruntime.py MODEL INPUTS.npz THREADS RUNS
"""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime


def main() -> None:
    inputs = dict(np.load(sys.argv[2]))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(sys.argv[3])
    options.log_severity_level = 3

    start = time.perf_counter()
    session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
    loaded = time.perf_counter()
    session.run(None, inputs)
    finished = time.perf_counter()
    for _ in range(int(sys.argv[4]) - 1):
        session.run(None, inputs)

    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(json.dumps({"load_ms": 1000 * (loaded - start),
                      "first_run_ms": 1000 * (finished - loaded),
                      "peak_rss_mb": int(peak) / 1024}))


if __name__ == "__main__":
    main()
