#!/usr/bin/python3
"""Decodes UltraFace's outputs with a decoder of its own, and prints a line of JSON a frame.

    ./custom_decoder.py ultraface.onnx street.mp4
"""

import argparse
import sys

import gi
import numpy

gi.require_versions({"Gst": "1.0", "OnnxInfer": "1.0"})
from gi.repository import Gst, OnnxInfer  # noqa: E402

LOWEST_SCORE = 0.7


def rows_of(tensor: OnnxInfer.Tensor) -> "numpy.typing.NDArray[numpy.float32]":
    values = numpy.frombuffer(tensor.get_bytes().get_data(), tensor.get_element_type())
    return values.reshape(-1, tensor.get_shape()[-1]).astype(numpy.float32)


def decode_faces(outputs: OnnxInfer.Outputs, results: OnnxInfer.Results) -> bool:
    """Gives boxes in the input's pixels. tensordecode moves them to the frame."""
    width, height = outputs.get_input_size()
    scores = rows_of(outputs.find_tensor("scores"))[:, 1]
    corners = rows_of(outputs.find_tensor("boxes")) * (width, height, width, height)
    likely = scores >= LOWEST_SCORE
    for score, (left, top, right, bottom) in zip(scores[likely], corners[likely]):
        results.add_object("face", 0, score, left, top, right - left, bottom - top)
    return True


def print_results(frame: Gst.Buffer, results: OnnxInfer.Results) -> None:
    print(results.to_json())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("video")
    arguments = parser.parse_args()

    Gst.init(None)
    OnnxInfer.register_decoder("my-faces", decode_faces)
    pipeline = Gst.parse_launch(
        "filesrc name=file ! decodebin ! tensorconvert ! onnxinfer name=infer "
        "! tensordecode name=decode custom-decoder=my-faces iou-threshold=0.3 ! fakesink"
    )
    pipeline.get_by_name("file").set_property("location", arguments.video)
    pipeline.get_by_name("infer").set_property("model", arguments.model)
    OnnxInfer.add_results_probe(pipeline.get_by_name("decode").get_static_pad("src"), print_results)

    pipeline.set_state(Gst.State.PLAYING)
    end = pipeline.get_bus().timed_pop_filtered(
        Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR
    )
    pipeline.set_state(Gst.State.NULL)
    if end.type == Gst.MessageType.ERROR:
        sys.exit(end.parse_error().gerror.message)


if __name__ == "__main__":
    main()
