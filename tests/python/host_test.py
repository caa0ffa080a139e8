"""The package as a guest in a process: its exit, its signals, and other modules."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

import onnxinfer

from support import FRAMES, PATIENCE_S, PackageTest


class Lifetime(PackageTest):
    def test_python_exits_quietly_with_work_under_way(self):
        self.assertEqual(self.run_python("""
            import threading, numpy, onnxinfer
            def watch(started):
                while True:
                    for frame in onnxinfer.stream(video, model, track=True):
                        frame.plot()
                        started.set()
            def run(started, loaded=onnxinfer.Model(model)):
                while True:
                    loaded.run({"image": numpy.zeros((1, 3, 128, 128), "f")})
                    started.set()
            frames = onnxinfer.stream(video, model)
            frame = next(frames)
            for work in (watch, run):
                started = threading.Event()
                threading.Thread(target=work, args=[started], daemon=True).start()
                started.wait()
        """), "")

    def test_ctrl_c_ends_the_wait_for_a_silent_camera(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            silent.settimeout(PATIENCE_S)
            url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/"
            program = ("import onnxinfer, signal, sys\n"
                       "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
                       "list(onnxinfer.stream(*sys.argv[1:]))")
            with subprocess.Popen([sys.executable, "-B", "-c", program, url, self.model],
                                  stderr=subprocess.PIPE, text=True) as python, silent.accept()[0]:
                python.send_signal(signal.SIGINT)
                self.assertRegex(python.communicate(timeout=PATIENCE_S)[1], "KeyboardInterrupt\n$")
        self.assertEqual(python.returncode, -signal.SIGINT)

    def test_a_forked_process_is_refused_and_does_not_hang(self):
        self.assertIn("get_context('spawn')", self.run_python("""
            import os, onnxinfer
            frames = onnxinfer.stream(video, model)
            if os.fork() == 0:
                try:
                    onnxinfer.Model(model)
                except onnxinfer.Error as error:
                    print(error, flush=True)
                os._exit(0)
            os.wait()
        """))


class Neighbours(PackageTest):
    def test_the_plugin_works_in_the_same_process(self):
        environment = {"GST_PLUGIN_PATH": str(Path(os.environ["ONNXINFER_PLUGIN"]).parent),
                       "GST_REGISTRY": os.environ["GST_REGISTRY"] + ".with-plugin",
                       "G_DEBUG": "fatal-warnings"}
        for order in ("ours, plugin, ours", "plugin, ours, plugin"):
            with self.subTest(order):
                output = self.run_python(f"""
                    def ours():
                        import onnxinfer
                        return sum(len(f.boxes) for f in onnxinfer.stream(video, model, track=True))
                    def plugin():
                        import gi
                        gi.require_version("Gst", "1.0")
                        from gi.repository import Gst
                        Gst.init(None)
                        line = Gst.parse_launch(
                            f"filesrc location={{video}} ! decodebin ! tensorconvert "
                            f"! onnxinfer model={{model}} ! tensordecode ! tensortrack "
                            f"! tensorjson ! filesink sync=false location={{video}}.jsonl")
                        line.set_state(Gst.State.PLAYING)
                        line.get_bus().poll(Gst.MessageType.EOS | Gst.MessageType.ERROR,
                                            Gst.CLOCK_TIME_NONE)
                        line.set_state(Gst.State.NULL)
                        with open(f"{{video}}.jsonl") as lines:
                            return lines.read().count("track_id")
                    print([count() for count in ({order})])
                """, **environment)
                self.assertEqual(output, f"{[FRAMES] * 3}\n")

    def test_the_module_exports_only_its_entry_point(self):
        module = onnxinfer._native.__file__
        listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", module])
        self.assertEqual(listing.split()[2::3], [b"PyInit__native"])


class MissingPackages(PackageTest):
    def test_all_missing_libraries_are_named_at_once(self):
        copy = self.folder / "lacking" / "onnxinfer"
        shutil.copytree(Path(onnxinfer.__file__).parent, copy, ignore=shutil.ignore_patterns("*.p"))
        module = copy / Path(onnxinfer._native.__file__).name
        module.write_bytes(re.sub(rb"(libyaml-0|libgstvideo-1\.0|libcsv)\.so\.\d", rb"\1.so.7",
                                  module.read_bytes()))
        output = self.run_python("import onnxinfer", status=1, PYTHONPATH=str(copy.parent))
        self.assertEqual(output.count("Traceback"), 1, output)
        self.assertIn("apt-get install gstreamer1.0-plugins-base libcsv7 libyaml-0-7\n", output)

    def test_missing_elements_are_named(self):
        program = """
            import onnxinfer
            try:
                list(onnxinfer.stream(video, model))
            except onnxinfer.Error as error:
                print(error)
        """
        self.assertIn("uridecodebin; install the Debian package gstreamer1.0-plugins-base",
                      self.run_python(program, GST_PLUGIN_SYSTEM_PATH="",
                                      GST_REGISTRY=str(self.folder / "empty.bin")))
        self.assertIn("video/quicktime; install the Debian package gstreamer1.0-plugins-good",
                      self.run_python(program, GST_PLUGIN_FEATURE_RANK="qtdemux:NONE"))


if __name__ == "__main__":
    unittest.main()
