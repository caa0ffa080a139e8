"""Times onnxinfer on the GPU beside ncnn's Vulkan path and PyTorch, or packs that into a bundle."""

import argparse
import os
from functools import partial
from pathlib import Path

import gpu_bundle
import gpu_race
from common import Targets, exit_with
from models import RECIPES, case_of, files_of
from peers import Ncnn

MODELS = ["mobilenet_v2", "resnet50", "yolov8n", "yolo11n"]


def run() -> bool:
    parser = argparse.ArgumentParser(prog="benchmarks/gpu", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", default=MODELS,
                        help="a file, or a name as for benchmarks/compare; default: %(default)s")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--corpus", action="store_true",
                         help="take the test corpus's trained models, and no tests")
    instead.add_argument("--pipelines", action="store_true",
                         help="with --bundle: pack GStreamer, the elements' tests and a detector")
    parser.add_argument("--bundle", type=Path, metavar="FILE.tar.xz",
                        help="pack the models and the GPU's tests for another machine")
    gpu_race.add_options(parser)
    args = parser.parse_args()
    if args.pipelines:
        if not args.bundle:
            parser.error("--pipelines needs --bundle")
        return gpu_bundle.write(args.bundle, gpu_bundle.add_pipelines)

    cases = [case_of(file) for file in files_of(list(RECIPES) if args.corpus else args.models)]
    entries = [gpu_race.Entry(case.file, list(case.inputs.values()), case.shape_flags,
                              case.tolerance, case.scores)
               for case in cases]
    if args.bundle:
        return gpu_bundle.write(args.bundle, partial(gpu_bundle.add_engine, entries=entries,
                                                     has_tests=not args.corpus))
    for entry, case in zip(entries, cases):
        entry.load_ncnn = partial(Ncnn.load, case, len(os.sched_getaffinity(0)), vulkan=True)
    targets = Targets()
    gpu_race.measure(entries, args, targets)
    return targets.report()


if __name__ == "__main__":
    exit_with(run)
