"""Gives 500 crops of each frame to a model of 640×640 whose output has YOLOv8's size, in a pipeline
and in the server, and fails unless each crop gets its result and the process stays under 500 MB."""

import argparse
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
from common import BUILD, Array, exit_with, output_of, print_heading, print_row
from onnx import TensorProto, helper, numpy_helper
from serving import Server, Site, seconds_until

CROPS = 500
SIDE = 640
FRAMES = 3
MOST_MB = 500


def save_model(file: Path, output: Array) -> Path:
    """It reads all of its input, and gives `output` whatever that holds."""
    graph = helper.make_graph(
        [helper.make_node("ReduceMax", ["image"], ["most"], keepdims=0),
         helper.make_node("Min", ["most", "zero"], ["none"]),
         helper.make_node("Add", ["fixed", "none"], ["output"])],
        file.stem,
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIDE, SIDE])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, output.shape)],
        [numpy_helper.from_array(output, "fixed"),
         numpy_helper.from_array(np.zeros((), np.float32), "zero")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), str(file))
    return file


def save_models(folder: Path) -> tuple[Path, Path]:
    corners = [(24 * (i % 25), 30 * (i // 25)) for i in range(CROPS)]
    crowd = np.array([[(x, y, x + 24, y + 30, 0.9, 0) for x, y in corners]], np.float32)
    one = np.zeros((1, 84, 8400), np.float32)
    one[0, :5, 0] = (SIDE / 2, SIDE / 2, 100, 100, 0.9)
    return save_model(folder / "crowd.onnx", crowd), save_model(folder / "stage.onnx", one)


def children_in(line: str) -> int:
    return sum("parent_id" in each for each in json.loads(line)["objects"])


def in_pipeline(video: Path, crowd: Path, stage: Path) -> tuple[float, int]:
    """The peak in MB, and the fewest results in a frame."""
    line = (f"filesrc location={video} ! decodebin ! tensorconvert fit=stretch "
            f"! onnxinfer model={crowd} ! tensordecode decoder=yolov10 max-detections={CROPS} "
            f"! tensorconvert region=objects ! onnxinfer model={stage} ! tensordecode "
            "! tensorjson ! fdsink")
    done = subprocess.run(["time", "-f", "%M", "gst-launch-1.0", "-q", *line.split()], check=True,
                          text=True, capture_output=True,
                          env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")})
    return int(done.stderr.split()[-1]) / 1000, min(map(children_in, done.stdout.splitlines()))


def in_server(site: Site, video: Path, crowd: Path, stage: Path) -> tuple[float, int]:
    results = site.folder / "results.jsonl"
    server = Server(site, f"[server]\nresults={results}\n"
                          f"[camera crowded]\nuri={video}\nmodels=crowd;stage\n"
                          f"[model crowd]\nmodel={crowd}\nfit=stretch\ndecoder=yolov10\n"
                          f"max-detections={CROPS}\n"
                          f"[model stage]\nmodel={stage}\nregion=objects\nmax-latency-ms=20000\n")

    def counts() -> list[int]:
        # Under a budget, a frame may give way to a newer one.
        return [count for line in results.read_text().split("\n")[:-1]
                if (count := children_in(line))]

    seconds_until("the results", lambda: len(counts()) >= FRAMES)
    peak = re.findall(r"VmHWM:\s*(\d+)", (server.proc / "status").read_text())[0]
    return int(peak) / 1000, min(counts())


def measure() -> bool:
    with Site() as site:
        video = site.folder / "video.mp4"
        output_of("ffmpeg", "-nostdin", "-loglevel", "error", "-f", "lavfi", "-i",
                  "testsrc=size=1280x720:rate=1", "-frames:v", FRAMES, "-pix_fmt", "yuv420p", video)
        models = save_models(site.folder)
        rows = {"Pipeline": in_pipeline(video, *models), "Server": in_server(site, video, *models)}
    print_heading("A crowd", f"{CROPS} crops a frame into a model of {SIDE}×{SIDE}.",
                  ["In", "Peak MB", "Fewest results in a frame"])
    for name, (peak, results) in rows.items():
        print_row(name, f"{peak:.0f}", results)
    return all(peak < MOST_MB and results == CROPS for peak, results in rows.values())


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    exit_with(measure)
