"""tensorconvert's converter beside OpenCV."""

import statistics
from contextlib import closing
from functools import partial

import numpy as np

from common import Array, Loaded, Run, Targets, print_heading, print_row
from contenders import Probe, Worker, lead, race
from pictures import clouds

WIDTH, HEIGHT, SIZE = 1920, 1080, 640


def nv12_frame() -> Array:
    """Its colours are pale and smooth, so that rounding and chroma siting hardly matter."""
    luma = 50 + 150 * clouds(1, HEIGHT, WIDTH, 0)[0]
    rows, columns = np.mgrid[:HEIGHT // 2, :WIDTH // 2]
    chroma = np.stack([128 + 15 * np.sin(rows / 40), 128 + 15 * np.sin(columns / 60)], -1)
    return np.asarray(np.concatenate([luma, chroma.reshape(-1, WIDTH)]), np.uint8)


def opencv(frame: Array, interleaved: bool) -> Loaded:
    """Every step writes into memory that it already has."""
    import cv2
    cv2.setNumThreads(1)
    full = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    small = np.empty((SIZE, SIZE, 3), np.uint8)
    planes = np.empty((3, SIZE, SIZE), np.uint8)
    source = small if interleaved else planes
    tensor = np.empty(source.shape, np.float32)
    flat, flat_tensor = source.reshape(SIZE, -1), tensor.reshape(SIZE, -1)
    table = np.arange(256, dtype=np.float32) / 255

    def resize() -> None:
        cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, full)
        cv2.resize(full, (SIZE, SIZE), small, interpolation=cv2.INTER_LINEAR)
        if not interleaved:
            cv2.split(small, list(planes))

    # Python has no Mat::convertTo, so the fastest of its equivalents counts.
    normalisers: list[Run] = [
        lambda: cv2.addWeighted(flat, 1 / 255, flat, 0, 0, flat_tensor, cv2.CV_32F),
        lambda: cv2.LUT(flat, table, flat_tensor),
        lambda: np.multiply(flat, np.float32(1 / 255), flat_tensor)]

    def convert(index: int) -> Array:
        resize()
        normalisers[index]()
        return tensor

    setups = [partial(convert, index) for index in range(len(normalisers))]
    return [setup().copy() for setup in setups], list(setups)


def measure(rounds: int, targets: Targets) -> None:
    print_heading("Conversion", f"{WIDTH}×{HEIGHT} NV12 stretched to {SIZE}×{SIZE} float32 RGB on "
                  f"one thread, in median milliseconds over {rounds} rounds.",
                  ["Layout", "onnxinfer", "OpenCV", "Ratio"])
    frame = nv12_frame()
    ratios = []
    for layout in ("planar", "interleaved"):
        with (closing(Probe("convert", frame, SIZE, layout)) as ours,
              closing(Worker(partial(opencv, frame, layout == "interleaved"))) as theirs):
            if any(np.abs(ours.outputs[0] - tensor).max() > 3 / 255 for tensor in theirs.outputs):
                raise RuntimeError("our converted picture differs from OpenCV's")
            times = race([ours, theirs], rounds)
        ratios.append(lead(times[0], times[1]))
        print_row(layout, *(f"{statistics.median(ms):.2f}" for ms in times), f"{ratios[-1]:.2f}×")
    targets.at_least("Conversion: lowest against OpenCV", min(ratios), 3)
