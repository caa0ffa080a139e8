"""Measures onnxinfer and its peers side by side, and fails if it misses a target or disagrees."""

import argparse
import importlib.metadata
import os
from functools import cache
from pathlib import Path

import accuracy
import coco
import conversion
import loading
import pipelines
import processor
import quantize
import speed
import streams
import worker
from common import Targets, exit_with, onnxinfer
from models import COCO, CORPUS, GROUPS, Case, case_of, files_of, needs_test_data
from peers import PEERS


def in_groups(*groups: str) -> list[str]:
    return [name for group in groups for name in GROUPS[group]]


# Each with the models that it takes unless others are chosen.
MEASURES: dict[str, list[str]] = {
    "speed": in_groups(*GROUPS),
    "reduced": in_groups("five", "transformers", "nncf"),
    "quantize": list(quantize.LEAST_GAINS),
    "map": in_groups("coco"),
    "loading": in_groups("five", "detectors", "int8"),
    "reduced-loading": in_groups("five", "transformers"),
    "accuracy": in_groups("five", "detectors", "int8"),
    "conversion": [], "pipelines": [], "worker": [], "sharing": [], "delay": [],
}
NEED_COCO = {"quantize", "map"}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benchmarks/compare", description=__doc__,
        epilog="Options that choose may be repeated. The groups are " +
               "; ".join(f"{group}: {', '.join(names)}" for group, names in GROUPS.items()) +
               ". All but five and others need ONNXINFER_TEST_DATA.")
    parser.add_argument("models", nargs="*", metavar="MODEL", help="a file, or a name from below")
    parser.add_argument("--group", choices=GROUPS, action="append",
                        help="default: those that suit each measure")
    parser.add_argument("--corpus", action="store_true",
                        help="the group corpus, or those of it that are named, beside ONNX Runtime "
                             "and OpenVINO")
    parser.add_argument("--measure", choices=MEASURES, action="append",
                        help="default: all, or speed alone if models are chosen")
    parser.add_argument("--peer", choices=[peer.package for peer in PEERS], action="append",
                        help="default: all")
    parser.add_argument("--threads", type=positive, action="append", help="default: 1 and 2")
    parser.add_argument("--rounds", type=positive, default=11, help="default: %(default)s")
    args = parser.parse_args()

    if args.corpus:
        args.models = [Path(model).stem for model in args.models] or in_groups("corpus")
        args.peer = args.peer or [peer.package for peer in speed.MAIN_PEERS]
    args.models += in_groups(*args.group or [])
    measures = args.measure or (["speed"] if args.models else MEASURES)
    # From here on, each measure with its models.
    args.measure = {measure: list(dict.fromkeys(args.models or MEASURES[measure]))
                    for measure in measures}
    if not (CORPUS.is_dir() and COCO.is_dir()):
        leave_out_test_data(parser, args)
    args.threads = args.threads or [1, 2]
    return args


def leave_out_test_data(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    def is_possible(measure: str, name: str) -> bool:
        return ((CORPUS.is_dir() or not needs_test_data(name)) and
                (COCO.is_dir() or not (measure in NEED_COCO or name in GROUPS["nncf"])))

    for measure, names in args.measure.items():
        if left_out := [name for name in names if not is_possible(measure, name)]:
            lack = f"ONNXINFER_TEST_DATA has no {'truth/coco' if CORPUS.is_dir() else 'corpus'}"
            if args.models:
                parser.error(f"{lack}, which {measure} needs for {left_out[0]}")
            print(f"{lack}, so {measure} leaves out {len(left_out)} of its {len(names)} models.")
            names[:] = [name for name in names if name not in left_out]


def compare(args: argparse.Namespace) -> bool:
    peers = [peer for peer in PEERS if not args.peer or peer.package in args.peer]
    case_once = cache(case_of)
    cases: dict[str, list[Case]] = {measure: list(map(case_once, files_of(names)))
                                    for measure, names in args.measure.items() if MEASURES[measure]}

    print(f"{processor.description()}, {len(os.sched_getaffinity(0))} cores; "
          f"onnxinfer {onnxinfer('--version').strip()},",
          *(f"{peer.name} {peer.version()}," for peer in peers),
          f"OpenCV {importlib.metadata.version('opencv-python-headless')}.")
    targets = Targets()
    if chosen := cases.get("speed"):
        speed.measure(chosen, args.threads, peers, args.rounds, targets, reduced=False)
    if chosen := cases.get("reduced"):
        speed.measure(chosen, args.threads, peers, args.rounds, targets, reduced=True)
    if chosen := cases.get("quantize"):
        quantize.measure(chosen, args.threads, args.rounds, targets)
    if chosen := cases.get("map"):
        coco.measure(chosen, max(args.threads), targets)
    if chosen := cases.get("loading"):
        loading.measure(chosen, max(args.threads), targets)
    if chosen := cases.get("reduced-loading"):
        loading.measure_reduced(chosen, args.threads, args.rounds, targets)
    if chosen := cases.get("accuracy"):
        accuracy.measure(chosen, max(args.threads), targets)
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
