"""Finds the most RTSP cameras that onnxinfer-server serves in full on some cores."""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from common import Targets, exit_with, print_heading, print_row
from serving import Server, Site, parse_with_inputs

LEAST_SHARE = 0.95
# For the cameras to connect, and for what piled up meanwhile to clear.
CONNECTING_SECONDS = 10
SETTLING_SECONDS = 2
# Reuse checks itself often in its first frames.
SETTLING_INFERENCES = 20


class Load(NamedTuple):
    size: str
    rate: int
    kbps: int
    inference_rate: int
    # Where the search begins.
    cameras_a_core: int


LOADS = [Load("1280x720", 25, 2000, 25, 1), Load("1280x720", 25, 2000, 5, 3),
         Load("640x360", 10, 300, 2, 10)]


class Trial(NamedTuple):
    cameras: int
    # Of what is due, for the camera that gets the least.
    frame_share: float
    inference_share: float
    latency_ms: float
    cores: float
    memory_mb: float

    def is_served(self) -> bool:
        return min(self.frame_share, self.inference_share) >= LEAST_SHARE


def run_trial(options: argparse.Namespace, load: Load, uri: str, reuse: bool,
              cameras: int) -> Trial:
    config = f"[model detector]\nmodel={options.model}\ndevice=cpu\nreuse={str(reuse).lower()}\n"
    if load.inference_rate < load.rate:
        config += f"inference-rate={load.inference_rate}/1\n"
    config += "".join(f"[camera {i}]\nuri={uri}\nmodels=detector\n" for i in range(cameras))
    cores = sorted(os.sched_getaffinity(0))[:options.cores]
    with Site() as site:
        server = Server(site, config, "taskset", "--cpu-list", ",".join(map(str, cores)))
        deadline = time.monotonic() + CONNECTING_SECONDS
        while not server.are_all_up() and time.monotonic() < deadline:
            time.sleep(0.2)
        time.sleep(max(SETTLING_SECONDS, reuse * SETTLING_INFERENCES / load.inference_rate))
        before, cpu, start = server.metrics(), server.cpu_seconds(), time.monotonic()
        time.sleep(options.seconds)
        after, seconds = server.metrics(), time.monotonic() - start

        def least_share(name: str, rate: int) -> float:
            counts = [after.get(name, {}).get(camera, 0) - before.get(name, {}).get(camera, 0)
                      for camera in after["camera_up"]]
            # The window's ends cut off up to one.
            return min(1, (min(counts) + 1) / (rate * seconds))

        trial = Trial(cameras, least_share("camera_frames_total", load.rate),
                      least_share("model_inferred_total", load.inference_rate),
                      # The last of a camera's percentiles is the 99th.
                      1000 * max(after.get("model_latency_seconds", {}).values(), default=0),
                      (server.cpu_seconds() - cpu) / seconds, server.resident_mb())
    print_row(load.size, load.rate, load.inference_rate, "yes" if reuse else "no", cameras,
              f"{trial.frame_share:.0%}",
              f"{trial.inference_share:.0%}", f"{trial.latency_ms:.0f}", f"{trial.cores:.2f}",
              f"{trial.memory_mb:.0f}", "served" if trial.is_served() else "too many")
    return trial


def most_served(run: Callable[[int], Trial], cameras: int) -> int:
    """Grows by halves and then bisects, to within a tenth."""
    good, bad = 0, None
    while bad is None or bad - good > max(1, good // 10):
        if run(cameras).is_served():
            good = cameras
        else:
            bad = cameras
        cameras = (3 * good + 1) // 2 if bad is None else (good + bad) // 2
    return good


def capacities_for(options: argparse.Namespace, load: Load) -> list[int]:
    """Without reuse, and with it if that is asked for."""
    with Site() as site:
        _, uri = site.start_camera(site.record(options.video, load.size, load.rate, load.kbps,
                                               options.seconds + 60))
        plain = most_served(partial(run_trial, options, load, uri, False),
                            load.cameras_a_core * options.cores)
        if not options.reuse:
            return [plain]
        return [plain, most_served(partial(run_trial, options, load, uri, True), 2 * plain + 1)]


def measure(options: argparse.Namespace) -> bool:
    if not 1 <= options.cores <= len(os.sched_getaffinity(0)):
        raise RuntimeError(f"--cores must be from 1 to {len(os.sched_getaffinity(0))} here")
    columns = ["Video", "Frames a second", "Inferences a second"]
    print_heading("Trials", f"H.264 over RTSP, {options.model.stem}, tracking and JSON Lines, with "
                  f"no viewer. Served means that for {options.seconds:g} s every camera gets "
                  f"{LEAST_SHARE:.0%} of its frames and of its inferences, within the default "
                  "500 ms. The cameras' process runs on the same machine.",
                  [*columns, "Reuse", "Cameras", "Frames", "Inferences", "99th percentile, ms",
                   "Cores busy", "Memory, MB", ""])
    found = [capacities_for(options, load) for load in LOADS]
    print_heading("Capacity", f"On {options.cores} cores.",
                  [*columns, "Cameras", *(["With reuse"] if options.reuse else [])])
    targets = Targets()
    for load, cameras in zip(LOADS, found):
        print_row(load.size, load.rate, load.inference_rate, *cameras)
        if options.reuse:
            targets.at_least(f"{load.size}, {load.inference_rate} a second: cameras with reuse",
                             cameras[1] / max(cameras[0], 1), 2.5)
    return not options.reuse or targets.report()


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/capacity", description=__doc__)
    parser.add_argument("--cores", type=int, default=2, help="(default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=8,
                        help="how long each trial is measured (default: %(default)s)")
    parser.add_argument("--reuse", action="store_true", help="search again with reuse=true")
    exit_with(lambda: measure(parse_with_inputs(parser)))


if __name__ == "__main__":
    main()
