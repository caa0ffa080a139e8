"""Exports networks of torchvision and Ultralytics to ONNX, with calibrated random weights.

Usage: export.py FOLDER NAME...

With fresh random weights the signal fades layer by layer, and a broken kernel would still match.
This runs in an environment of its own, with PyTorch; see making.py.
"""

import math
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from PIL import Image
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import ASSETS

from pictures import clouds


def pictures(size: int) -> Any:
    """Two photographs and two of the benchmark's own kind, in 0..1."""
    photographs = [np.asarray(Image.open(file).resize((size, size))).transpose(2, 0, 1) / 255
                   for file in sorted(ASSETS.glob("*.jpg"))[:2]]
    made = [clouds(3, size, size, seed) for seed in (1, 2)]
    return torch.from_numpy(np.stack(photographs + made).astype(np.float32))


def responses(network: Any, layers: list[Any], batch: Any) -> list[Any]:
    seen: dict[Any, Any] = {}
    hooks = [layer.register_forward_hook(lambda key, _, out: seen.update({key: out.clone()}))
             for layer in layers]
    network(batch)
    for hook in hooks:
        hook.remove()
    return [seen[layer] for layer in layers]


def standardise(network: Any, layers: list[Any], batch: Any, mean: float) -> None:
    """Gives the outputs of independent layers this mean, and a deviation of 1."""
    for layer, out in zip(layers, responses(network, layers, batch)):
        channels = out.transpose(0, 1).flatten(1) - layer.bias[:, None]
        centres = channels.mean(1)
        gain = 1 / (channels - centres[:, None]).std()
        layer.weight *= gain
        layer.bias.copy_(mean - centres * gain)


def calibrate(network: Any, batch: Any) -> None:
    network.eval()
    norms = [layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train()
        norm.momentum = 1
        # Mostly past the activation's bend: a random network is otherwise chaotic, and magnifies
        # rounding as a trained one does not.
        norm.weight.fill_(0.5)
        norm.bias.fill_(1)
    network(batch)
    network.eval()
    if not norms:
        for layer in network.modules():
            if isinstance(layer, torch.nn.Conv2d):
                standardise(network, [layer], batch, 0.5)


def detector(name: str, batch: Any) -> Any:
    network = DetectionModel(f"{name}.yaml", verbose=False)
    calibrate(network, batch)
    head = network.model[-1]
    standardise(network, [branch[-1] for branch in head.cv2], batch, 0)
    # So that a frame has few objects, as with trained weights.
    standardise(network, [branch[-1] for branch in head.cv3], batch, -2 - math.log(head.nc))
    network.fuse(verbose=False)
    # As Ultralytics' own exporter does.
    head.export, head.format = True, "onnx"
    for layer in network.modules():
        if hasattr(layer, "forward_split"):
            layer.forward = layer.forward_split
    return network


def classifier(name: str, batch: Any) -> Any:
    options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
    network = torchvision.models.get_model(name, **options)
    calibrate(network, batch)
    return network


def write_trace(network: Any, picture: Any, file: Path) -> None:
    """For PyTorch to be timed on. Its filters are zeros, which take no room in a bundle."""
    trace = torch.jit.trace(network, picture, check_trace=False)
    for parameter in trace.parameters():
        if parameter.dim() > 1:
            parameter.zero_()
    trace.save(str(file))


def export(name: str, file: Path) -> None:
    torch.manual_seed(0)
    detects = name.startswith("yolo")
    batch = pictures(640 if detects else 224)
    network = (detector if detects else classifier)(name, batch)

    first, second = (network(batch[i:i + 1]) for i in (0, 3))
    for part in (slice(0, 4), slice(4, None)) if detects else (slice(None),):
        if not (first - second)[:, part].abs().max() > 0.01 * first[:, part].abs().max():
            sys.exit(f"error: {name}'s output does not depend on its input")

    partial = file.with_suffix(".part")
    torch.onnx.export(network, batch[:1], partial, opset_version=17, dynamo=False,
                      input_names=["images"], output_names=["output0"])
    write_trace(network, batch[:1], file.with_suffix(".pt"))
    partial.rename(file)


def main() -> None:
    warnings.simplefilter("ignore")
    for name in sys.argv[2:]:
        print(f"==> Exporting {name}", file=sys.stderr)
        with torch.no_grad():
            export(name, Path(sys.argv[1], f"{name}.onnx"))


if __name__ == "__main__":
    main()
