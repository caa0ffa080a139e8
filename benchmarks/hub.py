"""Runs Hugging Face's exports with no properties, and fails unless they agree with their own
libraries. The exports and those libraries' results are kept for the next run."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from common import BUILD, CACHE, exit_with, print_heading, print_row

# As a line of tensorjson has it.
Result = dict[str, Any]
# What was seen, and whether it is near enough.
Verdict = tuple[str, bool]

MEDIA = Path(os.environ.get("ONNXINFER_TEST_DATA", ""), "corpus", "media")
PHOTO = Path("/usr/share/backgrounds/Kleiber_by_Lukas_Baubkus.jpg")
# GStreamer's JPEG decoder is a level off Pillow's, which can turn a near tie.
LOSSLESS_PHOTO = CACHE / "photo_12_megapixels.png"
PICTURES = [*(MEDIA / f"{name}.png" for name in ("chelsea", "coffee", "astronaut", "street")),
            LOSSLESS_PHOTO, PHOTO]
SCORE_MARGIN = 0.05
LEAST_COSINE = 0.99
LEAST_IOU = 0.9
# Well over DETR's threshold of 0.7, so that no object may be missing for a rounding.
SURE_SCORE = 0.9


def same_class(ours: Result, theirs: Result) -> Verdict:
    best, expected = ours["classes"][0], theirs["classes"][0]
    return (f"class {best['class_id']} at {best['score']:.3f}, "
            f"for {expected['class_id']} at {expected['score']:.3f}",
            best["class_id"] == expected["class_id"] and "label" in best and
            abs(best["score"] - expected["score"]) <= SCORE_MARGIN)


def same_embedding(ours: Result, theirs: Result) -> Verdict:
    a, b = np.array(ours["embedding"]), np.array(theirs["embedding"])
    cosine = float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)) if a.shape == b.shape else 0
    return f"cosine {cosine:.4f}", cosine >= LEAST_COSINE


def iou(a: Result, b: Result) -> float:
    def shared(start: str, length: str) -> float:
        return float(max(min(a[start] + a[length], b[start] + b[length]) -
                         max(a[start], b[start]), 0))

    both = shared("x", "w") * shared("y", "h")
    return float(both / (a["w"] * a["h"] + b["w"] * b["h"] - both))


def same_objects(ours: Result, theirs: Result) -> Verdict:
    """Each side's sure objects must be among the other's."""
    overlaps = [max((iou(one, other) for other in others["objects"]
                     if other.get("label") == one.get("label")), default=0.0)
                for ones, others in ((ours, theirs), (theirs, ours))
                for one in ones["objects"] if one["score"] >= SURE_SCORE]
    least = min(overlaps, default=1.0)
    return (f"{len(ours['objects'])} objects for {len(theirs['objects'])}, least IoU {least:.3f}",
            least >= LEAST_IOU)


MODELS: dict[str, tuple[str, Callable[[Result, Result], Verdict]]] = {
    "timm/resnet18.a1_in1k": ("classes", same_class),
    "microsoft/resnet-50": ("classes", same_class),
    "google/vit-base-patch16-224": ("classes", same_class),
    "facebook/dinov2-small": ("embedding", same_embedding),
    "facebook/detr-resnet-50": ("objects", same_objects),
}


def exported(name: str, folder: Path) -> Path:
    file = folder / Path(name).name / "model.onnx"
    if not file.exists():
        subprocess.run([Path(sys.executable).with_name("optimum-cli"), "export", "onnx", "--model",
                        name, file.parent], check=True, stdout=sys.stderr)
    return file


def their_results(name: str, key: str, folder: Path) -> dict[str, Result]:
    file = folder / f"{Path(name).name}.json"
    results: dict[str, Result] = json.loads(file.read_text()) if file.exists() else {}
    if missing := [picture for picture in PICTURES if picture.name not in results]:
        # PyTorch takes seconds to import.
        from hub_peers import results_of
        results |= results_of(name, key, missing)
        file.write_text(json.dumps(results))
    return results


def our_result(model: Path, picture: Path) -> Result:
    """Raises RuntimeError with the pipeline's complaint, even if that is only a warning."""
    run = subprocess.run(
        ["gst-launch-1.0", "--quiet", "filesrc", f"location={picture}", "!", "decodebin", "!",
         "tensorconvert", "!", "onnxinfer", f"model={model}", "!", "tensordecode", "!",
         "tensorjson", "!", "fdsink"],
        env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")}, capture_output=True, text=True)
    if run.returncode or run.stderr or not run.stdout.startswith("{"):
        raise RuntimeError((run.stderr or run.stdout).partition("\n")[0])
    result: Result = json.loads(run.stdout)
    return result


def measure() -> bool:
    parser = argparse.ArgumentParser(prog="benchmarks/hub", description=__doc__)
    parser.add_argument("--folder", type=Path, default=CACHE / "hub-models",
                        help="where the exports and the libraries' results are kept")
    parser.add_argument("--model", action="append", choices=MODELS, help="unless given, all")
    options = parser.parse_args()
    if not MEDIA.is_dir():
        raise RuntimeError("set ONNXINFER_TEST_DATA to the folder that has corpus/")

    if not LOSSLESS_PHOTO.exists():
        subprocess.run(["gst-launch-1.0", "--quiet", "filesrc", f"location={PHOTO}", "!", "jpegdec",
                        "!", "videocrop", "left=1014", "right=1014", "top=196", "bottom=195", "!",
                        "videoconvert", "!", "video/x-raw,format=RGB", "!", "pngenc", "!",
                        "filesink", f"location={LOSSLESS_PHOTO}"], check=True)

    print_heading("Hugging Face's exports", f"Scores within {SCORE_MARGIN}, cosines of "
                  f"{LEAST_COSINE} and IoUs of {LEAST_IOU}.", ["Model", "Picture", "Result", ""])
    verdicts = []
    for name in options.model or MODELS:
        key, compare = MODELS[name]
        model = exported(name, options.folder)
        theirs = their_results(name, key, options.folder)
        for picture in PICTURES:
            try:
                ours = our_result(model, picture)
                seen, met = (compare(ours, theirs[picture.name]) if key in ours
                             else (f"no {key}", False))
            except RuntimeError as error:
                seen, met = str(error), False
            print_row(name, picture.name, seen, "met" if met else "**missed**")
            verdicts.append(met)
    return all(verdicts)


if __name__ == "__main__":
    exit_with(measure)
