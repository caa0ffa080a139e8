"""Small models and footage whose right answers are plain to see."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEIGHT = 128, 64
FRAMES = 30
PATIENCE_S = 60
RULES = "[line gate]\npoints=0.3,0;0.3,1\n[zone right]\npoints=0.45,0;1,0;1,1;0.45,1\n"


def square_in(number):
    """The corners of a red square that moves to the right."""
    return [8 + 2 * number, 8, 40 + 2 * number, 40]


def picture(number):
    left, top, right, bottom = square_in(number)
    pixels = np.full((HEIGHT, WIDTH, 3), (0, 64, 128), np.uint8)
    pixels[top:bottom, left:right] = (255, 0, 0)
    return pixels


def red_box(pixels):
    rows, columns = np.nonzero(pixels[..., 0] > 128)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def tensor(name, shape, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def node(operator, inputs, outputs, **attributes):
    return helper.make_node(operator, inputs.split(), outputs.split(), **attributes)


def save_model(file, nodes, inputs, outputs, **constants):
    weights = [numpy_helper.from_array(np.asarray(value), name)
               for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), str(file))
    return file


def save_red_detector(file):
    """It finds the box around all that is red."""
    side = 128
    nodes = [node("Gather", "image zero", "red", axis=1), node("Greater", "red half", "is_red")]
    for edge, places, nowhere, extreme in [
            ("left", "xs", "side", "ReduceMin"), ("top", "ys", "side", "ReduceMin"),
            ("right", "next_xs", "none", "ReduceMax"), ("bottom", "next_ys", "none", "ReduceMax")]:
        nodes += [node("Where", f"is_red {places} {nowhere}", f"{edge}s"),
                  node(extreme, f"{edge}s", edge)]
    nodes.append(node("Concat", "left top right bottom rest", "boxes", axis=2))
    xs = np.arange(side, dtype=np.float32)
    Path(f"{file}.modelinfo").write_text(
        "[onnxinfer]\ndecoder=yolov10\nlabels=square\nfit=stretch\ncolor-order=rgb\nscale=1\n")
    return save_model(file, nodes, [tensor("image", [1, 3, side, side])],
                      [tensor("boxes", [1, 1, 6])], zero=0, half=np.float32(128),
                      side=np.float32(side), none=np.float32(0), xs=xs, next_xs=xs + 1,
                      ys=xs[:, None], next_ys=xs[:, None] + 1, rest=np.float32([[[0.9, 0]]]))


def ffmpeg(*arguments, given=None):
    return subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], input=given, check=True,
                          stdout=subprocess.PIPE).stdout


def save_video(file):
    """H.264 at 20 frames a second, with a sound track before it."""
    ffmpeg("-f", "lavfi", "-i", "sine=duration=1.5", "-f", "rawvideo", "-pix_fmt", "rgb24",
           "-s", f"{WIDTH}x{HEIGHT}", "-r", 20, "-i", "-", "-map", 0, "-map", 1,
           "-pix_fmt", "yuv420p", "-crf", 1, file,
           given=np.stack([picture(number) for number in range(FRAMES)]).tobytes())
    return file


class PackageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.model = save_red_detector(cls.folder / "red.onnx")
        cls.video = save_video(cls.folder / "square.mp4")
        cls.rules = cls.folder / "street.rules"
        cls.rules.write_text(RULES)

    def corpus(self, name):
        if not os.environ.get("ONNXINFER_TEST_DATA"):
            self.skipTest("ONNXINFER_TEST_DATA is not set")
        return Path(os.environ["ONNXINFER_TEST_DATA"], "corpus", name)

    def plugin_lines(self, source, line):
        """What the plugin writes, in a process of its own."""
        output = subprocess.run(
            ["gst-launch-1.0", "-q", "--gst-plugin-load", os.environ["ONNXINFER_PLUGIN"],
             *f"filesrc location={source} ! decodebin ! video/x-raw ! {line}".split(),
             "!", "tensorjson", "!", "fdsink"],
            check=True, stdout=subprocess.PIPE, timeout=PATIENCE_S).stdout
        return [json.loads(each) for each in output.splitlines()]

    def run_python(self, program, status=0, **environment):
        """Gives all that it prints. It finds the video and the model in those variables."""
        start = f"video, model = {str(self.video)!r}, {str(self.model)!r}\n"
        done = subprocess.run([sys.executable, "-B", "-c", start + textwrap.dedent(program)],
                              env=os.environ | environment, text=True, timeout=PATIENCE_S,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout
