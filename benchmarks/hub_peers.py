"""What transformers and timm make of pictures, each with the model's own processor."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from PIL import Image

Result = dict[str, Any]
Peer = Callable[[Any], Any]


def best_class(logits: Any) -> list[Result]:
    score, index = logits[0].softmax(-1).max(-1)
    return [{"class_id": int(index), "score": float(score)}]


def timm_classifier(name: str) -> Peer:
    network = timm.create_model(f"hf_hub:{name}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return lambda picture: best_class(network(transform(picture)[None]))


def transformers_model(name: str, key: str) -> Peer:
    processor = transformers.AutoImageProcessor.from_pretrained(name, use_fast=False)
    network = {"classes": transformers.AutoModelForImageClassification,
               "embedding": transformers.AutoModel,
               "objects": transformers.AutoModelForObjectDetection}[key].from_pretrained(name)

    def objects(outputs: Any, width: int, height: int) -> list[Result]:
        found = processor.post_process_object_detection(outputs, 0.7, [(height, width)])[0]
        corners = found["boxes"].clamp(min=0).minimum(torch.tensor([width, height] * 2)).tolist()
        return [{"label": network.config.id2label[int(label)], "score": float(score),
                 "x": x, "y": y, "w": right - x, "h": bottom - y}
                for label, score, (x, y, right, bottom)
                in zip(found["labels"], found["scores"], corners)]

    def run(picture: Any) -> Any:
        outputs = network(**processor(picture, return_tensors="pt"))
        if key == "embedding":
            return outputs.last_hidden_state[0, 0].tolist()
        return best_class(outputs.logits) if key == "classes" else objects(outputs, *picture.size)

    return run


def results_of(name: str, key: str, pictures: list[Path]) -> dict[str, Result]:
    """By each picture's name, with `key` as tensorjson would have it."""
    peer = timm_classifier(name) if name.startswith("timm/") else transformers_model(name, key)
    with torch.no_grad():
        return {file.name: {key: peer(Image.open(file).convert("RGB"))} for file in pictures}
