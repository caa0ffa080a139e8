"""Times onnxinfer and its peers side by side, and fails if onnxinfer is slower or disagrees."""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from corpus import RECIPES, Recipe, fill
from engines import PEERS, Engine, Inputs, OnnxInfer, onnxinfer

DEFAULT_MODELS = ("yolox_nano", "ultraface_rfb_320")
ENGINES: list[type[Engine]] = [OnnxInfer, *PEERS]


def random_inputs(model: Path, recipe: Recipe) -> Inputs:
    """Floats in 0..1, bytes as pixels and other integers zero, as in `onnxinfer bench`."""
    random = np.random.default_rng(0)
    inputs: Inputs = {}
    shapes = [f"--shape={name}={shape}" for name, shape in recipe.shapes.items()]
    for tensor in json.loads(onnxinfer("check", model, "--json", *shapes))["planned"]["inputs"]:
        top = 256 if tensor["type"] == "uint8" else 1
        inputs[tensor["name"]] = random.uniform(0, top, tensor["shape"]).astype(tensor["type"])
    return inputs


def check_agreement(ours: Engine, peer: Engine, threads: int, tolerance: float) -> None:
    """Compares value by value, so that large boxes cannot hide wrong scores.

    The order of additions alone moves ONNX Runtime's own results by more than 1e-4.
    """
    pairs = zip(ours.outputs(threads), peer.outputs(threads), strict=True)
    for index, (actual, expected) in enumerate(pairs):
        margin = max(1e-3, tolerance * float(np.abs(expected).max(initial=0)))
        if actual.shape != expected.shape or not np.allclose(actual, expected, 1e-3, margin):
            raise RuntimeError(f"output {index} of {ours.model} differs from {peer.name}'s")


def measure(engines: list[Engine], threads: int, rounds: int, runs: int) -> list[list[float]]:
    """Returns each engine's milliseconds in each round, in its best set-up."""
    samples: dict[Engine, dict[str, list[float]]] = {e: defaultdict(list) for e in engines}
    for number in range(rounds):
        first = number % len(engines)
        for engine in engines[first:] + engines[:first]:
            for setup, milliseconds in engine.time(threads, runs).items():
                samples[engine][setup].append(milliseconds)
    return [min(samples[engine].values(), key=statistics.median) for engine in engines]


def lead(ours: list[float], peer: list[float]) -> float:
    """Compares within each round, since a shared machine's speed jumps from second to second."""
    return statistics.median(theirs / mine for mine, theirs in zip(ours, peer))


def cpu_name() -> str:
    match = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else platform.machine()


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(models: list[Path], thread_counts: list[int], rounds: int, runs: int,
            media: Path | None) -> float:
    """Prints the table, and returns its lowest ratio. With `media`, the models are the corpus's."""
    versions = ", ".join(f"{engine.name} {engine.version()}" for engine in ENGINES)
    print(f"{cpu_name()}, {len(os.sched_getaffinity(0))} cores; {versions}.")
    print(f"Median milliseconds over {rounds} rounds of {runs} runs. "
          "The ratio is the median of the fastest peer's time over ours in each round.\n")
    print_row("Model", "Threads", *(engine.name for engine in ENGINES), "Ratio")
    print_row("---", *["---:"] * (len(ENGINES) + 2))

    ratios = []
    for model in models:
        recipe = RECIPES[model.stem] if media else Recipe()
        inputs = random_inputs(model, recipe)
        if media:
            fill(inputs, recipe, media)
        engines = [engine(model, inputs) for engine in ENGINES]
        for threads in thread_counts:
            for peer in engines[1:]:
                check_agreement(engines[0], peer, threads, recipe.tolerance)
            times = measure(engines, threads, rounds, runs)
            ratios.append(min(lead(times[0], peer) for peer in times[1:]))
            print_row(model.stem, threads, *(f"{statistics.median(ms):.2f}" for ms in times),
                      f"{ratios[-1]:.2f}×")
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}×")
    return min(ratios)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/compare", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL",
                        help=f"default: {' and '.join(DEFAULT_MODELS)} from ONNXINFER_TEST_DATA")
    parser.add_argument("--corpus", action="store_true",
                        help="all the models in ONNXINFER_TEST_DATA, or those named, agreeing on "
                             "real pictures and taking at most twice a peer's time")
    parser.add_argument("--threads", type=positive, action="append",
                        help="may be repeated (default: 1 and 2)")
    parser.add_argument("--rounds", type=positive, default=31, help="default: %(default)s")
    parser.add_argument("--runs", type=positive, default=10,
                        help="in each round (default: %(default)s)")
    args = parser.parse_args()

    corpus = Path(os.environ.get("ONNXINFER_TEST_DATA", ""), "corpus")
    if (args.corpus or not args.models) and not corpus.is_dir():
        parser.error("name some models, or set ONNXINFER_TEST_DATA")
    models = args.models or [corpus / "models" / f"{name}.onnx"
                             for name in (RECIPES if args.corpus else DEFAULT_MODELS)]
    media, floor = (corpus / "media", 0.5) if args.corpus else (None, 1)
    try:
        if compare(models, args.threads or [1, 2], args.rounds, args.runs, media) < floor:
            sys.exit(f"error: a ratio is below {floor}")
    except subprocess.CalledProcessError:
        sys.exit(1)  # onnxinfer has said why.
    except RuntimeError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
