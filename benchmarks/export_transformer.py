"""Exports a trained transformer from huggingface.co to ONNX, for one size of picture.

Usage: export_transformer.py FOLDER/NAME.onnx

This runs in an environment of its own, with PyTorch; see making.py.
"""

import sys
import warnings
from pathlib import Path

import torch
import transformers

# The repository, its class, the picture's height and width, and the outputs.
SOURCES = {
    "vit_b16": ("google/vit-base-patch16-224", transformers.AutoModelForImageClassification,
                (224, 224), ["logits"]),
    "dinov2_small": ("facebook/dinov2-small", transformers.AutoModel,
                     (224, 224), ["last_hidden_state"]),
    "detr_resnet50": ("facebook/detr-resnet-50", transformers.AutoModelForObjectDetection,
                      (480, 640), ["logits", "pred_boxes"]),
}


def export(file: Path) -> None:
    repository, kind, size, outputs = SOURCES[file.stem]
    config = transformers.AutoConfig.from_pretrained(repository)
    config.use_pretrained_backbone = False  # DETR's own weights replace it.
    network = kind.from_pretrained(repository, config=config).eval()
    whole = network.forward
    network.forward = lambda pixels: tuple(map(whole(pixels).get, outputs))

    partial = file.with_suffix(".part")
    torch.onnx.export(network, torch.zeros(1, 3, *size), partial, opset_version=17, dynamo=False,
                      input_names=["pixel_values"], output_names=outputs)
    partial.rename(file)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with torch.no_grad():
        export(Path(sys.argv[1]))
