"""Includes point one way, as docs/architecture.md draws them."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

GRAPH = ["engine/base", "engine/graph", "engine/ops"]
RUNTIME = [*GRAPH, "engine/passes", "engine/onnx", "engine/runtime"]
SETTINGS = ["engine/base", "engine/settings"]
FRAMES = [*SETTINGS, "engine/vision"]
RESULTS = [*FRAMES, "engine/vision/results"]
CONVERSION = [*FRAMES, "engine/vision/convert"]

# What each folder may include besides itself. A file belongs to the longest that it lies in, and a
# name that ends in a slash stands for every folder under it.
MAY_INCLUDE = {
    "engine/base": [],
    "engine/graph": ["engine/base"],
    "engine/ops": GRAPH,
    "engine/passes": GRAPH,
    "engine/onnx": GRAPH,
    "engine/runtime": RUNTIME,
    "engine/quantise": RUNTIME,
    "engine/settings": ["engine/base"],
    "engine/vision": SETTINGS,
    "engine/vision/convert": FRAMES,
    "engine/vision/change": [*RESULTS, *CONVERSION, "engine/vision/decode"],
    "engine/vision/results": FRAMES,
    "engine/vision/decode": [*RESULTS, *CONVERSION],
    "engine/vision/track": RESULTS,
    "engine/vision/events": RESULTS,
    "engine/vision/draw": RESULTS,
    "engine/vision/redact": [*RESULTS, "engine/vision/draw"],
    "engine/audio": RESULTS,
    "engine/stream": ["engine/"],
    "accelerators/cpu": RUNTIME,
    "accelerators/gpu": [*RUNTIME, *CONVERSION],
    "accelerators/npu": [*RUNTIME, *SETTINGS],
    "accelerators": ["engine/", "accelerators/"],
    "gst/core": ["engine/base", "engine/settings", "engine/vision/", "gst/library/onnxinfer"],
    "gst/library/onnxinfer": [],
    "gst/library": ["engine/base", "engine/settings", "engine/vision/", "gst/core", "gst/library/"],
    "gst/memory": ["engine/", "accelerators/", "gst/core"],
    "gst/protocol": ["engine/", "gst/core", "gst/library/", "gst/memory"],
    "gst/elements": ["engine/", "gst/core", "gst/library/", "gst/memory", "gst/protocol"],
    "gst": ["accelerators", "gst/elements"],
    "tools": ["engine/", "accelerators/"],
    "pipelines/server": [*RESULTS, *CONVERSION, "engine/vision/events", "gst/core", "gst/library/"],
    "pipelines": [],
    "python/native": ["engine/", "accelerators", "gst/"],
}
TOP_FOLDERS = {folder.split("/")[0] for folder in MAY_INCLUDE}
# Other projects' headers, and the folders that may have them.
ONLY_IN = {
    "gst/": ("gst/", "pipelines/", "python/"),
    "nanobind/": ("python/",),
    "volk": ("accelerators/gpu/", "gst/memory/"),
    "vulkan/": ("accelerators/gpu/", "gst/memory/"),
    "gst/vulkan/": ("gst/memory/",),
    "xnnpack": ("accelerators/cpu/",),
}


def layer_of(path):
    return max((folder for folder in MAY_INCLUDE if path.startswith(folder + "/")), key=len,
               default=None)


def wrong_includes(path, text):
    own = layer_of(path)
    for header in re.findall(r'^#\s*include "(.+)"', text, re.MULTILINE):
        if header.split("/")[0] not in TOP_FOLDERS | {"tests", "benchmarks", ".."}:
            continue
        other = layer_of(header)
        # A folder at the top holds only its own files, so a new one under it needs a row.
        is_listed = other and (other not in ("gst", "accelerators") or header.count("/") == 1)
        if not is_listed or not any(other == allowed.rstrip("/") or
                                    (allowed.endswith("/") and other.startswith(allowed))
                                    for allowed in [own, *MAY_INCLUDE.get(own, [])]):
            yield header
    for header in re.findall(r"^#\s*include <(.+)>", text, re.MULTILINE):
        if any(header.startswith(prefix) and not path.startswith(folders)
               for prefix, folders in ONLY_IN.items()):
            yield header


def sources(*folders):
    for folder in folders:
        for file in sorted((ROOT / folder).rglob("*")):
            if file.suffix in (".c", ".cpp", ".h", ".inc"):
                yield str(file.relative_to(ROOT)), file.read_text()


class Layers(unittest.TestCase):
    def test_no_include_points_the_wrong_way(self):
        wrong = [f"{path} includes {header}" for path, text in sources(*TOP_FOLDERS)
                 for header in wrong_includes(path, text)]
        self.assertEqual("\n".join(wrong), "")

    def test_only_gst_memory_names_a_kind_of_memory(self):
        names = re.compile(r'(?i)vulkan|dma_?buf|"memory:\w|\b[gn]pu::')
        # DMA_DRM is a format of frames, which the server reads too.
        allowed = ("gst/memory/", "gst/core/video_formats.")
        self.assertEqual([path for path, text in sources("gst")
                          if not path.startswith(allowed) and names.search(text)], [])

    def test_a_wrong_one_would_be_found(self):
        for path, include in [("engine/stream/a.cpp", '"accelerators/cpu/cpu.h"'),
                              ("engine/stream/a.cpp", "<gst/gst.h>"),
                              ("engine/runtime/a.cpp", '"engine/stream/model.h"'),
                              ("engine/settings/a.cpp", '"engine/vision/frame.h"'),
                              ("engine/vision/track/a.cpp", '"engine/vision/decode/decoder.h"'),
                              ("accelerators/npu/a.cpp", '"accelerators/gpu/gpu.h"'),
                              ("gst/elements/a.cpp", '"accelerators/providers.h"'),
                              ("gst/protocol/a.cpp", '"gst/elements/element.h"'),
                              ("gst/protocol/a.cpp", '"../elements/element.h"')]:
            with self.subTest(path=path, include=include):
                self.assertEqual(list(wrong_includes(path, f"#include {include}\n")),
                                 [include[1:-1]])


if __name__ == "__main__":
    unittest.main()
