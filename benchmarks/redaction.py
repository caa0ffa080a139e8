"""Whether tensorredact hides the heads in labelled footage, judged by its pixels, and its cost."""

import resource
from pathlib import Path

import numpy as np

from common import Array, Targets, print_heading, print_row
from models import CORPUS
from truth import Box, launch, people_in_street

WIDTH, HEIGHT = 768, 576
DETECTOR = CORPUS / "models" / "yolox_nano.onnx"
SOURCE = "filesrc location=video ! decodebin"
LUMA = "videoconvert dither=none ! video/x-raw,format=GRAY8 ! fdsink"
# What may be left of a hidden head's fine detail, as a share of what it had.
MOST_DETAIL = 0.25


def frames_of(line: str, street: Path, model: Path = DETECTOR) -> Array:
    pixels = launch(f"{SOURCE} ! {line} ! {LUMA}", video=street, model=model)
    return np.frombuffer(pixels, np.uint8).reshape(-1, HEIGHT, WIDTH)


def head_of(box: Box) -> tuple[slice, slice]:
    """The middle half of the top fifth."""
    x, y, w, h = box
    return (slice(max(round(y), 0), max(round(y + h / 5), 0)),
            slice(max(round(x + w / 4), 0), max(round(x + 3 * w / 4), 0)))


def is_hidden(before: Array, after: Array) -> bool:
    """Whether each quarter of a head has changed, and the whole has lost its detail."""
    def detail(pixels: Array) -> float:
        return sum(float(np.abs(np.diff(pixels.astype(int), 2, axis)).sum()) for axis in (0, 1))

    quarters = [quarter for half in np.array_split(before != after, 2)
                for quarter in np.array_split(half, 2, 1)]
    # Rounding to whole levels leaves any smooth surface some detail.
    return (all(quarter.mean() > 0.5 for quarter in quarters) and
            detail(after) <= MOST_DETAIL * detail(before) + after.size)


def score(original: Array, redacted: Array) -> tuple[float, float]:
    """The percentages of heads that are hidden, and of pixels that are as they were."""
    heads = [(before[head], after[head])
             for before, after, people in zip(original, redacted, people_in_street(), strict=True)
             for head in map(head_of, people.values())]
    hidden = [is_hidden(before, after) for before, after in heads if min(before.shape) >= 2]
    untouched = [np.mean(before == after) for before, after in zip(original, redacted)]
    return 100 * float(np.mean(hidden)), 100 * float(np.mean(untouched))


def measure_hiding(street: Path, targets: Targets) -> None:
    print_heading("Redaction", "vtest.avi with YOLOX-Nano, judged by the pixels that come out.",
                  ["After tensordecode", "Interval", "Heads hidden", "Picture untouched"])
    original = frames_of("identity", street)
    scores = []
    for interval, elements in [(2, "tensorredact"),
                               (2, "tensorredact labels=person"),
                               (2, "tensorredact labels=person style=fill"),
                               (2, "tensortrack ! tensorredact"),
                               (2, "tensortrack ! tensorredact labels=person style=fill"),
                               (1, "tensorredact labels=person"),
                               (3, "tensorredact labels=person"),
                               (5, "tensorredact labels=person")]:
        hidden, untouched = score(original, frames_of(
            f"tensorconvert inference-interval={interval} ! onnxinfer model=model ! tensordecode ! "
            f"{elements}", street))
        print_row(f"`{elements}`", interval, f"{hidden:.1f}%", f"{untouched:.1f}%")
        if interval == 2:
            scores.append((hidden, untouched))
    hidden, untouched = np.min(scores, 0)
    targets.add("Redaction: fewest heads hidden", f"{hidden:.1f}%", "at least 98%", hidden >= 98)
    targets.add("Redaction: least untouched", f"{untouched:.1f}%", "at least 70%", untouched >= 70)


def measure_cost(street: Path) -> None:
    frames = 300

    def milliseconds(model: Path, elements: str) -> float:
        def spent() -> float:
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            return usage.ru_utime + usage.ru_stime

        start = spent()
        launch(f"{SOURCE} ! videoscale add-borders=false ! video/x-raw,width=1920,height=1080 ! "
               f"imagefreeze num-buffers={frames} ! video/x-raw,framerate=10000/1 ! "
               f"tensorconvert inference-interval={frames} ! onnxinfer model=model ! "
               f"tensordecode ! {elements} ! fakesink", video=street, model=model)
        return 1000 * (spent() - start) / frames

    print_heading("The cost of redaction", "The first frame of vtest.avi as 1920×1080 I420, in "
                  "milliseconds of processor time more than without the element, at best of three. "
                  "It includes a copy of each frame, whose pixels the source keeps.",
                  ["Hidden", "Blur", "Pixelate", "Fill"])
    segmenter = CORPUS / "models" / "deeplab_v3_257.onnx"
    for name, model, options in [("All objects", DETECTOR, ""),
                                 ("All but the objects", DETECTOR, "invert=true"),
                                 ("All but their masks", segmenter, "invert=true")]:
        without, *times = (
            min(milliseconds(model, elements) for _ in range(3))
            for elements in ["identity", *(f"tensorredact {options} style={style}"
                                           for style in ("blur", "pixelate", "fill"))])
        print_row(name, *(f"{time - without:.2f}" for time in times))


def measure(street: Path, targets: Targets) -> None:
    measure_hiding(street, targets)
    measure_cost(street)
