"""The engines that are compared. To add a peer, subclass Engine and list it in PEERS."""

import json
import statistics
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime

Array = npt.NDArray[Any]
Inputs = dict[str, Array]

ONNXINFER = Path(__file__).resolve().parents[1] / "build" / "tools" / "onnxinfer"
WARM_UP_RUNS = 3  # As many as `onnxinfer bench` makes.


class Engine(ABC):
    """One model and its inputs in one engine.

    No thread of an engine may outlive a call: it could spin while another engine is timed.
    """

    name: str

    def __init__(self, model: Path, inputs: Inputs) -> None:
        self.model = model
        self.inputs = inputs

    @staticmethod
    @abstractmethod
    def version() -> str: ...

    @abstractmethod
    def outputs(self, threads: int) -> list[Array]:
        """Runs the model once, and returns its outputs in the graph's order."""

    @abstractmethod
    def time(self, threads: int, runs: int) -> dict[str, float]:
        """Returns the median milliseconds of each set-up worth trying. The best one counts."""


def median_ms(run: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(WARM_UP_RUNS + runs):
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP_RUNS:])


def onnxinfer(*arguments: object) -> str:
    command = [str(word) for word in (ONNXINFER, *arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class OnnxInfer(Engine):
    name = "onnxinfer"

    @staticmethod
    def version() -> str:
        return onnxinfer("--version").strip()

    def outputs(self, threads: int) -> list[Array]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            files = [folder / f"input_{i}.npy" for i in range(len(self.inputs))]
            for file, values in zip(files, self.inputs.values()):
                np.save(file, values)
            onnxinfer("run", self.model, *files, "--out", folder, *self._flags(threads))
            count = len(list(folder.glob("output_*.npy")))
            return [np.load(folder / f"output_{i}.npy") for i in range(count)]

    def time(self, threads: int, runs: int) -> dict[str, float]:
        shapes = [f"--shape={name}={'x'.join(map(str, values.shape))}"
                  for name, values in self.inputs.items() if values.shape]
        report = json.loads(onnxinfer("bench", self.model, "--json", "--runs", runs, *shapes,
                                      *self._flags(threads)))
        if report["threads"] != threads:
            raise RuntimeError(f"this machine has too few cores for {threads} threads")
        return {"default": report["median_ms"]}

    @staticmethod
    def _flags(threads: int) -> list[str]:
        return ["--device=cpu", f"--threads={threads}"]


class OnnxRuntime(Engine):
    name = "ONNX Runtime"

    @staticmethod
    def version() -> str:
        return str(onnxruntime.__version__)

    def outputs(self, threads: int) -> list[Array]:
        return list(self._session(str(self.model), threads, exact=True).run(None, self.inputs))

    def time(self, threads: int, runs: int) -> dict[str, float]:
        times = {"as is": self._time(str(self.model), threads, runs)}
        if cleaned := self._without_weight_inputs():
            times["cleaned"] = self._time(cleaned, threads, runs)
        return times

    def _without_weight_inputs(self) -> bytes | None:
        """Old exporters list weights as inputs, which stops ONNX Runtime from folding them."""
        model = onnx.load(str(self.model))
        real = [value for value in model.graph.input if value.name in self.inputs]
        if len(real) == len(model.graph.input):
            return None
        model.graph.ClearField("input")
        model.graph.input.extend(real)
        model.ir_version = max(model.ir_version, 4)  # Earlier versions demand that listing.
        return bytes(model.SerializeToString())

    def _time(self, model: str | bytes, threads: int, runs: int) -> float:
        # Tensors are bound once, so that no run pays for Python's conversions or for allocation.
        session = self._session(model, threads)
        binding = session.io_binding()
        wrap = onnxruntime.OrtValue.ortvalue_from_numpy
        outputs = session.run(None, self.inputs)
        for name, values in self.inputs.items():
            binding.bind_ortvalue_input(name, wrap(values))
        for output, values in zip(session.get_outputs(), outputs):
            binding.bind_ortvalue_output(output.name, wrap(values))
        return median_ms(lambda: session.run_with_iobinding(binding), runs)

    @staticmethod
    def _session(model: str | bytes, threads: int, exact: bool = False) -> Any:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = threads
        # Its faster int8 kernels saturate at 16 bits on processors without VNNI.
        options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
        options.log_severity_level = 3  # Errors only.
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


PEERS: list[type[Engine]] = [OnnxRuntime]
