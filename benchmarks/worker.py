"""What the NPU's worker adds to a run."""

import statistics
import tempfile
from contextlib import closing
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from common import Targets, print_heading, print_row
from contenders import Probe, Worker, race
from models import case_of
from peers import OnnxRuntime

PICTURE = [1, 3, 640, 640]
OUTPUTS = 84 * 8400  # YOLOv8's.


def save_model(file: Path) -> None:
    """It does next to nothing, so that the runs' own noise does not hide the difference."""
    lists = {"flat": [-1], "start": [0], "end": [OUTPUTS]}
    graph = helper.make_graph(
        [helper.make_node("Reshape", ["x", "flat"], ["row"]),
         helper.make_node("Slice", ["row", "start", "end"], ["y"])], "copy",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, PICTURE)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [OUTPUTS])],
        [numpy_helper.from_array(np.array(values, np.int64), name)
         for name, values in lists.items()])
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
    file.write_bytes(model.SerializeToString())


def measure(rounds: int, targets: Targets) -> None:
    library = next(Path(str(distribution("onnxruntime").locate_file("onnxruntime/capi")))
                   .glob("libonnxruntime.so.*"))
    with tempfile.TemporaryDirectory() as folder:
        save_model(file := Path(folder, "copy.onnx"))
        case = case_of(file)
        with (closing(Probe("worker", library, file, *case.inputs.values())) as ours,
              closing(Worker(partial(OnnxRuntime.load, case, 1))) as direct):
            if not np.array_equal(ours.outputs[0], direct.outputs[0]):
                raise RuntimeError("the worker gives other outputs than ONNX Runtime")
            through, alone = race([ours, direct], rounds)

    added = statistics.median(mine - theirs for mine, theirs in zip(through, alone))
    print_heading("The NPU's worker", "Median milliseconds for a 640×640 float32 input in shared "
                  "memory and YOLOv8's output, with the checks on every result.",
                  ["Through the worker", "ONNX Runtime alone", "Added"])
    print_row(f"{statistics.median(through):.2f}", f"{statistics.median(alone):.2f}",
              f"{added:.2f}")
    targets.at_most("worker: added time against 1 ms", added, 1)
