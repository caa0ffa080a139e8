"""Goes through the library's introspection, where a wrong annotation crashes or loses a value."""

import gc
import sys

import gi

gi.require_versions({"Gst": "1.0", "GstApp": "1.0", "OnnxInfer": "1.0"})
from gi.repository import GLib, Gst, GstApp, OnnxInfer  # noqa: E402, F401


def start(decoding):
    return Gst.parse_launch(f"videotestsrc num-buffers=1 ! tensorconvert ! onnxinfer "
                            f"model={sys.argv[1]} ! {decoding} ! appsink name=out")


def first_sample(pipeline):
    pipeline.set_state(Gst.State.PLAYING)
    sample = error = None
    while not sample and not error:
        sample = pipeline.get_by_name("out").try_pull_sample(50 * Gst.MSECOND)
        error = pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
    pipeline.set_state(Gst.State.NULL)
    return sample or error.parse_error().gerror.message


def annotate(frame, results):
    zone = results.add_object("zone", -1, 1, 0, 0, 4, 1)
    results.add_class(zone, "busy", 2, 0.5)
    results.add_keypoint(zone, 1, 2, 0.5)
    results.set_text(zone, "h\u00e9", 0.25)
    results.set_embedding(OnnxInfer.FRAME, [1, 2])
    results.set_mask(zone, bytes([1]), 1, 0, 0, 4, 1)


def refuse(outputs, results):
    raise GLib.Error("too few rows")


Gst.init(None)
probed = start("tensordecode name=decode")
OnnxInfer.add_results_probe(probed.get_by_name("decode").get_static_pad("src"), annotate)
buffer = first_sample(probed).get_buffer()
found = OnnxInfer.Results.from_buffer(buffer)
face, added = found.get_objects()
gc.collect()
assert (face.label, face.model, face.x, face.w, face.track_id) == ("face", "left", 40, 80, -1)
assert [(each.label, each.class_id) for each in found.get_classes(added.id)] == [("busy", 2)]
assert [(each.x, each.y) for each in found.get_keypoints(added.id)] == [(1, 2)]
assert found.get_text(added.id) == ("h\u00e9", 0.25) and found.get_text(face.id)[0] is None
assert found.get_embedding(OnnxInfer.FRAME) == [1, 2] and found.get_embedding(face.id) == []
mask, *area = found.get_mask(added.id)
assert (mask.get_data(), area) == (bytes([255] * 4), [0, 0, 4, 1])
assert OnnxInfer.Results.from_buffer(Gst.Buffer.new()) is None

copy = buffer.copy_deep()
found.add_object(None, 3, 1, 5, 5, 5, 5)
found.attach(copy)
assert len(OnnxInfer.Results.from_buffer(copy).get_objects()) == 3

for end in ("tensordecode decoder=raw", "identity"):
    (run,) = OnnxInfer.Outputs.from_sample(first_sample(start(end)))
    boxes = run.find_tensor("boxes")
    del run
    gc.collect()
    assert boxes.get_shape() == [1, 4420, 4] and boxes.get_floats()[:2] == [0.125, 0.25]

OnnxInfer.register_decoder("refusing", refuse)
assert "too few rows" in first_sample(start("tensordecode custom-decoder=refusing"))

assert found.get_skipped(OnnxInfer.FRAME) == []
lacking = Gst.parse_launch("videotestsrc num-buffers=1 ! tensorjson ! fakesink")
lacking.set_state(Gst.State.PLAYING)
message = lacking.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.WARNING)
lacking.set_state(Gst.State.NULL)
warning, _ = message.parse_warning()
assert warning.matches(OnnxInfer.warning_quark(), OnnxInfer.Warning.NO_RESULTS)
