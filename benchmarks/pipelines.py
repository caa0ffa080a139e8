"""A video file to JSON, beside GStreamer 1.26's onnxinference."""

import json
import os
import shlex
import shutil
import statistics
import subprocess

import onnx

from common import BUILD, CACHE, ROOT, Targets, print_heading, print_row
from contenders import lead
from models import CORPUS, files_of

MODELS = ["ultraface_rfb_320", "yolox_nano", "yolov8n"]
FRAMES = 300  # Twice the corpus's street.mp4.
ROUNDS = 3
FOLDER = CACHE / "benchmark-pipelines"
IN_DEBIAN_13 = [str(ROOT / "benchmarks" / "in-debian13"), str(FOLDER)]
DECODE = "filesrc location=1080p.mp4 ! qtdemux ! avdec_h264"


def seconds(line: str, in_debian_13: bool) -> float:
    """From the start of gst-launch-1.0 to its exit, without the time to enter the root."""
    script = f"TIMEFORMAT=%R; time gst-launch-1.0 -q {shlex.join(line.split())}"
    done = subprocess.run([*(IN_DEBIAN_13 if in_debian_13 else []), "bash", "-c", script],
                          cwd=FOLDER, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst"), "LC_ALL": "C",
                                            "GST_REGISTRY": str(FOLDER / "registry.bin")})
    if done.returncode != 0:
        raise RuntimeError(f"'{line}' failed:\n{done.stdout}")
    return float(done.stdout.split()[-1])


def make_video() -> None:
    if (FOLDER / "1080p.mp4").exists():
        return
    shutil.copyfile(CORPUS / "media" / "street.mp4", FOLDER / "street.mp4")
    # Up to 4 Mbit/s at 30 frames a second, as from a camera; the footage has 10.
    seconds("concat name=twice ! videoconvertscale add-borders=false "
            "! video/x-raw,format=I420,width=1920,height=1080,pixel-aspect-ratio=1/1 "
            "! x264enc speed-preset=veryfast bitrate=1333 ! mp4mux ! filesink location=part.mp4" +
            " filesrc location=street.mp4 ! qtdemux ! avdec_h264 ! twice." * 2, True)
    (FOLDER / "part.mp4").rename(FOLDER / "1080p.mp4")


def our_seconds() -> float:
    time = seconds(f"{DECODE} ! tensorconvert ! onnxinfer model=ours.onnx device=cpu "
                   "! tensordecode ! tensorjson ! filesink location=results.jsonl", False)
    lines = (FOLDER / "results.jsonl").read_text().splitlines()
    if [json.loads(line)["inferred"] for line in lines] != [True] * FRAMES:
        raise RuntimeError(f"our pipeline did not give results for {FRAMES} frames")
    return time


def their_seconds() -> float:
    return seconds(f"{DECODE} ! queue ! videoconvertscale ! queue ! onnxinference "
                   "model-file=theirs.onnx input-image-format=chw optimization-level=enable-all "
                   "! fakesink", True)


def prepare(name: str) -> None:
    [file] = files_of([name])
    shutil.copyfile(file, FOLDER / "ours.onnx")
    model = onnx.load(str(file))
    # onnxinference links only if the metadata gives each output an id.
    for output in model.graph.output:
        model.metadata_props.add(key=output.name, value=output.name)
    # Weights that are listed as inputs would not be folded.
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    model.graph.ClearField("input")
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, str(FOLDER / "theirs.onnx"))


def measure(targets: Targets) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not CORPUS.is_dir() or subprocess.run([*IN_DEBIAN_13, "true"]).returncode != 0:
        print("\nThe pipelines are left out: they need ONNXINFER_TEST_DATA and a Debian 13 root.")
        return
    make_video()
    # The first run also fills GStreamer's registry.
    decoding = [FRAMES / min(seconds(f"{DECODE} ! fakesink", place) for _ in range(2))
                for place in (False, True)]
    print_heading(
        "Pipelines", f"Frames a second for {FRAMES} frames of 1080p H.264 on all cores, start-up "
        f"included, as the median of {ROUNDS} rounds. Ours writes JSON; onnxinference's tensors "
        f"are not decoded. Decoding the video alone runs at {decoding[0]:.0f} here, and at "
        f"{decoding[1]:.0f} in the Debian 13 root that onnxinference runs in.",
        ["Model", "onnxinfer", "onnxinference", "Ratio"])
    ratios = []
    for name in MODELS:
        prepare(name)
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(our_seconds())
            theirs.append(their_seconds())
        ratios.append(lead(ours, theirs))
        print_row(name, *(f"{FRAMES / statistics.median(times):.1f}" for times in (ours, theirs)),
                  f"{ratios[-1]:.2f}×")
    targets.at_least("Pipelines: lowest against onnxinference", min(ratios), 1.8)
