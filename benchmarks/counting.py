"""How near tensorevents' counts come to those of the labelled people."""

import tempfile
from pathlib import Path

import numpy as np

from common import Targets, print_heading, print_row
from models import CORPUS
from truth import Box, people_in_street, results_of

# From one point to another, in fractions of the frame.
Tripwire = tuple[float, float, float, float]
Counts = tuple[int, int]

WIDTH, HEIGHT = 768, 576
# Less than this past a line is no crossing.
LEAST_PIXELS = 5
MIDDLES: list[Tripwire] = [(0.5, 0, 0.5, 1), (0, 0.4, 1, 0.4)]


def tripwires() -> dict[str, list[Tripwire]]:
    """Each leads from edge to edge, over the part of the picture where people walk."""
    ends = np.random.default_rng(7).uniform(0.1, 0.9, (15, 2)).round(2).tolist()
    return {"Upright": [(x / 20, 0, x / 20, 1) for x in range(2, 19)],
            "Level": [(0, y / 20, 1, y / 20) for y in range(6, 19)],
            "Slanted": [line for a, b in ends
                        for line in ((a, 0, b, 1), (0, 0.2 + 0.7 * a, 1, 0.2 + 0.7 * b))]}


def true_counts(people: list[dict[int, Box]], line: Tripwire) -> Counts:
    left, top, right, bottom = np.multiply(line, [WIDTH, HEIGHT] * 2)
    sides: dict[int, bool] = {}
    counts = [0, 0]
    for frame in people:
        for person, (x, y, w, h) in frame.items():
            rightwards = (((right - left) * (y + h - top) - (bottom - top) * (x + w / 2 - left)) /
                          np.hypot(right - left, bottom - top))
            if abs(rightwards) >= LEAST_PIXELS:
                is_left = bool(rightwards < 0)
                counts[is_left] += sides.get(person, is_left) != is_left
                sides[person] = is_left
    return counts[0], counts[1]


def our_counts(street: Path, interval: int, lines: list[Tripwire]) -> dict[Tripwire, Counts]:
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder, "rules")
        rules.write_text("".join("[line {}]\npoints={},{};{},{}\nlabels=person\n".format(i, *line)
                                 for i, line in enumerate(lines)))
        counts = results_of(
            f"filesrc location=video ! decodebin ! tensorconvert inference-interval={interval} ! "
            "onnxinfer model=model.onnx ! tensordecode ! tensortrack ! tensorevents rules=rules",
            **{"video": street, "model.onnx": CORPUS / "models" / "yolox_nano.onnx",
               "rules": rules})[-1]["counts"]
    return {line: (counts[str(i)]["forward"], counts[str(i)]["backward"])
            for i, line in enumerate(lines)}


def is_near(ours: int, true: int) -> bool:
    return abs(ours - true) <= max(1, 0.07 * true)


def measure(street: Path, targets: Targets) -> None:
    kinds = tripwires()
    lines = [line for kind in kinds.values() for line in kind]
    people = people_in_street()
    truth = {line: true_counts(people, line) for line in lines}
    print_heading("Crossings in vtest.avi", "With YOLOX-Nano. A count is near within 7%, or one.",
                  ["Inferred frames", "Lines", "True crossings", "Too many or few", "Total is near",
                   "Each way is near"])
    for interval in (1, 3):
        ours = our_counts(street, interval, lines)
        near = {line for line in lines if is_near(sum(ours[line]), sum(truth[line]))}
        for name, kind in kinds.items():
            print_row(f"1 in {interval}", f"{len(kind)} {name.lower()}",
                      sum(sum(truth[line]) for line in kind),
                      sum(np.abs(np.subtract(ours[line], truth[line])).sum() for line in kind),
                      len(near.intersection(kind)),
                      sum(all(map(is_near, ours[line], truth[line])) for line in kind))
        for line in MIDDLES:
            targets.add("Crossings of {},{};{},{}, inferring 1 in {}".format(*line, interval),
                        "{} and {}".format(*ours[line]), "near {} and {}".format(*truth[line]),
                        line in near)
        targets.add(f"Lines whose total is near, inferring 1 in {interval}", str(len(near)),
                    f"all {len(lines)}", len(near) == len(lines))
