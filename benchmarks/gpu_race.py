"""Times the bundle's models on the GPU, beside PyTorch if that is installed with CUDA.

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

import numpy as np

from common import (ROOT, Array, Loaded, Targets, agree, exit_with, onnxinfer, print_heading,
                    print_row)
from contenders import Contender, Probe, Unable, Worker, lead, race

PEERS = ("ncnn", "PyTorch")
# As a share of an output's largest value.
TOLERANCES = {"fp32": 1e-4, "fp16": 0.02}


@dataclass
class Entry:
    file: Path
    inputs: list[Array]
    shape_flags: list[str] = field(default_factory=list)
    load_ncnn: Callable[[], Loaded] | None = None


def load_pytorch(entry: Entry, device: str) -> Loaded:
    """torchvision's network of that name, with weights of its own, in both memory formats."""
    import torch
    import torchvision
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    picture = torch.from_numpy(entry.inputs[0])

    def setup(layout: object) -> Callable[[], object]:
        network = torchvision.models.get_model(entry.file.stem).eval()
        network.to(device, memory_format=layout)
        # From the host and back to it, as ours.
        return lambda: network(picture.to(device).contiguous(memory_format=layout)).cpu()

    return [], [setup(torch.contiguous_format), setup(torch.channels_last)]


def time_entry(entry: Entry, args: argparse.Namespace, notes: list[str]) -> dict[str, list[float]]:
    """Each one's milliseconds in each round, for those that can run it."""
    loaders = {"ncnn": entry.load_ncnn, "PyTorch": partial(load_pytorch, entry, args.torch_device)}
    with closing(Probe("run", 1, entry.file, *entry.inputs)) as on_cpu:
        expected = on_cpu.outputs
    with ExitStack() as stack:
        ours = stack.enter_context(closing(Probe("gpu", args.precision, entry.file, *entry.inputs)))
        if not agree(ours.outputs, expected, TOLERANCES[args.precision]):
            raise RuntimeError(f"{entry.file.stem} gives other outputs on the GPU than on the CPU")
        able: dict[str, Contender] = {"onnxinfer": ours}
        for name, load in loaders.items():
            try:
                if load:
                    able[name] = stack.enter_context(closing(Worker(load)))
            except Unable as reason:
                notes.append(f"{name} on {entry.file.stem}: {reason}.")
        if "ncnn" in able and not agree(able["ncnn"].outputs, expected, TOLERANCES["fp32"]):
            notes.append(f"ncnn on {entry.file.stem}: its outputs differ from the CPU's.")
        times = race(list(able.values()), args.rounds)
    return dict(zip(able, times))


def measure(entries: list[Entry], args: argparse.Namespace) -> bool:
    reports = [json.loads(onnxinfer("check", entry.file, "--json", "--device=gpu", "--no-fallback",
                                    *entry.shape_flags)) for entry in entries]
    hardware = reports[0]["hardware"]
    print_heading(f"On {hardware}", f"Median milliseconds over {args.rounds} rounds, from the "
                  f"host's memory and back. onnxinfer stores {args.precision}, its peers fp32.",
                  ["Model", "Partitions", "onnxinfer", *PEERS, "Ratio"])
    targets = Targets()
    notes: list[str] = []
    for entry, report in zip(entries, reports):
        name = entry.file.stem
        times = time_entry(entry, args, notes)
        leads = {peer: lead(times["onnxinfer"], times[peer]) for peer in PEERS if peer in times}
        print_row(name, " ".join(partition["device"] for partition in report["partitions"]),
                  *(f"{statistics.median(times[who]):.2f}" if who in times else "–"
                    for who in ("onnxinfer", *PEERS)),
                  f"{min(leads.values()):.2f}×" if leads else "–")
        for peer, ratio in leads.items():
            targets.at_least(f"{name} against {peer}", ratio, 1)
        if name == "yolov8n" and "H100" in hardware:
            targets.at_most(f"{name} against 2 ms", statistics.median(times["onnxinfer"]) / 2, 1)
    print("", *(f"- {note}" for note in notes), sep="\n")
    return targets.report()


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--precision", choices=TOLERANCES, default="fp32")
    parser.add_argument("--rounds", type=int, default=7, help="default: %(default)s")
    parser.add_argument("--torch-device", default="cuda", help="default: %(default)s")


def run_bundle() -> bool:
    files = {file.stem: file for file in sorted((ROOT / "models").glob("*.onnx"))}
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("--model", choices=files, action="append", help="default: all")
    add_options(parser)
    args = parser.parse_args()
    return measure([Entry(files[name], list(np.load(files[name].with_suffix(".npz")).values()))
                    for name in args.model or files], args)


if __name__ == "__main__":
    exit_with(run_bundle)
