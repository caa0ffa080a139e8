"""Runs ONNX models on video, cameras and arrays.

    for frame in onnxinfer.stream("street.mp4", model="yolox_nano.onnx", track=True):
        print(frame.labels, frame.boxes, frame.track_ids)
"""

from ._libraries import naming_missing_packages

with naming_missing_packages():
    from . import _native

from ._errors import Error, InferenceWarning
from ._frame import Frame
from ._model import Model, TensorInfo
from ._results import Classification, Event, Findings, Object
from ._stream import Stream, stream

__all__ = ["Classification", "Error", "Event", "Findings", "Frame", "InferenceWarning", "Model",
           "Object", "Stream", "TensorInfo", "stream"]
__version__ = _native.VERSION
