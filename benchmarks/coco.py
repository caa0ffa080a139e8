"""Detectors' mAP on COCO's labelled pictures, through the whole pipeline, at each precision."""

import io
import json
import os
import statistics
import subprocess
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from pycocotools.coco import COCO as Labels  # type: ignore[import]
from pycocotools.cocoeval import COCOeval  # type: ignore[import]

import processor
from common import BUILD, Targets, print_heading, print_row
from models import COCO, GROUPS, Case
from quantize import quantized

THRESHOLD = 0.001
MOST_BOXES = 100  # COCO counts no more for a picture.
MOST_LOST = {"reduced": 0.3, "quantize": 1}


def results_of(model: Path, precision: str, threads: int, pictures: list[Path]) -> list[Any]:
    """A line of tensorjson for each picture."""
    with tempfile.TemporaryDirectory() as folder:
        for number, picture in enumerate(pictures):
            Path(folder, f"{number}.jpg").symlink_to(picture.resolve())
        Path(folder, "model.onnx").symlink_to(model.resolve())
        line = ("multifilesrc location=%d.jpg caps=image/jpeg ! jpegdec ! tensorconvert "
                f"! onnxinfer model=model.onnx device=cpu precision={precision} threads={threads} "
                f"! tensordecode threshold={THRESHOLD} max-detections={MOST_BOXES} ! tensorjson "
                "! filesink location=results.jsonl")
        subprocess.run(["gst-launch-1.0", "--quiet", *line.split()], cwd=folder, check=True,
                       env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")})
        results = list(map(json.loads, Path(folder, "results.jsonl").read_text().splitlines()))
    if [result["inferred"] for result in results] != [True] * len(pictures):
        raise RuntimeError(f"{model.stem} did not give results for {len(pictures)} pictures")
    return results


def labelled_pictures() -> list[Path]:
    images = json.loads((COCO / "instances.json").read_text())["images"]
    return [COCO / "pictures" / image["file_name"] for image in images]


def points_of(results: list[Any]) -> float:
    """Of 100, for a line of tensorjson for each of labelled_pictures()."""
    with redirect_stdout(io.StringIO()):  # pycocotools prints at every step.
        labels = Labels(COCO / "instances.json")
        categories = sorted(labels.getCatIds())
        boxes = [{"image_id": image["id"], "category_id": categories[found["class_id"]],
                  "score": found["score"], "bbox": [found[key] for key in "xywh"]}
                 for image, result in zip(labels.dataset["images"], results, strict=True)
                 for found in result.get("objects", [])]
        if not boxes:
            return 0
        evaluation = COCOeval(labels, labels.loadRes(boxes), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return 100 * float(evaluation.stats[0])


def score(model: Path, precision: str, threads: int) -> float:
    return points_of(results_of(model, precision, threads, labelled_pictures()))


def measure(cases: list[Case], threads: int, targets: Targets) -> None:
    in_bytes = {case.name: quantized(case.file) for case in cases if not case.quantised}
    print_heading("mAP", "Box AP at IoUs of 0.5 to 0.95, in points, on COCO's labelled pictures, "
                  f"with scores from {THRESHOLD}. A file that is in int8 already is not quantised.",
                  ["Model", "fp32", "reduced", "Lost", "quantize", "Lost"])
    losses: dict[str, dict[str, float]] = {way: {} for way in MOST_LOST}
    for case in cases:
        whole = score(case.file, "fp32", threads)
        lowered = {"reduced": score(case.file, "reduced", threads)}
        if case.name in in_bytes:
            lowered["quantize"] = score(in_bytes[case.name], "fp32", threads)
        cells = []
        for way, points in lowered.items():
            losses[way][case.name] = whole - points
            cells += [f"{points:.2f}", f"{whole - points:.2f}"]
        print_row(case.name, f"{whole:.2f}", *cells, *["–"] * (2 * len(losses) - len(cells)))

    for way, lost in losses.items():
        if lost.keys() >= set(GROUPS["coco"]):
            lack = processor.lack_for_16_bits() if way == "reduced" else None
            targets.unless(lack).loss_within(
                f"{way}, coco: mean mAP lost",
                statistics.mean(lost[name] for name in GROUPS["coco"]), MOST_LOST[way])
