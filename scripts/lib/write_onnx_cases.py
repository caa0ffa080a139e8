"""Usage: write_onnx_cases.py FOLDER

Writes the installed ONNX's operator cases, which its newer packages carry only as code.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases


def write_values(folder: Path, role: str, values: list[object]) -> None:
    """Leaves out sequences and optionals, whose models are refused before any input is read."""
    for index, value in enumerate(values):
        if isinstance(value, (np.ndarray, np.generic)):
            value = numpy_helper.from_array(np.asarray(value))
        if isinstance(value, onnx.TensorProto):
            (folder / f"{role}_{index}.pb").write_bytes(value.SerializeToString())


def main() -> None:
    warnings.simplefilter("ignore")  # The cases overflow and divide by zero on purpose.
    for case in collect_testcases(None):
        recorded = Path(sys.argv[1], "node", case.name, "test_data_set_0")
        recorded.mkdir(parents=True, exist_ok=True)
        (recorded.parent / "model.onnx").write_bytes(case.model.SerializeToString())
        inputs, outputs = case.data_sets[0]
        write_values(recorded, "input", inputs)
        write_values(recorded, "output", outputs)


if __name__ == "__main__":
    main()
