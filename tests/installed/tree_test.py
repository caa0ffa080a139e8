"""An installed tree needs nothing of the build, and nothing of where it was first put."""

import os
import re
import unittest

from installation import InstalledTest


class MovedTree(InstalledTest):
    def test_the_plugin_needs_only_its_own_path(self):
        model = self.face_model("middle", (0.25, 0.25, 0.75, 0.75))
        line = ("gst-launch-1.0 -q videotestsrc num-buffers=1 ! tensorconvert "
                f"! onnxinfer model={model} ! tensordecode ! tensorjson ! fdsink")
        env = self.plain_env | {"GST_PLUGIN_PATH": str(self.plugin.parent)}
        output = self.run_program(*line.split(), env=env)
        self.assertIn('"x":80.0,"y":60.0,"w":160.0,"h":120.0', output)

    def test_the_plugin_and_the_command_find_the_worker(self):
        model = self.face_model("middle", (0.25, 0.25, 0.75, 0.75))
        # Only the worker would try to load it.
        runtime = self.folder / "runtime.so"
        runtime.write_text("not a library" * 10)
        line = (f"gst-launch-1.0 videotestsrc num-buffers=1 ! tensorconvert ! onnxinfer "
                f"model={model} provider=qnn runtime-library={runtime} ! fakesink")
        self.assertIn("invalid ELF header", self.run_program(*line.split()))
        command = [self.prefix / "bin/onnxinfer", "bench", model, "--provider", "qnn",
                   "--runtime-library", runtime]
        self.assertIn("invalid ELF header", self.run_program(*command, env=self.plain_env))

    def test_libraries_are_searched_for_only_beside_the_files(self):
        binaries = [self.plugin, self.library, *self.prefix.glob("bin/*"),
                    *self.prefix.glob("libexec/*/*")]
        self.assertGreaterEqual(len(binaries), 6)
        for file in binaries:
            with self.subTest(file.name):
                section = self.run_program("readelf", "--dynamic", file)
                for paths in re.findall(r"(?:runpath|rpath): \[(.+)\]", section):
                    for path in paths.split(":"):
                        self.assertTrue(path.startswith("$ORIGIN"), path)
                loaded = self.run_program("ldd", file, env=self.plain_env)
                self.assertNotIn("not found", loaded)
                self.assertNotIn(os.environ["ONNXINFER_BUILD"], loaded)

    def test_each_element_logs_under_its_own_name(self):
        model = self.face_model("middle", (0.25, 0.25, 0.75, 0.75))
        elements = ["tensorconvert", "onnxinfer", "tensordecode", "tensortrack", "tensoroverlay",
                    "tensorjson"]
        line = f"gst-launch-1.0 videotestsrc num-buffers=1 ! {' ! '.join(elements)} ! fakesink"
        log = self.run_program(
            *line.replace("onnxinfer", f"onnxinfer model={model}").split(),
            env=self.env | {"GST_DEBUG": "tensor*:4,onnxinfer:4", "GST_DEBUG_NO_COLOR": "1"})
        self.assertEqual(set(re.findall(r" INFO +(\w+) ", log)), set(elements))
        self.assertIn("fit=stretch, from the family ultraface", log)
        self.assertIn("as ultraface", log)


if __name__ == "__main__":
    unittest.main()
