"""The build, installed with DESTDIR and then moved, with a model and a video to try it on."""

import contextlib
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

SOURCE = Path(__file__).resolve().parents[2]


class InstalledTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        stage = cls.folder / "stage"
        subprocess.run(["meson", "install", "-C", os.environ["ONNXINFER_BUILD"], "--no-rebuild",
                        "--quiet", "--destdir", stage], check=True)
        staged = stage / os.environ["ONNXINFER_PREFIX"].lstrip("/")
        cls.prefix = staged.rename(cls.folder / "moved")
        cls.data = cls.prefix / "share/gst-onnxinfer"
        cls.plugin = next(cls.prefix.rglob("libgstonnxinfer.so"))
        cls.library = next(cls.prefix.rglob("libonnxinfer-1.0.so"))

        # Meson points the loader at the build, and no test may see the machine's GPU or screen.
        cls.plain_env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": str(cls.folder),
                         "VK_DRIVER_FILES": "/nonexistent"}
        listing = subprocess.check_output(
            ["bash", "-c", '. "$0" && env -0', cls.data / "environment.sh"], env=cls.plain_env)
        cls.env = dict(entry.split("=", 1) for entry in listing.decode().split("\0") if entry)

    def run_program(self, *command, status=0, env=None, **options):
        """Gives standard output and error together."""
        done = subprocess.run(command, env=env or self.env, cwd=self.folder, text=True, timeout=120,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, **options)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    @contextlib.contextmanager
    def screen(self):
        """Gives the name of a display."""
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-noreset"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              text=True) as server:
            try:
                yield ":" + server.stdout.readline().strip()
            finally:
                server.terminate()

    def black_video(self, frames):
        """640x480 at ten frames a second, with sound, as a phone records."""
        file = self.folder / f"black-{frames}.mp4"
        self.run_program("ffmpeg", "-y", "-f", "lavfi", "-i", "color=black:640x480:10",
                         "-f", "lavfi", "-i", "anullsrc",
                         "-t", str(frames / 10), "-preset", "ultrafast", file)
        return file

    def face_model(self, name, *faces):
        """Has UltraFace's shapes, and finds these corners, as fractions, in any picture."""
        anchors = 4420
        scores = np.tile(np.float32([1, 0]), (1, anchors, 1))
        boxes = np.zeros((1, anchors, 4), np.float32)
        for row, corners in enumerate(faces):
            scores[0, row], boxes[0, row] = (0.1, 0.9), corners

        def declare(tensor, shape):
            return helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, shape)

        constants = {"zero": np.float32(0), "s": scores, "b": boxes}
        graph = helper.make_graph(
            [helper.make_node("ReduceMean", ["input"], ["mean"], keepdims=0),
             helper.make_node("Mul", ["mean", "zero"], ["nothing"]),
             helper.make_node("Add", ["s", "nothing"], ["scores"]),
             helper.make_node("Add", ["b", "nothing"], ["boxes"])],
            name, [declare("input", [1, 3, 240, 320])],
            [declare("scores", scores.shape), declare("boxes", boxes.shape)],
            [numpy_helper.from_array(np.asarray(value), key) for key, value in constants.items()])
        file = self.folder / f"{name}.onnx"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), str(file))
        file.with_suffix(".modelinfo").write_text("[onnxinfer]\nbox-encoding=xyxy\n")
        return file
