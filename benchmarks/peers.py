"""The other engines. To add one, subclass Peer and list it in PEERS.

Each is imported only in a process of its own; see contenders.py.
"""

import hashlib
import importlib.metadata
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from common import CACHE, Loaded, Run
from models import Case


class Peer(ABC):
    name: str
    package: str

    @classmethod
    def version(cls) -> str:
        return importlib.metadata.version(cls.package)

    @classmethod
    @abstractmethod
    def load(cls, case: Case, threads: int, defaults: bool = False) -> Loaded:
        """In float32, or with nothing set but the threads."""

    @classmethod
    def converted(cls, case: Case, command: list[str]) -> Path:
        """The cached folder in which `command` made the engine's own files of model.onnx."""
        key = f"{case.file.resolve()} {case.file.stat().st_mtime} {command} {cls.version()}"
        digest = hashlib.sha256(key.encode()).hexdigest()[:12]
        folder = CACHE / "benchmark-conversions" / f"{case.name}-{cls.package}-{digest}"
        if not folder.exists():
            folder.parent.mkdir(exist_ok=True)
            work = Path(tempfile.mkdtemp(dir=folder.parent))
            (work / "model.onnx").symlink_to(case.file.resolve())
            with open(work / "log", "wb") as log:
                subprocess.run(command, cwd=work, stdout=log, stderr=log, check=False)
            for by_product in work.glob("model.pnnx*"):
                by_product.unlink()
            work.rename(folder)
        return folder


def output_names(case: Case) -> list[str]:
    return [value.name for value in onnx.load(str(case.file)).graph.output]


class OnnxRuntime(Peer):
    name = "ONNX Runtime"
    package = "onnxruntime"

    @classmethod
    def load(cls, case: Case, threads: int, defaults: bool = False) -> Loaded:
        """Its default is float32."""
        model = cls._without_weight_inputs(case) or str(case.file)
        session = cls._session(model, threads)
        # Its fast int8 kernels saturate at 16 bits on processors without VNNI. Only its optimiser
        # replaces those of QLinear operators, but that then fails on some graphs of pairs.
        judge = (cls._session(model, 1, exact=True, optimised="QLinearConv" in case.operators)
                 if case.tolerance or case.quantised else session)
        return judge.run(None, case.inputs), [cls._bound(session, case)]

    @staticmethod
    def _without_weight_inputs(case: Case) -> bytes | None:
        """Old exporters list weights as inputs, which stops ONNX Runtime from folding them."""
        model = onnx.load(str(case.file))
        real = [value for value in model.graph.input if value.name in case.inputs]
        if len(real) == len(model.graph.input):
            return None
        model.graph.ClearField("input")
        model.graph.input.extend(real)
        model.ir_version = max(model.ir_version, 4)  # Earlier versions demand that listing.
        return bytes(model.SerializeToString())

    @staticmethod
    def _bound(session: Any, case: Case) -> Run:
        """Tensors are bound once, so that no run pays for Python's conversions or allocation."""
        import onnxruntime
        wrap = onnxruntime.OrtValue.ortvalue_from_numpy
        binding = session.io_binding()
        outputs = session.run(None, case.inputs)
        for name, values in case.inputs.items():
            binding.bind_ortvalue_input(name, wrap(values))
        for output, values in zip(session.get_outputs(), outputs):
            binding.bind_ortvalue_output(output.name, wrap(values))
        # The binding does not keep the arrays alive.
        return lambda: (session.run_with_iobinding(binding), outputs)

    @staticmethod
    def _session(model: str | bytes, threads: int, exact: bool = False,
                 optimised: bool = True) -> Any:
        import onnxruntime
        levels = onnxruntime.GraphOptimizationLevel
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = (levels.ORT_ENABLE_ALL if optimised else
                                            levels.ORT_DISABLE_ALL)
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
        options.log_severity_level = 3  # Errors only.
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class OpenVino(Peer):
    name = "OpenVINO"
    package = "openvino"

    FLOAT32 = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16 where the processor has it.
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
        "ENABLE_HYPER_THREADING": True,  # Or it may take fewer threads than the others.
        "ENABLE_CPU_PINNING": False,
    }

    @classmethod
    def _compiled(cls, case: Case, threads: int, defaults: bool) -> Any:
        import openvino
        core = openvino.Core()
        model = core.read_model(case.file)
        model.reshape({name: list(values.shape) for name, values in case.inputs.items()})
        settings = {} if defaults else cls.FLOAT32
        return core.compile_model(model, "CPU", settings | {"INFERENCE_NUM_THREADS": threads})

    @classmethod
    def choices(cls, case: Case, threads: int) -> str:
        """What it takes when it is left alone."""
        chosen = cls._compiled(case, threads, defaults=True).get_property
        return (f"{chosen('INFERENCE_PRECISION_HINT').get_type_name()}, "
                f"threads={chosen('INFERENCE_NUM_THREADS')}")

    @classmethod
    def load(cls, case: Case, threads: int, defaults: bool = False) -> Loaded:
        request = cls._compiled(case, threads, defaults).create_infer_request()
        outputs = list(request.infer(case.inputs).to_tuple())
        return outputs, [lambda: request.infer(share_outputs=True)]


