"""The labelled footage in the test data, and running launch lines to score against it."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from common import BUILD
from models import CORPUS

TRUTH = CORPUS.parent / "truth"

# Left, top, width and height in pixels.
Box = tuple[float, float, float, float]
Line = dict[str, Any]


def people_in_street() -> list[dict[int, Box]]:
    """For each frame of vtest.avi, the people by their ids, as PETS 2009 has labelled them."""
    def box_of(person: ElementTree.Element) -> Box:
        x, y, w, h = (float(person[0].attrib[key]) for key in ("xc", "yc", "w", "h"))
        return x - w / 2, y - h / 2, w, h

    return [{int(person.attrib["id"]): box_of(person) for person in frame.iter("object")}
            for frame in ElementTree.parse(TRUTH / "PETS2009-S2L1.xml").iter("frame")]


def launch(line: str, **files: Path) -> bytes:
    """What the line writes to standard output. In it, each of `files` goes by its keyword."""
    with tempfile.TemporaryDirectory() as folder:
        for name, file in files.items():
            Path(folder, name).symlink_to(file.resolve())
        return subprocess.run(["gst-launch-1.0", "-q", *line.split()], check=True, cwd=folder,
                              stdout=subprocess.PIPE,
                              env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")}).stdout


def results_of(line: str, **files: Path) -> list[Line]:
    return list(map(json.loads, launch(f"{line} ! tensorjson ! fdsink", **files).splitlines()))
