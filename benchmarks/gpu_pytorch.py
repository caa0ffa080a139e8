"""PyTorch with cuDNN, on the trace that export.py wrote beside a model.

Each run is from the host's memory and back to it, as ours is.
"""

from pathlib import Path
from typing import Any

from common import Array, Loaded, Run

# TorchScript and cuDNN both choose their kernels in the first runs.
WARM_UP_RUNS = 4


def networks(trace: Path, precision: str, device: str) -> list[tuple[Any, dict[str, Any]]]:
    """In both memory formats, each with the arguments of to() that make a picture suit it."""
    import torch
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    found = []
    for layout in (torch.contiguous_format, torch.channels_last):
        form = {"dtype": torch.float32 if precision == "fp32" else torch.float16,
                "memory_format": layout}
        network = torch.jit.load(str(trace), map_location=device).eval()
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

    return [], [setup(*network) for network in networks(trace, precision, device)]


def load_captured(trace: Path, picture: Array, precision: str, device: str) -> Loaded:
    """At its fastest: frozen, which folds the normalisations, and replayed as a CUDA graph."""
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

    return [], [setup(*network) for network in networks(trace, precision, device)]
