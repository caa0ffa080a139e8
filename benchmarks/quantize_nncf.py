"""Quantises a detector with NNCF's ONNX back end, as that library's examples do.

Usage: quantize_nncf.py MODEL PICTURE... OUT
"""

import sys
from pathlib import Path

import nncf  # type: ignore[import]
import numpy as np
import onnx
from PIL import Image, ImageOps

from common import Array

GREY = (114, 114, 114)


def letterboxed(file: str, size: int, centring: float) -> Array:
    picture = ImageOps.pad(Image.open(file).convert("RGB"), (size, size), Image.Resampling.BILINEAR,
                           GREY, (centring, centring))
    return np.asarray(picture, np.float32).transpose(2, 0, 1)[None]


def yolov8(model: onnx.ModelProto, pictures: list[str]) -> onnx.ModelProto:
    # From the joined maps of boxes and of scores to the end.
    decoding = nncf.Subgraph(inputs=["/model.22/Concat", "/model.22/Concat_1"],
                             outputs=[model.graph.node[-1].name])
    inputs = [{"images": letterboxed(file, 640, 0.5) / 255} for file in pictures]
    return nncf.quantize(model, nncf.Dataset(inputs), subset_size=len(inputs),
                         preset=nncf.QuantizationPreset.MIXED,
                         ignored_scope=nncf.IgnoredScope(subgraphs=[decoding]))


def yolox(model: onnx.ModelProto, pictures: list[str]) -> onnx.ModelProto:
    inputs = [{"images": letterboxed(file, 416, 0)[:, ::-1].copy()} for file in pictures]
    # Earlier opsets have no scale for each channel.
    return nncf.quantize(onnx.version_converter.convert_version(model, 13), nncf.Dataset(inputs),
                         subset_size=len(inputs))


def main() -> None:
    source, *pictures, out = sys.argv[1:]
    quantize = {"yolov8n": yolov8, "yolox_nano": yolox}[Path(source).stem]
    Path(out).write_bytes(quantize(onnx.load(source), pictures).SerializeToString())


if __name__ == "__main__":
    main()
