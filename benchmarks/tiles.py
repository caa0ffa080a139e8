"""What region=tiles finds of the street's labelled people, in copies of it on a 4K frame."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from common import Targets, print_heading, print_row
from models import CORPUS
from truth import Box, launch, people_in_street, results_of

WIDTH, HEIGHT = 3840, 2160
COLUMNS, ROWS = 5, 3
# Frames of the footage, and how far down the copies begin. That moves people across the seams.
FIRST = [(0, 0)]
OTHERS = [(0, 100), (0, 216), (150, 432), (350, 50), (550, 300), (750, 170)]


@dataclass
class Tally:
    labelled: int = 0
    found: int = 0
    # Further boxes that lie mostly on a person who is found.
    duplicates: int = 0

    def add(self, people: list[Box], boxes: list[Box]) -> None:
        """`boxes` come best first."""
        missing, found, spare = list(people), [], []
        for box in boxes:
            overlaps = [overlap(box, person) for person in missing]
            if max(overlaps, default=0) >= 0.5:
                found.append(missing.pop(overlaps.index(max(overlaps))))
            else:
                spare.append(box)
        self.labelled += len(people)
        self.found += len(found)
        self.duplicates += sum(any(2 * shared(box, person) > min(area(box), area(person))
                                   for person in found) for box in spare)


def area(box: Box) -> float:
    return box[2] * box[3]


def shared(a: Box, b: Box) -> float:
    width, height = (min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) for i in (0, 1))
    return max(width, 0) * max(height, 0)


def overlap(a: Box, b: Box) -> float:
    return shared(a, b) / (area(a) + area(b) - shared(a, b))


def frame_of(street: Path, number: int) -> Image.Image:
    if number == 0:
        return Image.open(CORPUS / "media" / "street.png")
    with tempfile.TemporaryDirectory() as folder:
        raw = Path(folder, "raw")
        launch(f"filesrc location=street ! decodebin ! identity eos-after={number + 2} "
               "! videoconvert ! video/x-raw,format=RGB "
               f"! multifilesink location={raw}%d max-files=2", street=street)
        return Image.frombytes("RGB", (768, 576), Path(f"{raw}{number}").read_bytes())


def tally(street: Path, cases: list[tuple[int, int]], region: str) -> Tally:
    truth = people_in_street()
    result = Tally()
    for number, top in cases:
        picture = frame_of(street, number)
        corners = [(column * picture.width, top + row * picture.height)
                   for column in range(COLUMNS) for row in range(ROWS)]
        frame = Image.new("RGB", (WIDTH, HEIGHT))
        for corner in corners:
            frame.paste(picture, corner)
        with tempfile.NamedTemporaryFile() as file:
            frame.save(file, "PNG", compress_level=0)
            file.flush()
            [line] = results_of(
                f"filesrc location=frame ! pngdec ! tensorconvert region={region} "
                "! onnxinfer model=model.onnx ! tensordecode",
                **{"frame": Path(file.name), "model.onnx": CORPUS / "models" / "yolox_nano.onnx"})
        result.add([(x + left, y + down, w, h) for x, y, w, h in truth[number].values()
                    for left, down in corners],
                   [(box["x"], box["y"], box["w"], box["h"]) for box in line["objects"]
                    if box["label"] == "person"])
    return result


def measure(street: Path, targets: Targets) -> None:
    print_heading("Tiles", f"YOLOX-Nano on {COLUMNS}×{ROWS} copies of a frame of the street, in "
                  f"{WIDTH}×{HEIGHT}. A person is found at an IoU of 0.5.",
                  ["Frames", "Region", "People", "Found", "Duplicates"])
    for name, cases, region in [("The first", FIRST, "frame"), ("The first", FIRST, "tiles"),
                                (f"{len(OTHERS)} others", OTHERS, "tiles")]:
        result = tally(street, cases, region)
        found, duplicates = result.found / result.labelled, result.duplicates / result.labelled
        print_row(name, region, result.labelled, f"{found:.1%}", f"{duplicates:.1%}")
        if cases is FIRST and region == "tiles":
            targets.add("People found in 4K, with tiles", f"{found:.1%}", "at least 95%",
                        found >= 0.95)
            targets.add("Duplicates among them", f"{duplicates:.1%}", "under 5%", duplicates < 0.05)
