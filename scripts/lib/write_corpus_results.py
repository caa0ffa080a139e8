"""Writes a corpus's expected/ with ONNX Runtime. It shares no code with what it is to judge."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image

Array = np.ndarray[Any, Any]
Json = dict[str, Any]


@dataclass
class Run:
    """What a model gave for one picture. Pairs are (x, y)."""
    outputs: dict[str, Array]  # Without the batch axis.
    size: Array  # Of the input.
    picture_size: Array
    scale: Array
    offset: Array
    labels: list[str]
    thresholds: dict[str, float]

    @property
    def output(self) -> Array:
        return next(iter(self.outputs.values()))

    def in_picture(self, points: Array) -> Array:
        return np.array((points.reshape(-1, 2) - self.offset) / self.scale)

    def named(self, kind: int, **values: Any) -> Json:
        return {"label": self.labels[kind], "class_id": int(kind), **values}


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return np.array(powers / powers.sum(-1, keepdims=True))


def grid(size: Array, stride: int) -> Array:
    columns, rows = -(-size // stride)
    return np.array([(x, y) for y in range(rows) for x in range(columns)])


def pyramid(size: Array) -> tuple[Array, Array]:
    """The cell and the stride of each row."""
    rows = np.array([(*cell, stride) for stride in (8, 16, 32) for cell in grid(size, stride)])
    return rows[:, :2], rows[:, 2:]


def levels(run: Run, prefix: str) -> Array:
    return np.vstack([run.outputs[f"{prefix}_{stride}"] for stride in (8, 16, 32)])


def corners(centres: Array, sizes: Array) -> Array:
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def overlap(a: Array, b: Array) -> float:
    both = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return float(both / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - both))


def detections(run: Run, boxes: Array, scores: Array, kinds: Array,
               points: Array | None = None) -> Json:
    """NMS is greedy and for each class, and comes before clipping."""
    kept: list[int] = []
    for i in np.argsort(-scores, kind="stable")[:(scores > run.thresholds["score"]).sum()]:
        if all(kinds[i] != kinds[k] or
               overlap(boxes[i], boxes[k]) <= run.thresholds.get("nms_iou", 1) for k in kept):
            kept.append(i)
    found = []
    for k in kept:
        (x, y), (right, bottom) = run.in_picture(boxes[k]).clip(0, run.picture_size)
        marks = {} if points is None else {"landmarks": run.in_picture(points[k])}
        found.append(run.named(kinds[k], score=scores[k], x=x, y=y, w=right - x, h=bottom - y,
                               **marks))
    return {"detections": found}


def yolox(run: Run) -> Json:
    rows, (cells, strides) = run.output, pyramid(run.size)
    boxes = corners((cells + rows[:, :2]) * strides, np.exp(rows[:, 2:4]) * strides)
    return detections(run, boxes, rows[:, 4] * rows[:, 5:].max(1), rows[:, 5:].argmax(1))


def yolox_after_nms(run: Run) -> Json:
    return detections(run, run.output[:, 3:], run.output[:, 2], run.output[:, 1].astype(int))


def nanodet(run: Run) -> Json:
    scores, (cells, strides) = levels(run, "cls_pred_stride"), pyramid(run.size)
    sides = softmax(levels(run, "dis_pred_stride").reshape(-1, 4, 8)) @ np.arange(8)
    boxes = np.hstack([cells + 0.5 - sides[:, :2], cells + 0.5 + sides[:, 2:]]) * strides
    return detections(run, boxes, scores.max(1), scores.argmax(1))


def deim(run: Run) -> Json:
    return detections(run, run.outputs["boxes"], run.outputs["scores"], run.outputs["labels"])


def ultraface(run: Run) -> Json:
    scores = run.outputs["scores"][:, 1]
    boxes = run.outputs["boxes"] * np.tile(run.size, 2)
    return detections(run, boxes, scores, np.ones(len(scores), int))


def ultraface_raw(run: Run) -> Json:
    sides = {8: (10, 16, 24), 16: (32, 48), 32: (64, 96), 64: (128, 192, 256)}
    anchors = np.array([(*(cell + 0.5) / np.ceil(run.size / stride), *(side / run.size).clip(0, 1))
                        for stride in sides for cell in grid(run.size, stride)
                        for side in sides[stride]])
    offsets = run.outputs["boxes"]
    run.outputs["boxes"] = corners(anchors[:, :2] + 0.1 * offsets[:, :2] * anchors[:, 2:],
                                   anchors[:, 2:] * np.exp(0.2 * offsets[:, 2:]))
    return ultraface(run)


def yunet(run: Run) -> Json:
    rows, (cells, strides) = levels(run, "bbox"), pyramid(run.size)
    boxes = corners((cells + rows[:, :2]) * strides, np.exp(rows[:, 2:]) * strides)
    scores = np.sqrt(levels(run, "cls") * levels(run, "obj")).ravel()
    points = (np.tile(cells, 5) + levels(run, "kps")) * strides
    return detections(run, boxes, scores, np.zeros(len(scores), int), points)


def probabilities(run: Run) -> Json:
    scores = run.output.ravel()
    return {"top5": [run.named(k, score=scores[k]) for k in np.argsort(-scores, kind="stable")[:5]]}


def logits(run: Run) -> Json:
    run.outputs = {"": softmax(run.output)}
    return probabilities(run)


def deeplab(run: Run) -> Json:
    kinds = run.output.argmax(-1)
    return {"classes": [run.named(k, fraction=(kinds == k).mean()) for k in np.unique(kinds)]}


def bodypix(run: Run) -> Json:
    heat, mask = (1 / (1 + np.exp(-run.outputs[name])) for name in ("heatmaps", "segments"))
    points = []
    for k in range(17):
        row, column = np.unravel_index(heat[..., k].argmax(), heat.shape[:2])
        offset = run.outputs["short_offsets"][row, column, [17 + k, k]]
        [(x, y)] = run.in_picture(16 * np.array([column, row]) + offset)
        if heat[row, column, k] >= run.thresholds["score"]:
            points.append({"id": k, "score": heat[row, column, k], "x": x, "y": y})
    return {"keypoints": points, "person_fraction": (mask > run.thresholds["mask"]).mean()}


def text(run: Run) -> Json:
    symbols, best = ["", *run.labels, " "], run.output.argmax(1)
    return {"text": "".join(symbols[k] for k, last in zip(best, [0, *best]) if k != last)}


@dataclass
class Model:
    decode: Callable[[Run], Json]
    labels: str | list[str]  # A file in labels/, or the names.
    pictures: dict[str, tuple[int, int]]  # With the size of the input.
    order: str = "RGB"
    mean: float | tuple[float, ...] = 0
    std: float | tuple[float, ...] = 1
    fit: str = "stretch"
    pad: int = 0
    crop: tuple[int, int, int, int] | None = None
    thresholds: dict[str, float] = field(default_factory=dict)


def at(width: int, height: int, *pictures: str) -> dict[str, tuple[int, int]]:
    return dict.fromkeys(pictures, (width, height))


MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
OBJECTS, FACES = {"score": 0.4, "nms_iou": 0.45}, {"score": 0.7, "nms_iou": 0.3}
MODELS = {
    "yolox_nano": Model(yolox, "coco80", at(416, 416, "street", "coffee"), "BGR",
                        fit="top-left", pad=114, thresholds=OBJECTS),
    "yolox_handsign_nms": Model(yolox_after_nms, "handsigns", at(416, 416, "signer", "street"),
                                "BGR", fit="top-left", pad=114, thresholds={"score": 0.5}),
    "nanodet_m_320": Model(nanodet, "coco80", at(320, 320, "street", "chelsea"), "BGR",
                           MEAN[::-1], STD[::-1], fit="centre", thresholds=OBJECTS),
    "deimv2_atto": Model(deim, "coco80", at(320, 320, "street", "coffee"), std=255,
                         thresholds={"score": 0.5}),
    "ultraface_rfb_320": Model(ultraface, ["", "face"], at(320, 240, "astronaut", "two_faces"),
                               mean=127, std=128, thresholds=FACES),
    "ultraface_slim_320_raw": Model(ultraface_raw, ["", "face"],
                                    at(320, 240, "astronaut", "two_faces"),
                                    mean=127, std=128, thresholds=FACES),
    "yunet_n_dynamic": Model(yunet, ["face"], {"astronaut": (320, 320), "two_faces": (480, 288)},
                             "BGR", fit="top-left", thresholds=FACES),
    "squeezenet_fp16": Model(probabilities, "imagenet1000", at(224, 224, "chelsea", "coffee"),
                             "BGR", mean=(104, 117, 123)),
    "shufflenet_v2_int8": Model(logits, "imagenet1000", at(224, 224, "chelsea", "camera"),
                                mean=MEAN, std=STD),
    "mobilenet_v2_qdq": Model(logits, "imagenet1000", at(244, 244, "chelsea", "coffee"),
                              mean=MEAN, std=STD),
    "deeplab_v3_257": Model(deeplab, "voc21", at(257, 257, "signer", "chelsea"),
                            mean=127.5, std=127.5),
    "bodypix_050_s16": Model(bodypix, [], {"astronaut": (257, 257), "signer": (513, 385)},
                             mean=127.5, std=127.5, thresholds={"score": 0.5, "mask": 0.7}),
    "ppocr_v2_rec_en": Model(text, "ppocr_en", at(368, 32, "page"), "BGR", mean=127.5, std=127.5,
                             crop=(2, 9, 296, 26)),
}


def resized(pixels: Array, size: Array) -> Array:
    """Bilinear with half-pixel centres and no antialiasing, rounded to 8 bits."""
    for length in size:
        pixels = pixels.swapaxes(0, 1)
        last = len(pixels) - 1
        places = ((np.arange(length) + 0.5) * len(pixels) / length - 0.5).clip(0, last)
        low, weight = places.astype(int), (places % 1)[:, None, None]
        pixels = pixels[low] * (1 - weight) + pixels[np.minimum(low + 1, last)] * weight
    return np.array(np.rint(pixels))


def result(corpus: Path, model: Model, session: Any, name: str) -> Json:
    picture = Image.open(corpus / f"media/{name}.png").convert("RGB")
    width, height = model.pictures[name]
    steps: Json = {"width": width, "height": height}
    about = {"picture": f"media/{name}.png", "size": picture.size, "preprocess": steps}
    if model.crop:
        x, y, w, h = steps["crop"] = model.crop
        picture = picture.crop((x, y, x + w, y + h))

    size, source = np.array([width, height]), np.array(picture.size)
    inner = size if model.fit == "stretch" else np.rint(source * min(size / source)).astype(int)
    x, y = offset = (size - inner) // 2 * (model.fit == "centre")
    pixels = np.full((height, width, 3), model.pad)
    pixels[y:y + inner[1], x:x + inner[0]] = resized(np.array(picture), inner)
    tensor = (pixels[None, ..., ["RGB".index(c) for c in model.order]] - model.mean) / model.std

    image, *sizes = session.get_inputs()
    tensor = tensor.transpose(0, 3, 1, 2) if image.shape[1] == 3 else tensor
    inputs = {image.name: tensor.astype("float16" if "float16" in image.type else "float32")}
    values = session.run(None, inputs | {other.name: size[None] for other in sizes})
    outputs = {output.name: value if model.decode is yolox_after_nms else value[0]
               for output, value in zip(session.get_outputs(), values)}
    labels = model.labels
    if isinstance(labels, str):
        labels = (corpus / f"labels/{labels}.txt").read_text().splitlines()
    return about | model.decode(
        Run(outputs, size, source, inner / source, offset, labels, model.thresholds))


def expected(corpus: Path, name: str) -> Json:
    model, file = MODELS[name], f"models/{name}.onnx"
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession((corpus / file).read_bytes(), options)
    return {"model": file, "computed_by": f"ONNX Runtime {onnxruntime.__version__}",
            "thresholds": model.thresholds,
            "results": [result(corpus, model, session, picture) for picture in model.pictures]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus: Path = parser.parse_args().corpus

    status = 0
    for name in MODELS:
        # The tests take this file to mean that its model, pictures and labels are there.
        file, part = corpus / f"expected/{name}.json", corpus / "sources/expected.part"
        try:
            part.write_text(json.dumps(expected(corpus, name), default=lambda x: x.tolist()))
            part.replace(file)
        except FileNotFoundError as error:
            print(f"Cannot make {file} without {error.filename}", file=sys.stderr)
            file.unlink(missing_ok=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