class Ncnn(Peer):
    name = "ncnn"
    package = "ncnn"

    @classmethod
    def load(cls, case: Case, threads: int, defaults: bool = False, vulkan: bool = False) -> Loaded:
        import ncnn
        pnnx = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
        shapes = ",".join(str(list(v.shape)).replace(" ", "") for v in case.inputs.values())
        folder = cls.converted(case, [str(pnnx), "model.onnx", "fp16=0", f"inputshape={shapes}"])
        net = ncnn.Net()
        net.opt.num_threads = threads
        if vulkan and ncnn.get_gpu_count() == 0:
            raise RuntimeError("it would run on the CPU")
        net.opt.use_vulkan_compute = vulkan
        if not defaults:
            for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
                setattr(net.opt, f"use_{option}", False)
        if (net.load_param(str(folder / "model.ncnn.param")) or
                net.load_model(str(folder / "model.ncnn.bin"))):
            raise RuntimeError("its converter cannot take the model")
        # It has no batch axis.
        inputs = [ncnn.Mat(values[0]).clone() for values in case.inputs.values()]
        names = sorted(net.output_names())

        def run() -> list[Any]:
            with net.create_extractor() as extractor:
                for index, values in enumerate(inputs):
                    extractor.input(f"in{index}", values)
                return [extractor.extract(name)[1] for name in names]

        return [np.array(values) for values in run()], [run]


class Mnn(Peer):
    name = "MNN"
    package = "mnn"

    @classmethod
    def load(cls, case: Case, threads: int, defaults: bool = False) -> Loaded:
        import MNN
        # Not through its mnnconvert command, which reports each use to its makers.
        folder = cls.converted(case, [
            sys.executable, "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)",
            "-f", "ONNX", "--modelFile", "model.onnx", "--MNNModel", "model.mnn"])
        precision = {} if defaults else {"precision": "high"}
        settings: dict[str, object] = {"backend": 0, "numThread": threads, **precision}
        runtime = MNN.nn.create_runtime_manager((settings,))
        module = MNN.nn.load_module_from_file(
            str(folder / "model.mnn"), list(case.inputs), output_names(case),
            runtime_manager=runtime, shape_mutable=False, rearrange=True)
        expr = MNN.expr
        arrays = [v.astype(np.float32 if v.dtype.kind == "f" else np.int32)
                  for v in case.inputs.values()]
        inputs = [expr.const(v, list(v.shape), expr.NCHW,
                             expr.float if v.dtype.kind == "f" else expr.int) for v in arrays]
        plain = [expr.convert(values, expr.NCHW) for values in module.forward(inputs)]
        outputs = [np.array(values.read()) for values in plain]
        return outputs, [lambda: (module.forward(inputs), runtime, arrays)]


PEERS: list[type[Peer]] = [OnnxRuntime, OpenVino, Ncnn, Mnn]
