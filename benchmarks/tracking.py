"""How well tracks hold on labelled footage, and what tracking and rules cost."""

import csv
import json
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import trackeval
from scipy.optimize import linear_sum_assignment

from common import BUILD, Array, Targets, print_heading, print_row
from models import CORPUS
from truth import TRUTH, Box, Line, people_in_street, results_of

Frames = list[dict[int, Box]]
# A frame's number from 0, a box and its score.
Detection = tuple[int, float, float, float, float, float]

# Width, height and frames a second.
SEQUENCES = {"02": (1920, 1080, 30), "05": (640, 480, 14), "09": (1920, 1080, 30),
             "10": (1920, 1080, 30)}
# The targets are for the first.
THRESHOLDS = (0.3, 0.1, 0.5)
FORGIVEN_CLASSES = ("2", "7", "8", "12")
LEAST_OVERLAP = 0.5


def replay(line: str, detections: Iterable[Detection], video: tuple[int, int, int],
           threshold: float) -> tuple[str, float]:
    """What the line writes, and the milliseconds that it takes for a frame."""
    done = subprocess.run(
        [BUILD / "benchmarks" / "replay", f"{line} sync=false async=false", *map(str, video),
         str(threshold)], input="\n".join(" ".join(map(str, row)) for row in detections),
        env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")}, capture_output=True, text=True,
        check=True)
    return done.stdout, float(done.stderr.split()[-4])


def confirmed_people(lines: list[Line]) -> Frames:
    return [{thing["track_id"]: (thing["x"], thing["y"], thing["w"], thing["h"])
             for thing in line["objects"]
             if thing["label"] == "person" and "tentative" not in thing}
            for line in lines]


def overlaps(ours: dict[int, Box], theirs: dict[int, Box], width: int, height: int) -> Array:
    """Of each pair, once they are clipped to the frame."""
    def corners(boxes: dict[int, Box]) -> Array:
        sides = np.array(list(boxes.values())).reshape(-1, 2, 2)
        return np.clip(sides.cumsum(axis=1), 0, [width, height])

    a, b = corners(ours)[:, None], corners(theirs)[None]
    shared = (np.minimum(a[..., 1, :], b[..., 1, :]) -
              np.maximum(a[..., 0, :], b[..., 0, :])).clip(0).prod(axis=-1)
    areas = [np.diff(each, axis=-2).prod(axis=(-1, -2)) for each in (a, b)]
    return np.asarray(shared / np.maximum(areas[0] + areas[1] - shared, 1e-9))


def for_trackeval(truth: Frames, tracks: Frames, width: int, height: int) -> dict[str, Any]:
    data: dict[str, Any] = {"num_timesteps": len(truth), "similarity_scores": [
        overlaps(*pair, width, height) for pair in zip(truth, tracks, strict=True)]}
    for name, frames in (("gt", truth), ("tracker", tracks)):
        places = {each: place for place, each in enumerate(sorted(set().union(*frames)))}
        data[f"{name}_ids"] = [np.array([places[each] for each in frame], int) for frame in frames]
        data[f"num_{name}_ids"] = len(places)
        data[f"num_{name}_dets"] = sum(map(len, frames))
    return data


def scores(sequences: list[dict[str, Any]]) -> tuple[float, float]:
    """HOTA and IDF1 of all together."""
    metrics = trackeval.metrics.HOTA(), trackeval.metrics.Identity({"PRINT_CONFIG": False})
    hota, identity = (
        metric.combine_sequences(dict(enumerate(map(metric.eval_sequence, sequences))))
        for metric in metrics)
    return 100 * float(hota["HOTA"].mean()), 100 * float(identity["IDF1"])


def rows_of(name: str) -> list[dict[str, str]]:
    with (TRUTH / "mot17" / name).open() as file:
        return list(csv.DictReader(file))


def box_in(row: dict[str, str]) -> Box:
    return float(row["x"]), float(row["y"]), float(row["w"]), float(row["h"])


