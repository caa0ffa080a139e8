"""Prints pipelines' errors, after loading libraries as an import before GStreamer's would."""

import ctypes
import sys

model, labels, *libraries = sys.argv[1:]
for library in libraries:
    ctypes.CDLL(library)

import gi  # noqa: E402

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
for rest in ("model=absent.onnx", f"model={model} ! tensordecode labels-file={labels}"):
    pipeline = Gst.parse_launch(f"videotestsrc ! tensorconvert ! onnxinfer {rest} ! fakesink")
    pipeline.set_state(Gst.State.PLAYING)
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.ERROR)
    pipeline.set_state(Gst.State.NULL)
    print(message.parse_error().gerror.message)
