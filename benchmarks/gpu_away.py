"""Tests this machine's GPU, and times the bundle's models on it."""

import argparse
import importlib
import json
import os
from contextlib import suppress

import numpy as np

import gpu_pipelines
import gpu_race
import gpu_suite
from common import ROOT, Targets, exit_with

MODELS = ROOT / "models"


def run() -> bool:
    names = sorted(file.stem for file in MODELS.glob("*.onnx"))
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("--only", choices=("tests", "models"))
    parser.add_argument("--model", choices=names, action="append", help="default: all")
    gpu_race.add_options(parser)
    args = parser.parse_args()

    os.environ.update(GST_PLUGIN_SYSTEM_PATH=str(ROOT / "plugins"), GST_PLUGIN_PATH="",
                      GST_REGISTRY=str(ROOT / "registry.bin"), GST_REGISTRY_FORK="no")
    targets = Targets()
    if args.only != "models" and gpu_suite.TESTS.exists():
        gpu_suite.measure(targets)
    if args.only != "tests" and gpu_pipelines.FRAME.exists():
        gpu_pipelines.measure([MODELS / f"{name}.onnx" for name in args.model or names],
                              gpu_race.STREAMS, targets)
    elif args.only != "tests":
        described = json.loads((MODELS / "index.json").read_text())
        with suppress(ImportError):  # Once, and not in each peer's process.
            importlib.import_module("torch")
        entries = [gpu_race.Entry(MODELS / f"{name}.onnx",
                                  list(np.load(MODELS / f"{name}.npz").values()), **described[name])
                   for name in args.model or names]
        gpu_race.measure(entries, args, targets)
    return targets.report()


if __name__ == "__main__":
    exit_with(run)
