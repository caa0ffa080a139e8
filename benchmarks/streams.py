"""Many streams on one model, and a live source that outruns its model."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from common import BUILD, Targets, onnxinfer, print_heading, print_row
from models import files_of

COUNTS = (1, 8, 16)
ROUNDS = 3
WARM_SECONDS = 4
COUNTED_SECONDS = 12
# For each stream, so that the frame which the count cuts off is a small part of its share.
COUNTED_FRAMES = 30

FRAME_RATE = 25
MODEL_MS = 200
BUDGET_MS = 500
LIVE_SECONDS = 120


@contextmanager
def launched(line: str, folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(["gst-launch-1.0", "-q", *line.split()], cwd=folder,
                          stdout=subprocess.PIPE,
                          env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")}) as process:
        try:
            yield process
        finally:
            process.kill()


def run_streams(count: int, folder: Path) -> tuple[list[float], float]:
    """Each stream's frames a second, and the peak memory of the process in MiB."""
    line = " ".join(
        "videotestsrc pattern=smpte100 ! video/x-raw,format=I420,width=640,height=360 "
        "! tensorconvert ! onnxinfer model=resnet50.onnx device=cpu ! tensordecode ! tensorjson "
        f"! filesink buffer-mode=unbuffered location={index}.jsonl" for index in range(count))

    def frames() -> list[int]:
        return [(folder / f"{index}.jsonl").read_bytes().count(b"\n") for index in range(count)]

    with launched(line, folder) as process:
        time.sleep(WARM_SECONDS)
        before, began = frames(), time.monotonic()
        time.sleep(COUNTED_SECONDS)
        rate = max(sum(frames()) - sum(before), COUNTED_SECONDS) / COUNTED_SECONDS
        time.sleep(max(0, count * COUNTED_FRAMES / rate - COUNTED_SECONDS))
        after, seconds = frames(), time.monotonic() - began
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    if not peak or 0 in before:
        raise RuntimeError(f"{count} streams did not all run")
    return [(last - first) / seconds for first, last in zip(before, after)], int(peak[1]) / 1024


def measure_sharing(targets: Targets) -> None:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "resnet50.onnx").symlink_to(files_of(["resnet50"])[0])
        rounds = [{count: run_streams(count, Path(name)) for count in COUNTS}
                  for _ in range(ROUNDS)]

    print_heading("Streams that share a model",
                  f"ResNet-50 on 640×360 sources that are never short of frames, over {ROUNDS} "
                  "rounds: the median rate, and the worst of the rest.",
                  ["Streams", "Frames a second in all", "Against one", "Furthest from a fair share",
                   "Peak MiB"])
    rate, unfairness, peak = {}, {}, {}
    for count in COUNTS:
        rates = [each[count][0] for each in rounds]
        rate[count] = statistics.median(sum(each[count][0]) / sum(each[1][0]) for each in rounds)
        unfairness[count] = max(abs(own / statistics.mean(each) - 1)
                                for each in rates for own in each)
        peak[count] = max(each[count][1] for each in rounds)
        print_row(count, f"{statistics.median(sum(each) for each in rates):.1f}",
                  f"{rate[count]:.2f}×", f"{unfairness[count]:.1%}", f"{peak[count]:.0f}")
    targets.at_most("sharing: memory of 8 streams against one", peak[8] / peak[1], 1.5)
    targets.at_least("sharing: rate of 16 streams against one", rate[16], 1)
    targets.at_most("sharing: distance from a fair share", unfairness[16], 0.1)


def save_convolutions(file: Path, layers: int) -> None:
    weights = np.random.default_rng(0).normal(0, 0.04, (64, 64, 3, 3)).astype(np.float32)
    nodes = [helper.make_node("Conv", ["image", "stem"], ["map0"], pads=[1] * 4)]
    for layer in range(layers):
        nodes += [helper.make_node("Conv", [f"map{layer}", "w"], [f"sum{layer}"], pads=[1] * 4),
                  helper.make_node("Relu", [f"sum{layer}"], [f"map{layer + 1}"])]
    nodes += [helper.make_node("GlobalAveragePool", [f"map{layers}"], ["means"]),
              helper.make_node("Flatten", ["means"], ["logits"])]
    graph = helper.make_graph(
        nodes, "slow",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 320, 320])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 64])],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(weights[:, :3], "stem")])
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
    file.write_bytes(model.SerializeToString())


def save_slow_model(file: Path) -> float:
    """Chooses its depth for this machine, and returns the milliseconds that it takes."""
    layers, milliseconds = 10.0, float(MODEL_MS)
    for _ in range(3):
        layers *= MODEL_MS / milliseconds
        save_convolutions(file, max(round(layers), 1))
        milliseconds = json.loads(onnxinfer("bench", file, "--device=cpu", "--runs=7",
                                            "--json"))["median_ms"]
    return milliseconds


def measure_delay(targets: Targets) -> None:
    frames = FRAME_RATE * LIVE_SECONDS
    line = (f"videotestsrc is-live=true num-buffers={frames} pattern=smpte100 "
            f"! video/x-raw,format=I420,width=1280,height=720,framerate={FRAME_RATE}/1 "
            "! tensorconvert color-order=rgb scale=0.004 fit=stretch "
            f"! onnxinfer model=slow.onnx device=cpu max-latency-ms={BUDGET_MS} "
            "! tensordecode ! tensorjson ! fdsink sync=false")
    delays, inferred = [], 0
    with tempfile.TemporaryDirectory() as name:
        milliseconds = save_slow_model(Path(name, "slow.onnx"))
        with launched(line, Path(name)) as process:
            for result in map(json.loads, process.stdout or []):
                captured = datetime.fromisoformat(result["time"]).timestamp()
                delays.append(1000 * (time.time() - captured))
                inferred += result["inferred"]
    if not inferred:
        raise RuntimeError("the live stream gave no result")

    print_heading("A model slower than its camera",
                  f"{FRAME_RATE} frames a second for {LIVE_SECONDS} s, with "
                  f"max-latency-ms={BUDGET_MS}. The delay is from capture until another process "
                  "has read the frame's line.",
                  ["Model, ms", "Frames in", "Frames out", "Inferred", "Median delay, ms",
                   "Longest, ms"])
    print_row(f"{milliseconds:.0f}", frames, len(delays), inferred,
              f"{statistics.median(delays):.0f}", f"{max(delays):.0f}")
    targets.at_least("delay: frames out against in", len(delays) // frames, 1)
    targets.at_most("delay: the longest against the budget", max(delays) / BUDGET_MS, 1)
