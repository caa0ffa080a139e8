"""Loads graphs of 10,000 and 100,000 nodes, and fails unless the cost follows the size."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from common import onnxinfer

SIZES = (10_000, 100_000)
ROUNDS = 3
# Ten times the nodes; a larger graph also misses the caches more. Quadratic growth would give 100.
MOST_GROWTH = 20


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str, **attributes: object) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"k{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def weights(self, *shape: int) -> str:
        return self.constant(np.full(shape, 0.1, np.float32))

    def save(self, output: str, file: Path) -> None:
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 4, 4, 4])
        y = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "scaling", [x], [y], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        file.write_bytes(model.SerializeToString())


def repeat(block: Callable[[Graph, str], str]) -> Callable[[Graph, int], str]:
    def build(graph: Graph, size: int) -> str:
        x = "x"
        while len(graph.nodes) < size:
            x = block(graph, x)
        return x
    return build


def residual(graph: Graph, x: str) -> str:
    y = graph.add("Conv", x, graph.weights(4, 4, 3, 3), pads=[1, 1, 1, 1])
    return graph.add("Relu", graph.add("Add", graph.add("Mul", y, graph.weights(4, 1, 1)), x))


def movement(graph: Graph, x: str) -> str:
    flat = graph.add("Flatten", graph.add("Transpose", x, perm=[0, 2, 3, 1]))
    return graph.add("Tanh", graph.add("Reshape", flat, graph.add("Shape", x)))


def sized_by_data(graph: Graph, x: str) -> str:
    places = graph.add("Cast", graph.add("NonZero", x), to=TensorProto.FLOAT)
    return graph.add("Add", x, graph.add("ReduceSum", places))


def fan(graph: Graph, size: int) -> str:
    return graph.add("Concat", *(graph.add("Add", "x", graph.weights(1)) for _ in range(size - 1)),
                     axis=1)


SHAPES: dict[str, Callable[[Graph, int], str]] = {
    "Diamonds of Add": repeat(lambda graph, x: graph.add("Add", graph.add("Neg", x),
                                                         graph.add("Abs", x))),
    "Residual convolutions": repeat(residual),
    "Transposes and reshapes": repeat(movement),
    "One Concat of all": fan,
    "NonZero in every block": repeat(sized_by_data),
}


def measure(build: Callable[[Graph, int], str], size: int) -> tuple[float, float, float]:
    """Milliseconds to load and to run, and MiB, each the least of a few rounds."""
    graph = Graph()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "graph.onnx")
        graph.save(build(graph, size), file)
        reports = [json.loads(onnxinfer("bench", file, "--json", "--runs=1", "--threads=1"))
                   for _ in range(ROUNDS)]
    load, run, memory = (min(report[key] for report in reports)
                         for key in ("load_ms", "median_ms", "peak_rss_mb"))
    return load, run, memory


def main() -> None:
    argparse.ArgumentParser(prog="benchmarks/scaling", description=__doc__).parse_args()
    print(f"Each cell is for {SIZES[0]:,} and {SIZES[1]:,} nodes.\n")
    print("| Graph | Load, ms | Run, ms | Peak memory, MiB |\n| --- | ---: | ---: | ---: |")
    growth = 0.0
    for name, build in SHAPES.items():
        pairs = list(zip(*(measure(build, size) for size in SIZES)))
        growth = max(growth, *(large / small for small, large in (pairs[0], pairs[2])))
        cells = " | ".join(f"{small:.0f} → {large:.0f}" for small, large in pairs)
        print(f"| {name} | {cells} |", flush=True)
    if growth > MOST_GROWTH:
        sys.exit(f"error: ten times the nodes cost {growth:.0f} times as much")


if __name__ == "__main__":
    main()
