"""Times whole pipelines on the GPU, with the bundle's own GStreamer."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np

from common import BUILD, ROOT, Array, Targets, print_heading, print_row

FRAME = ROOT / "frame.nv12"
WIDTH, HEIGHT = 1920, 1080
WARM_UP_FRAMES, FRAMES = 300, 1500
# Each with the pixels by which a box may differ from the first's.
SETTINGS = {"device=cpu": 0, "device=gpu": 2, "device=gpu precision=reduced": 4}


def play(model: Path, properties: str, streams: int) -> tuple[float, Array]:
    """Returns the frames a second of all streams together, and a frame's boxes."""
    stream = (f"filesrc location={FRAME.name} ! rawvideoparse format=nv12 width={WIDTH} "
              f"height={HEIGHT} ! imagefreeze num-buffers={WARM_UP_FRAMES + FRAMES} "
              f"! tensorconvert ! onnxinfer model={model.relative_to(ROOT)} {properties} "
              "fallback=false ! tensordecode threshold=0.5 ! tensorjson ! all. ")
    line = f"funnel name=all forward-sticky-events=false ! fdsink sync=false {stream * streams}"
    with subprocess.Popen([str(BUILD / "gst-launch-1.0"), "-q", *line.split()], cwd=ROOT,
                          stdout=subprocess.PIPE) as process:
        arrivals = [(time.perf_counter(), text) for text in process.stdout or ()]
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    seconds = arrivals[-1][0] - arrivals[WARM_UP_FRAMES * streams - 1][0]
    boxes = sorted([found[key] for key in ("x", "y", "w", "h")]
                   for found in json.loads(arrivals[-1][1])["objects"])
    return FRAMES * streams / seconds, np.array(boxes)


def measure(models: list[Path], streams: int, targets: Targets) -> None:
    print_heading("Pipelines", f"Frames a second, from one {WIDTH}×{HEIGHT} NV12 frame in the "
                  "host's memory to JSON. The shift is the most pixels between a box and the "
                  "CPU's.",
                  ["Model", "Properties", "Objects", "Shift", "One stream", f"{streams} streams"])
    for model in models:
        expected = None
        for properties, allowed in SETTINGS.items():
            alone, boxes = play(model, properties, 1)
            together, _ = play(model, properties, streams)
            expected = boxes if expected is None else expected
            is_alike = boxes.size > 0 and boxes.shape == expected.shape
            shift = float(np.abs(boxes - expected).max()) if is_alike else np.inf
            print_row(model.stem, properties, len(boxes), f"{shift:.2f}", f"{alone:.0f}",
                      f"{together:.0f}")
            if allowed:
                targets.loss_within(f"{model.stem} with {properties}: shift", shift, allowed)
