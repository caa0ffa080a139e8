"""What reuse=true saves on files, and how far it moves the results."""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import footage
from common import BUILD, Array, Targets, exit_with, print_heading, print_row
from models import CORPUS, files_of

Found = dict[str, Any]

SURE = 0.5
LEAST_OVERLAP = 0.8
LEAST_TWINS = 0.98
LEAST_SAME_PIXELS = 0.99
MOST_FRAMES_LATE = 2
MEASURES = ("time", "boxes", "masks", "entrances", "fade")


@dataclass
class Run:
    frames: list[list[Found]]
    processor_seconds: float
    seconds: float
    computed: float


@cache
def run(video: Path, model: Path, reuse: bool) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "video").symlink_to(video.resolve())
        Path(folder, "model.onnx").symlink_to(model.resolve())
        line = ("filesrc location=video ! decodebin ! tensorconvert ! onnxinfer model=model.onnx "
                f"device=cpu reuse={reuse} ! tensordecode ! tensorjson ! filesink location=results")
        began = time.monotonic()
        process = subprocess.Popen(
            ["gst-launch-1.0", "-q", *line.split()], cwd=folder, stderr=subprocess.PIPE, text=True,
            env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst"), "GST_DEBUG": "onnxinfer:4"})
        log = "".join(process.stderr or [])
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        if process.returncode != 0:
            raise RuntimeError(f"{model.name} failed on {video.name}:\n{log}")
        with Path(folder, "results").open() as lines:
            frames = [json.loads(line)["objects"] for line in lines]
    computed = re.search(r"computed ([\d.]+)%", log)
    return Run(frames, usage.ru_utime + usage.ru_stime, seconds,
               float(computed[1]) / 100 if computed else 1)


def both(video: Path, model: Path) -> tuple[Run, Run]:
    return run(video, model, False), run(video, model, True)


def overlap(one: Found, other: Found) -> float:
    width, height = (max(0, min(one[at] + one[size], other[at] + other[size]) -
                         max(one[at], other[at])) for at, size in (("x", "w"), ("y", "h")))
    return float(width * height / (one["w"] * one["h"] + other["w"] * other["h"] - width * height))


def twins(ours: list[list[Found]], theirs: list[list[Found]]) -> list[bool]:
    """For each sure box of either run, whether the other has one of its class in its place."""
    return [any(other["class_id"] == box["class_id"] and overlap(box, other) >= LEAST_OVERLAP
                for other in others)
            for pair in zip(ours, theirs, strict=True) for boxes, others in (pair, pair[::-1])
            for box in boxes if box["score"] > SURE]


def classes_of(objects: list[Found], pixels: int) -> Array:
    classes = np.zeros(pixels, np.int32)
    for found in objects:
        counts = found["mask"]["counts"]
        classes[np.repeat(np.arange(len(counts)) % 2 == 1, counts)] = found["class_id"] + 1
    return classes


def same_pixels(ours: list[list[Found]], theirs: list[list[Found]]) -> Iterator[float]:
    for one, other in zip(ours, theirs, strict=True):
        pixels = sum((one + other)[0]["mask"]["counts"]) if one or other else 1
        yield float(np.mean(classes_of(one, pixels) == classes_of(other, pixels)))


def add_share(targets: Targets, measure: str, share: float, least: float) -> None:
    targets.add(measure, f"{share:.1%}", f"at least {least:.0%}", share >= least)


def measure_time(targets: Targets, clips: dict[str, Path], models: dict[str, Path]) -> None:
    print_heading("Time", "From file to JSON on all cores, start-up included.",
                  ["Footage", "Model", "Processor, ms a frame", "With reuse", "Less by",
                   "Frames a second", "With reuse", "Work computed"])
    for clip, video in clips.items():
        for name in ("yolov8n", "yolox_nano"):
            plain, reusing = both(video, models[name])
            frames = len(plain.frames)
            gain = plain.processor_seconds / reusing.processor_seconds
            pair = (plain, reusing)
            print_row(clip, name,
                      *(f"{1000 * each.processor_seconds / frames:.1f}" for each in pair),
                      f"{gain:.2f}×", *(f"{frames / each.seconds:.0f}" for each in pair),
                      f"{reusing.computed:.0%}")
            least = {"vtest": 2.5 if name == "yolov8n" else 2, "bottles": 4, "noise": 1.5}
            if clip in least:
                targets.at_least(f"{clip}, {name}: less time by", gain, least[clip])
            elif clip in ("panning", "shaking"):
                targets.at_most(f"{clip}, {name}: time against none", 1 / gain, 1.1)


def measure_boxes(targets: Targets, clips: dict[str, Path], detectors: dict[str, Path]) -> None:
    print_heading("Boxes", f"Of those that score over {SURE} in either run, the share with a twin "
                  f"of their class at an IoU of {LEAST_OVERLAP} in the other.",
                  ["Footage", *detectors])
    for clip, video in clips.items():
        found = {name: twins(*(each.frames for each in both(video, model)))
                 for name, model in detectors.items()}
        print_row(clip, *(f"{np.mean(each):.1%} of {len(each)}" if each else "none"
                          for each in found.values()))
        add_share(targets, f"{clip}: fewest twins",
                  min(float(np.mean(each)) for each in found.values() if each), LEAST_TWINS)


def measure_masks(targets: Targets, clips: dict[str, Path], segmenter: Path) -> None:
    print_heading("Masks", f"Pixels to which {segmenter.stem} gives the same class in both runs.",
                  ["Footage", "Mean", "Worst frame", "Work computed"])
    for clip, video in clips.items():
        plain, reusing = both(video, segmenter)
        shares = list(same_pixels(plain.frames, reusing.frames))
        print_row(clip, f"{np.mean(shares):.2%}", f"{min(shares):.2%}", f"{reusing.computed:.0%}")
        add_share(targets, f"{clip}: same pixels", float(np.mean(shares)), LEAST_SAME_PIXELS)


def first_sight(frames: list[list[Found]], how: str) -> int | None:
    return next((index for index, boxes in enumerate(frames) for box in boxes
                 if box["label"] == "person" and
                 overlap(box, footage.ENTRANCES[how](index / len(frames)).box()) > 0.1), None)


def measure_entrances(targets: Targets, detectors: dict[str, Path]) -> None:
    print_heading("Entrances", f"The frame, of {footage.ENTRANCE_FRAMES}, at which someone is "
                  "first found: without reuse, and with it.", ["Someone", "Street", *detectors])
    delays = []
    for how, is_busy in product(footage.ENTRANCES, (False, True)):
        video = footage.entrance(how, is_busy)
        sights = [[first_sight(each.frames, how) for each in both(video, model)]
                  for model in detectors.values()]
        print_row(how, "busy" if is_busy else "still",
                  *(", ".join("never" if at is None else str(at) for at in pair)
                    for pair in sights))
        delays += [(footage.ENTRANCE_FRAMES if reusing is None else reusing) - plain
                   for plain, reusing in sights if plain is not None]
    targets.add("entrances: frames late", str(max(delays)), f"at most {MOST_FRAMES_LATE}",
                max(delays) <= MOST_FRAMES_LATE)


def measure_fade(targets: Targets, detector: Path) -> None:
    plain, reusing = both(footage.fade(), detector)
    fifth = len(plain.frames) // 5
    print_heading("A slow fade", f"{detector.stem}, while the light falls to a third. It computed "
                  f"{reusing.computed:.0%} of the work.", ["Frames", "Twins"])
    shares = []
    for first in range(0, 5 * fifth, fifth):
        part = slice(first, first + fifth)
        shares.append(float(np.mean(twins(plain.frames[part], reusing.frames[part]))))
        print_row(f"{first + 1} to {first + fifth}", f"{shares[-1]:.1%}")
    add_share(targets, "fade: fewest twins in a fifth", min(shares), LEAST_TWINS)


def measure(options: argparse.Namespace) -> bool:
    if not CORPUS.is_dir():
        raise RuntimeError("the corpus is missing; set ONNXINFER_TEST_DATA")
    clips = {"vtest": options.street,
             **{how: footage.disturbed(options.street, how) for how in footage.DISTURBANCES},
             **{name: CORPUS / "media" / f"{name}.mp4" for name in ("bottles", "cars", "signer")}}
    clips = {name: clips[name] for name in options.footage or clips}
    names = ["yolox_nano", "nanodet_m_320", *([] if options.yolov8n else ["deimv2_atto"])]
    detectors = dict(zip(names, files_of(names)))
    if options.yolov8n:
        detectors["yolov8n"] = options.yolov8n

    targets = Targets()
    wanted = options.measure or MEASURES
    if "time" in wanted:
        measure_time(targets, clips,
                     detectors | {"yolov8n": options.yolov8n or files_of(["yolov8n"])[0]})
    if "boxes" in wanted:
        measure_boxes(targets, clips, detectors)
    if "masks" in wanted:
        measure_masks(targets, clips, files_of(["deeplab_v3_257"])[0])
    if "entrances" in wanted:
        measure_entrances(targets, detectors)
    if "fade" in wanted:
        measure_fade(targets, detectors["nanodet_m_320"])
    return targets.report()


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/reuse", description=__doc__)
    parser.add_argument("--street", type=Path, required=True,
                        help="a fixed camera's footage (default: OpenCV's vtest.avi)")
    parser.add_argument("--yolov8n", type=Path, metavar="FILE",
                        help="a trained one; without it, an export with random weights is timed, "
                             "and deimv2_atto is the third detector")
    parser.add_argument("--measure", action="append", choices=MEASURES, help="(default: all)")
    parser.add_argument("--footage", action="append", help="(default: all)",
                        choices=["vtest", *footage.DISTURBANCES, "bottles", "cars", "signer"])
    exit_with(lambda: measure(parser.parse_args()))


if __name__ == "__main__":
    main()