def mot17(sequence: str, threshold: float) -> dict[str, Any]:
    video = SEQUENCES[sequence]
    detections = [(int(row["frame"]) - 1, *box_in(row), float(row["score"]))
                  for row in rows_of(f"{sequence}-detections.csv")]
    text, _ = replay("tensortrack name=in ! tensorjson ! fdsink", detections, video, threshold)
    tracks = confirmed_people(list(map(json.loads, text.splitlines())))

    labelled = defaultdict(list)
    for row in rows_of(f"{sequence}-truth.csv"):
        labelled[int(row["frame"]) - 1].append(row)
    truth = []
    for number, found in enumerate(tracks):
        rows, ids = labelled[number], list(found)
        gains = overlaps(dict(enumerate(map(box_in, rows))), found, *video[:2])
        for one, other in zip(*linear_sum_assignment(-gains * (gains >= LEAST_OVERLAP))):
            if gains[one, other] >= LEAST_OVERLAP and rows[one]["class"] in FORGIVEN_CLASSES:
                del found[ids[other]]
        truth.append({int(row["id"]): box_in(row) for row in rows
                      if row["counts"] == row["class"] == "1"})
    return for_trackeval(truth, tracks, *video[:2])


def measure_mot17(targets: Targets) -> None:
    print_heading("MOT17", "HOTA and IDF1 of the confirmed tracks, from a YOLOX-X's detections.",
                  ["Threshold", *SEQUENCES, "All"])
    for threshold in THRESHOLDS:
        sequences = [mot17(sequence, threshold) for sequence in SEQUENCES]
        hota, idf1 = scores(sequences)
        print_row(threshold, *("{:.1f}, {:.1f}".format(*scores([each])) for each in sequences),
                  f"{hota:.1f}, {idf1:.1f}")
        if threshold == THRESHOLDS[0]:
            targets.add("MOT17, HOTA", f"{hota:.1f}", "at least 55.5", hota >= 55.5)
            targets.add("MOT17, IDF1", f"{idf1:.1f}", "at least 68", idf1 >= 68)


def measure_street(street: Path, targets: Targets) -> None:
    print_heading("vtest.avi", "The confirmed tracks of people, with YOLOX-Nano. It shows 19.",
                  ["Inferred frames", "HOTA", "IDF1", "Ids"])
    for interval in (1, 3):
        lines = results_of(f"filesrc location=video ! decodebin ! tensorconvert inference-interval="
                           f"{interval} ! onnxinfer model=model.onnx ! tensordecode ! tensortrack",
                           **{"video": street, "model.onnx": CORPUS / "models" / "yolox_nano.onnx"})
        data = for_trackeval(people_in_street(), confirmed_people(lines), 768, 576)
        (hota, idf1), ids = scores([data]), data["num_tracker_ids"]
        print_row(f"1 in {interval}", f"{hota:.1f}", f"{idf1:.1f}", ids)
        if interval == 1:
            targets.add("vtest.avi, IDF1", f"{idf1:.1f}", "at least 78", idf1 >= 78)
            targets.add("vtest.avi, confirmed ids", str(ids), "at most 26", ids <= 26)


def measure_cost(targets: Targets) -> None:
    random = np.random.default_rng(1)
    starts, speeds = random.uniform(0, 2, (30, 2)), random.uniform(-0.003, 0.003, (30, 2))
    # They walk to and fro between the frame's edges.
    detections = [(frame, x, y, 60.0, 150.0, 0.9) for frame in range(3000) for x, y in
                  (abs((starts + frame * speeds) % 2 - 1) * [1860, 930] +
                   random.normal(0, 1.5, (30, 2))).tolist()]
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder, "rules")
        rules.write_text("".join(
            f"[line l{i}]\npoints={x},0;{x + 0.1},0.5;{x},1\nlabels=person\n"
            f"[zone z{i}]\npoints={x},0.2;{x + 0.2},0.3;{x + 0.2},0.8;{x},0.9\nloiter-ms=3000\n"
            for i, x in enumerate((0.1, 0.25, 0.4, 0.55, 0.7))))
        lines = ("identity name=in", f'tensortrack name=in ! tensorevents rules="{rules}"')
        bare, full = (median(replay(f"{line} ! fakesink", detections, (1920, 1080, 30), 0.3)[1]
                             for _ in range(5)) for line in lines)
    targets.add("tensortrack and tensorevents, 30 objects and 10 rules", f"{full - bare:.3f} ms",
                "under 0.2 ms", full - bare < 0.2)


def measure(street: Path, targets: Targets) -> None:
    subprocess.run(["ninja", "--quiet", "-C", BUILD, "benchmarks/replay"], check=True)
    measure_mot17(targets)
    measure_street(street, targets)
    measure_cost(targets)
