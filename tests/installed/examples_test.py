"""The examples and the camera application, from installed files alone."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path

import numpy as np
from PIL import Image, ImageGrab

from installation import InstalledTest

LEFT = (0.125, 0.25, 0.375, 0.75)
RIGHT = (0.625, 0.25, 0.875, 0.75)
PATIENCE_S = 60


class Examples(InstalledTest):
    def compile(self, command, *packages):
        flags = self.run_program("pkg-config", "--cflags", "--libs", "onnxinfer-1.0", *packages)
        self.run_program(*command, "-Wall", "-Werror", "-o", "example", *flags.split())
        return self.folder / "example"

    def test_the_c_example_prints_each_object(self):
        program = self.compile(["cc", "-std=c99", self.data / "examples/print-objects.c"])
        model = self.face_model("it's a model", LEFT)
        output = self.run_program(program, model, self.black_video(2))
        self.assertEqual(output, "0:00:00.000000000 class 1 face 90% at 80,120 size 160x240\n"
                                 "0:00:00.100000000 class 1 face 90% at 80,120 size 160x240\n")
        self.assertIn("missing.onnx", self.run_program(program, "missing.onnx", "x", status=1))

    def test_the_python_example_decodes_by_itself(self):
        output = self.run_program(sys.executable, self.data / "examples/custom_decoder.py",
                                  self.face_model("twice", LEFT, LEFT, RIGHT), self.black_video(2))
        frames = [json.loads(line) for line in output.splitlines()]
        self.assertEqual([frame["pts"] for frame in frames], [0, 100_000_000])
        self.assertEqual([[face[key] for key in "xywh"] for face in frames[1]["objects"]],
                         [[80, 120, 160, 240], [400, 120, 160, 240]])

    def test_python_can_use_the_rest_of_the_library(self):
        self.run_program(sys.executable, Path(__file__).with_name("use_library.py"),
                         self.face_model("left", LEFT))

    def test_errors_do_not_abort_python_whatever_it_imported_first(self):
        labels = self.folder / "damaged.yaml"
        labels.write_text("names: [cat,\n}")
        script = Path(__file__).with_name("meet_errors.py")
        for libraries in ([], ["libstdc++.so.6"]):
            with self.subTest(libraries):
                errors = self.run_program(sys.executable, script, self.face_model("left", LEFT),
                                          labels, *libraries)
                self.assertIn("absent.onnx", errors)
                self.assertIn("not valid YAML", errors)

    def test_the_camera_application_can_be_copied(self):
        program = self.compile(["c++", "-std=c++20", self.data / "examples/camera.cpp"],
                               "gstreamer-video-1.0")
        self.assertIn("Name an ONNX model", self.run_program(program, status=2))


class Camera(InstalledTest):
    def setUp(self):
        self.display = self.enterContext(self.screen())
        stand_in = os.path.dirname(os.environ["ONNXINFER_STAND_IN_CAMERA"])
        self.camera_env = self.env | {"DISPLAY": self.display,
                                      "GST_PLUGIN_PATH": f"{self.plugin.parent}:{stand_in}"}
        self.lines = queue.Queue()

    @contextlib.contextmanager
    def application(self, *arguments):
        with subprocess.Popen(["onnxinfer-camera", *arguments], env=self.camera_env, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, bufsize=1) as process:
            reader = threading.Thread(target=lambda: [*map(self.lines.put, process.stdout)])
            reader.start()
            try:
                yield process
            finally:
                process.kill()
                reader.join()

    def await_line(self, text):
        while text not in (line := self.lines.get(timeout=PATIENCE_S)):
            print(line, end="")

    def await_edges(self, columns):
        """Until the screen is black but for upright lines at these columns."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            row = np.asarray(ImageGrab.grab(xdisplay=self.display))[200:280].max(axis=(0, 2))
            lit = np.flatnonzero(row > 100)
            distances = np.abs(lit[:, None] - np.array(columns))
            if lit.size and max(distances.min(axis=0).max(), distances.min(axis=1).max()) <= 5:
                return
            self.assertLess(time.monotonic(), deadline, f"the lit columns are {lit}")
            time.sleep(0.1)

    def press(self, key):
        self.run_program("xdotool", "mousemove", "20", "20", "key", key, env=self.camera_env)

    def test_the_window_shows_boxes_and_a_key_swaps_the_model(self):
        self.show_and_swap(self.black_video(900))

    def test_a_photo_stays_in_the_window(self):
        photo = self.folder / "black.JPG"
        Image.new("RGB", (640, 480)).save(photo)
        self.show_and_swap(photo)

    def show_and_swap(self, file):
        models = self.face_model("one", LEFT), self.face_model("two", LEFT, RIGHT)
        with self.application("--input", file, *models) as process:
            self.await_line("In view: 1 face")
            self.await_edges([80, 240])
            self.press("n")
            self.await_line("In view: 2 face")
            self.await_edges([80, 240, 400, 560])
            self.press("q")
            self.assertEqual(process.wait(PATIENCE_S), 0)

    def test_a_camera_is_found_and_outlives_a_bad_model(self):
        models = self.face_model("one", LEFT), "missing.onnx", self.face_model("two", LEFT, RIGHT)
        with self.application("--camera", "Stand-in", *models) as process:
            self.await_line("Camera: Stand-in camera")
            self.await_line("In view: 1 face")
            process.stdin.write("n\n")
            self.await_line("Warning: ")
            process.stdin.write("n\n")
            self.await_line("In view: 2 face")
            process.stdin.write("q\n")
            self.assertEqual(process.wait(PATIENCE_S), 0)

    def test_without_a_display_it_says_so_and_prints_the_results(self):
        output = self.run_program("onnxinfer-camera", "--input", self.black_video(2),
                                  self.face_model("one", LEFT))
        self.assertRegex(output, "(?s)no DISPLAY.*In view: 1 face")

    def test_mistakes_are_named(self):
        def refusal(*arguments):
            return self.run_program("onnxinfer-camera", *arguments, env=self.camera_env, status=1)

        model = self.face_model("one", LEFT)
        self.assertRegex(refusal("--camera", "Nonesuch", model), "(?s)no such camera.*Stand-in")
        self.assertIn("missing.mp4", refusal("--input", "missing.mp4", model))
        self.assertIn("missing.onnx", refusal("--input", self.black_video(2), "missing.onnx"))


if __name__ == "__main__":
    unittest.main()
