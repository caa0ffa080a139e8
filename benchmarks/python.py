"""Times stream() beside the same gst-launch-1.0 line, and leaves its loop early many times. It
fails under 90% of the line's frame rate, or if memory, threads or file descriptors grow."""

import argparse
import ctypes
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import onnxinfer
from common import BUILD, Targets, exit_with, output_of, print_heading, print_row

LEAST_SHARE = 0.9
# A leak of 500 bytes each time would pass the first. The second finds what is mapped without
# malloc, and allows for the scatter of the heap, which moves it by 5 MB either way.
MOST_GROWTH = {"allocated megabytes": 0.5, "resident megabytes": 16, "threads": 0, "descriptors": 0}
WARM_UP_EXITS = 100
SIZES = ["768x576", "1920x1080"]
REPEATS = 2
ENDINGS = {"boxes": "fakesink", "image": "videoconvert ! video/x-raw,format=RGB ! fakesink"}


def scaled(video: Path, size: str, folder: Path) -> Path:
    file = folder / f"{size}.mp4"
    output_of("ffmpeg", "-v", "error", "-stream_loop", REPEATS - 1, "-i", video, "-an", "-s", size,
              "-preset", "veryfast", file)
    return file


def time_line(video: Path, model: Path, ending: str) -> float:
    """As gst-launch-1.0 reports it, which is from the first frame to the last."""
    line = (f"filesrc location={video} ! decodebin ! tensorconvert ! onnxinfer model={model} "
            f"device=cpu ! tensordecode ! {ending}")
    report = subprocess.check_output(
        ["gst-launch-1.0", *line.split()], text=True,
        env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst"), "LC_ALL": "C"})
    [(minutes, seconds)] = re.findall(r"Execution ended after 0:(\d+):([\d.]+)", report)
    return 60 * int(minutes) + float(seconds)


def time_stream(video: Path, model: Path, reads_image: bool) -> tuple[float, int]:
    """The seconds from the first frame to the last, and how many came in them."""
    frames = onnxinfer.stream(video, model, device="cpu")
    next(frames)
    start, count = time.perf_counter(), 0
    for frame in frames:
        count += frame.boxes.ndim == 2 and (not reads_image or frame.image.ndim == 3)
    return time.perf_counter() - start, count


def compare_rates(footage: Path, model: Path, rounds: int, targets: Targets) -> None:
    print_heading("Frames a second", f"The medians of {rounds} rounds, by turns.",
                  ["Video", "Reading", "gst-launch-1.0", "stream()"])
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            video = scaled(footage, size, Path(folder))
            for part, ending in ENDINGS.items():
                line_rates, stream_rates = [], []
                for _ in range(rounds):
                    seconds, count = time_stream(video, model, part == "image")
                    stream_rates.append(count / seconds)
                    line_rates.append(count / time_line(video, model, ending))
                theirs, ours = statistics.median(line_rates), statistics.median(stream_rates)
                print_row(size, part, f"{theirs:.1f}", f"{ours:.1f}")
                targets.at_least(f"Frame rate at {size}, reading {part}", ours / theirs,
                                 LEAST_SHARE)


class HeapCounts(ctypes.Structure):
    """The C library's mallinfo2."""
    _fields_ = [(name, ctypes.c_size_t) for name in
                "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keep".split()]


class Holdings(NamedTuple):
    allocated: float
    resident: float
    threads: int
    descriptors: int


def holdings() -> Holdings:
    # GLib keeps idle threads for 15 s, and the C library keeps freed memory.
    ctypes.CDLL("libglib-2.0.so.0").g_thread_pool_stop_unused_threads()
    time.sleep(1)
    libc = ctypes.CDLL(None)
    libc.malloc_trim(0)
    libc.mallinfo2.restype = HeapCounts
    heap = libc.mallinfo2()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return Holdings((heap.uordblks + heap.hblkhd) / 1e6, pages * os.sysconf("SC_PAGE_SIZE") / 1e6,
                    len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")))


def leave_early(video: Path, model: Path, times: int) -> None:
    for turn in range(times):
        for frame in onnxinfer.stream(video, model, device="cpu", track=True):
            if frame.number == turn % 3 and frame.image.size:
                break


def look_for_leaks(video: Path, model: Path, exits: int, targets: Targets) -> None:
    print_heading("Leaving the loop early", "After one to three frames, whose image is read.",
                  ["Exits", "Allocated MB", "Resident MB", "Threads", "File descriptors"])
    leave_early(video, model, WARM_UP_EXITS)
    before = holdings()
    leave_early(video, model, exits)
    after = holdings()
    for count, held in ((WARM_UP_EXITS, before), (WARM_UP_EXITS + exits, after)):
        print_row(count, f"{held.allocated:.2f}", f"{held.resident:.1f}",
                  held.threads, held.descriptors)
    for (name, most), first, last in zip(MOST_GROWTH.items(), before, after):
        targets.loss_within(f"More {name} after {exits} exits", last - first, most)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    corpus = Path(os.environ.get("ONNXINFER_TEST_DATA", ""), "corpus")
    parser.add_argument("--video", type=Path, default=corpus / "media/street.mp4")
    parser.add_argument("--model", type=Path, default=corpus / "models/yolox_nano.onnx")
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves the timing out")
    parser.add_argument("--exits", type=int, default=1000, help="0 leaves the leaks out")
    args = parser.parse_args()
    if not (args.video.is_file() and args.model.is_file()):
        parser.error("name --video and --model, or set ONNXINFER_TEST_DATA")

    targets = Targets()
    if args.rounds:
        compare_rates(args.video, args.model, args.rounds, targets)
    if args.exits:
        look_for_leaks(args.video, args.model, args.exits, targets)
    return targets.report()


if __name__ == "__main__":
    exit_with(main)
