"""Measures onnxinfer and its peers side by side, and fails if it misses a target or disagrees."""

import argparse
import importlib.metadata
import os
import platform
import re
from pathlib import Path

import accuracy
import conversion
import loading
import pipelines
import speed
import streams
import worker
from common import Targets, exit_with, onnxinfer
from models import CORPUS, GROUPS, RECIPES, case_of, files_of
from peers import PEERS

MEASURES = ("speed", "loading", "accuracy", "conversion", "pipelines", "worker", "sharing",
            "delay")


def cpu_name() -> str:
    match = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else platform.machine()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benchmarks/compare", description=__doc__,
        epilog="Options that choose may be repeated. The groups are " +
               "; ".join(f"{group}: {', '.join(names)}" for group, names in GROUPS.items()) +
               ". The detectors and int8 come from ONNXINFER_TEST_DATA.")
    parser.add_argument("models", nargs="*", metavar="MODEL", help="a file, or a name from below")
    parser.add_argument("--group", choices=GROUPS, action="append", help="default: all")
    parser.add_argument("--corpus", action="store_true",
                        help="all the models in ONNXINFER_TEST_DATA, or those named, agreeing with "
                             "ONNX Runtime and taking at most twice its time")
    parser.add_argument("--measure", choices=MEASURES, action="append",
                        help="default: all, or speed alone if models are chosen")
    parser.add_argument("--peer", choices=[peer.package for peer in PEERS], action="append",
                        help="default: all")
    parser.add_argument("--threads", type=positive, action="append", help="default: 1 and 2")
    parser.add_argument("--rounds", type=positive, default=11, help="default: %(default)s")
    args = parser.parse_args()

    chosen = args.models or args.group or args.corpus
    if args.corpus:
        args.models = [Path(model).stem for model in args.models] or list(RECIPES)
        args.peer = args.peer or ["onnxruntime"]
    args.models += [name for group in args.group or ([] if chosen else GROUPS)
                    for name in GROUPS[group]]
    if not CORPUS.is_dir() and not RECIPES.keys().isdisjoint(args.models):
        if chosen:
            parser.error("those models need ONNXINFER_TEST_DATA")
        print("ONNXINFER_TEST_DATA has no corpus, so its models are left out.")
        args.models = [name for name in args.models if name not in RECIPES]
    args.measure = args.measure or (["speed"] if chosen else MEASURES)
    args.threads = args.threads or [1, 2]
    return args


def compare(args: argparse.Namespace) -> bool:
    peers = [peer for peer in PEERS if not args.peer or peer.package in args.peer]
    per_model = {"speed", "loading", "accuracy"}.intersection(args.measure)
    cases = [case_of(file) for file in files_of(args.models)] if per_model else []
    # The other CNNs are there to show that speed carries over; the rest would double the time.
    main_cases = [case for case in cases if case.name not in GROUPS["others"]] or cases

    print(f"{cpu_name()}, {len(os.sched_getaffinity(0))} cores; "
          f"onnxinfer {onnxinfer('--version').strip()},",
          *(f"{peer.name} {peer.version()}," for peer in peers),
          f"OpenCV {importlib.metadata.version('opencv-python-headless')}.")
    targets = Targets()
    if "speed" in args.measure:
        speed.measure(cases, args.threads, peers, args.rounds, targets,
                      floor=0.5 if args.corpus else None)
    if "loading" in args.measure:
        loading.measure(main_cases, max(args.threads), targets)
    if "accuracy" in args.measure:
        accuracy.measure(main_cases, max(args.threads), targets)
    if "conversion" in args.measure:
        conversion.measure(args.rounds, targets)
    if "pipelines" in args.measure:
        pipelines.measure(targets)
    if "worker" in args.measure:
        worker.measure(args.rounds, targets)
    if "sharing" in args.measure:
        streams.measure_sharing(targets)
    if "delay" in args.measure:
        streams.measure_delay(targets)
    return not targets.rows or targets.report()


if __name__ == "__main__":
    exit_with(lambda: compare(parse_arguments()))
