"""Usage: check_installation.py README CORPUS [MODULE...]

Checks the wheel that is installed for this Python: that the README's lines run on real footage, and
that it works beside the other modules, whether they are imported before it or after.
"""

import importlib.metadata
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Errors are thrown through protobuf's parsers and our own code.
WORK = """
import numpy, onnxinfer
assert onnxinfer.Model("yolox_nano.onnx").run({"images": numpy.zeros((1, 3, 416, 416))})
assert "person" in next(onnxinfer.stream("street.mp4", "yolox_nano.onnx")).labels
for wrong in ({"model": "street.mp4"}, {"labels_file": "damaged.pbtxt"}):
    try:
        list(onnxinfer.stream("street.mp4", **{"model": "yolox_nano.onnx", **wrong}))
        raise AssertionError(wrong)
    except onnxinfer.Error:
        pass
"""
USES = {
    "onnx": "onnx.checker.check_model(onnx.load('yolox_nano.onnx'))",
    "onnxruntime": "onnxruntime.InferenceSession('yolox_nano.onnx')",
    "cv2": "assert cv2.VideoCapture('street.mp4').read()[0]",
    "torch": "assert torch.ones(8, 8).mm(torch.ones(8, 8)).sum() == 512",
}


def check_contents():
    files = importlib.metadata.files("onnxinfer")
    assert all(re.match(r"onnxinfer(/|-.*\.dist-info/)", str(file)) for file in files), files
    assert {"py.typed", "onnxinfer-npu-worker"} <= {file.name for file in files}
    [module] = [file.locate() for file in files if file.suffix == ".so"]
    libraries = subprocess.check_output(["ldd", module], text=True)
    assert not re.search("libprotobuf|libonnx|libopencv", libraries), libraries


def main(readme, corpus, *modules):
    check_contents()
    with tempfile.TemporaryDirectory() as folder:
        def run(program):
            return subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)

        for name in ("media/street.mp4", "models/yolox_nano.onnx"):
            Path(folder, Path(name).name).symlink_to(Path(corpus, name).resolve())
        Path(folder, "damaged.pbtxt").write_text("item { id: }")

        lines = re.search(r"```python\n(.*?)```", Path(readme).read_text(), re.DOTALL)[1]
        frames = len(re.findall(r"(?m)^\[.*'person'", run(lines)))
        print(f"The README's lines find a person in {frames} frames")
        assert frames == 150

        for module in modules:
            use = f"import {module}\n{USES[module]}\n"
            run(use + WORK + use)
            run(WORK + use + WORK)
            print("It works before and after", module)


if __name__ == "__main__":
    main(*sys.argv[1:])
