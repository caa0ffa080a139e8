"""Holds models on the GPU against the CPU, and times them beside their peers.

This file needs only NumPy, since it also runs from a bundle.
"""

import argparse
import json
import statistics
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import gpu_pytorch
from common import Array, Loaded, Targets, onnxinfer, print_heading, print_row, relative_errors
from contenders import Contender, Probe, Unable, Worker, lead, race

OURS = "onnxinfer"
STREAMS, FRAMES = 4, 8
IN_STREAMS = f"In {STREAMS} streams"
PEERS = ("ncnn", "PyTorch", "PyTorch, CUDA graph")
# As a share of an output's largest value.
TOLERANCES = {"fp32": 2e-4, "fp16": 0.05}
YOLOV8N_ON_H100_MS = 1.5


@dataclass
class Entry:
    file: Path
    inputs: list[Array]
    shape_flags: list[str] = field(default_factory=list)
    # As in a Recipe.
    tolerance: float = 0
    scores: int | None = None
    load_ncnn: Callable[[], Loaded] | None = None

    @property
    def trace(self) -> Path:
        """Only the models that export.py wrote have one."""
        return self.file.with_suffix(".pt")


def peers_of(entry: Entry, precision: str, torch_device: str) -> dict[str, Callable[[], Loaded]]:
    loaders = {"ncnn": entry.load_ncnn} if entry.load_ncnn and precision == "fp32" else {}
    if entry.trace.exists():
        arguments = (entry.trace, entry.inputs[0], precision, torch_device)
        loaders["PyTorch"] = partial(gpu_pytorch.load_plain, *arguments)
        loaders["PyTorch, CUDA graph"] = partial(gpu_pytorch.load_captured, *arguments)
    return loaders


def time_entry(entry: Entry, precision: str, args: argparse.Namespace,
               notes: list[str]) -> tuple[list[Array], dict[str, list[float]]]:
    """Our outputs, and each one's milliseconds in each round, for those that can run it."""
    with ExitStack() as stack:
        def probe(verb: str, *arguments: object) -> Probe:
            return stack.enter_context(closing(Probe(verb, *arguments, entry.file, *entry.inputs)))

        ours = probe("gpu", precision)
        able: dict[str, Contender] = {OURS: ours}
        if args.streams:
            able[IN_STREAMS] = probe("streams", precision, STREAMS, FRAMES)
        for name, load in peers_of(entry, precision, args.torch_device).items():
            try:
                able[name] = stack.enter_context(closing(Worker(load)))
            except Unable as reason:
                notes.append(f"{name} on {entry.file.stem}: {reason}.")
        times = dict(zip(able, race(list(able.values()), args.rounds)))
    if args.streams:
        times[IN_STREAMS] = [time / (STREAMS * FRAMES) for time in times[IN_STREAMS]]
    return ours.outputs, times


def measure(entries: list[Entry], args: argparse.Namespace, targets: Targets) -> None:
    reports = [json.loads(onnxinfer("check", entry.file, "--json", "--device=gpu",
                                    *entry.shape_flags)) for entry in entries]
    hardware = reports[0]["hardware"]
    if not hardware:
        raise RuntimeError("there is no GPU; `onnxinfer check --device gpu` says why")
    print_heading(f"On {hardware}", f"Median milliseconds over {args.rounds} rounds, from the "
                  "host's memory and back. The error is the largest difference from our CPU's "
                  "float32, over an output's largest value.",
                  ["Model", "Precision", "Partitions", "Error", OURS, *PEERS, "Lead", IN_STREAMS])
    notes: list[str] = []
    for entry, report in zip(entries, reports):
        model = entry.file.stem
        with closing(Probe("run", 1, entry.file, *entry.inputs)) as on_cpu:
            expected = on_cpu.outputs
        for precision in args.precision or TOLERANCES:
            outputs, times = time_entry(entry, precision, args, notes)
            errors = relative_errors(model, outputs, expected)
            error = (max(errors) if precision == "fp32" or entry.scores is None else
                     errors[entry.scores])
            medians = {who: statistics.median(rounds) for who, rounds in times.items()}
            leads = {peer: lead(times[OURS], times[peer]) for peer in PEERS if peer in times}
            print_row(model, precision, " ".join(part["device"] for part in report["partitions"]),
                      f"{error:.1e}",
                      *(f"{medians[who]:.2f}" if who in times else "–" for who in (OURS, *PEERS)),
                      f"{min(leads.values()):.2f}×" if leads else "–",
                      f"{medians[IN_STREAMS]:.2f}" if args.streams else "–")

            name = f"{model} in {precision}"
            targets.error_within(f"{name}: error", error,
                                 max(TOLERANCES[precision], entry.tolerance))
            if leads:
                targets.at_least(f"{name} against the fastest peer", min(leads.values()), 1)
            if (model, precision) == ("yolov8n", "fp16") and "H100" in hardware:
                targets.at_most(f"{name} against {YOLOV8N_ON_H100_MS} ms",
                                medians[OURS] / YOLOV8N_ON_H100_MS, 1)
    print("", *(f"- {note}" for note in dict.fromkeys(notes)), sep="\n")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--precision", choices=TOLERANCES, action="append", help="default: both")
    parser.add_argument("--rounds", type=int, default=7, help="default: %(default)s")
    parser.add_argument("--no-streams", dest="streams", action="store_false",
                        help=f"leave out the time for each frame in {STREAMS} streams")
    parser.add_argument("--torch-device", default="cuda", help="default: %(default)s")
