"""PyTorch with cuDNN, on the trace that export.py wrote beside a model.

Each run is from the host's memory and back to it, as ours is.
"""

from pathlib import Path
from typing import Any

from common import Array, Loaded, Run

# TorchScript and cuDNN both choose their kernels in the first runs.
WARM_UP_RUNS = 4
# Among the arguments of aten::_convolution.
BENCHMARK, ALLOW_TF32 = 9, 12


def set_cudnn_flags(network: Any, tries_kernels: bool) -> None:
    """A trace keeps them as they were when it was made, and TF32 is not float32."""
    for module in network.modules():
        for name in module._c._method_names():
            graph = module._c._get_method(name).graph
            for convolution in graph.findAllNodes("aten::_convolution"):
                for place, value in ((BENCHMARK, tries_kernels), (ALLOW_TF32, False)):
                    flag = graph.insertConstant(value)
                    flag.node().moveBefore(convolution)
                    convolution.replaceInput(place, flag)


def networks(trace: Path, precision: str, device: str,
             tries_kernels: bool) -> list[tuple[Any, dict[str, Any]]]:
    """In both memory formats, each with the arguments of to() that make a picture suit it."""
    import torch
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = tries_kernels
    torch.backends.cudnn.allow_tf32 = False
    found = []
    for layout in (torch.contiguous_format, torch.channels_last):
        form = {"dtype": torch.float32 if precision == "fp32" else torch.float16,
                "memory_format": layout}
        network = torch.jit.load(str(trace), map_location=device).eval()
        set_cudnn_flags(network, tries_kernels)
        for parameter in network.parameters():
            if parameter.dim() > 1:
                parameter.normal_(std=parameter[0].numel() ** -0.5)
        found.append((network.to(**form), form))
    return found


def load_plain(trace: Path, picture: Array, precision: str, device: str) -> Loaded:
    """As most people run it: one kernel after another."""
    import torch

    def setup(network: Any, form: dict[str, Any]) -> Run:
        def run() -> object:
            return network(torch.from_numpy(picture).to(device).to(**form)).float().cpu()

        for _ in range(WARM_UP_RUNS):
            run()
        return run

    return [], [setup(*network) for network in networks(trace, precision, device, False)]


def load_captured(trace: Path, picture: Array, precision: str, device: str) -> Loaded:
    """At its fastest: frozen, with the kernels that cuDNN finds best, and as a CUDA graph."""
    import torch

    def setup(network: Any, form: dict[str, Any]) -> Run:
        frozen = torch.jit.freeze(network)
        source = torch.from_numpy(picture).to(device)
        for _ in range(WARM_UP_RUNS):
            frozen(source.to(**form))
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = frozen(source.to(**form)).float()

        def run(_keeps_weights: object = frozen) -> object:
            source.copy_(torch.from_numpy(picture))
            graph.replay()
            return result.cpu()

        return run

    return [], [setup(*network) for network in networks(trace, precision, device, True)]
