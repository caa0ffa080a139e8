"""The models that are compared, in groups, and their input."""

import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

import making
from common import Array, Inputs, onnxinfer
from making import EXPORTS
from pictures import clouds

CORPUS = Path(os.environ.get("ONNXINFER_TEST_DATA", ""), "corpus")
COCO = CORPUS.with_name("truth") / "coco"
CALIBRATION = COCO / "calibration"


@dataclass
class Recipe:
    """Real input for a trained model, on which near ties and rounding are as in use."""

    picture: str | None = "street.png"
    # A pixel becomes (pixel - mean) / spread, near enough to what the model was trained on.
    mean: float = 0
    spread: float = 1
    # For inputs with free axes, and values for those that are no picture.
    shapes: dict[str, str] = field(default_factory=dict)
    values: dict[str, int] = field(default_factory=dict)
    # As a share of an output's largest value, where precision is lower than float32.
    tolerance: float = 0
    # Of a model that ranks: the output with its scores. Rounding reorders the others.
    scores: int | None = None


RECIPES = {
    "bodypix_050_s16": Recipe("signer.png", 127.5, 127.5, {"input": "1x257x257x3"}),
    "deeplab_v3_257": Recipe("astronaut.png", 127.5, 127.5),
    "deimv2_atto": Recipe(spread=255, values={"orig_target_sizes": 320}, scores=2),
    "mobilenet_v2_qdq": Recipe("chelsea.png", 115, 58, tolerance=0.05),
    "nanodet_m_320": Recipe(mean=115, spread=58),
    "person_reid_0288": Recipe("astronaut.png"),
    "ppocr_v2_rec_en": Recipe("page.png", 127.5, 127.5, {"x": "1x3x32x320"}),
    "ppocr_v3_det": Recipe("page.png", 115, 58, {"x": "1x3x384x768"}),
    "shufflenet_v2_int8": Recipe("chelsea.png", 115, 58, tolerance=0.05),
    "silero_vad_16k": Recipe(None, shapes={"input": "1x576"}, values={"sr": 16000}),
    "squeezenet_fp16": Recipe("chelsea.png", 115, tolerance=0.01),
    "super_resolution_x3": Recipe("camera.png", spread=255),
    "ultraface_rfb_320": Recipe("two_faces.png", 127, 128),
    "ultraface_slim_320_raw": Recipe("two_faces.png", 127, 128),
    "yolox_handsign_nms": Recipe("signer.png"),
    "yolox_nano": Recipe(),
    "yunet_n_dynamic": Recipe("two_faces.png", shapes={"input": "1x3x480x640"}),
}
# For those that are made from trained models, or calibrated on photographs.
MADE_RECIPES = {
    "vit_b16": Recipe("chelsea.png", 127.5, 127.5),
    "dinov2_small": Recipe("chelsea.png", 115, 58),
    "detr_resnet50": Recipe(mean=115, spread=58),
    "yolov8n_nncf": Recipe(spread=255),
    "yolox_nano_nncf": Recipe(),
}

GROUPS = {
    "five": ("mobilenet_v2", "resnet18", "resnet50", "yolov8n", "yolo11n"),
    "detectors": ("yolox_nano", "ultraface_rfb_320", "deimv2_atto"),
    "int8": ("mobilenet_v2_qdq", "shufflenet_v2_int8"),
    "others": ("efficientnet_b0", "regnet_y_400mf", "densenet121", "googlenet",
               "mobilenet_v3_large", "shufflenet_v2_x1_0", "squeezenet1_1", "vgg11",
               "resnext50_32x4d"),
    "transformers": ("vit_b16", "dinov2_small", "detr_resnet50"),
    "nncf": ("yolov8n_nncf", "yolox_nano_nncf"),
    "coco": ("yolox_nano", "nanodet_m_320", "deimv2_atto"),
    "corpus": tuple(RECIPES),
}
EXPORTED = GROUPS["five"] + GROUPS["others"]


def picture_like(tensor: Array, file: Path, recipe: Recipe) -> Array:
    planar = tensor.shape[1] <= 3
    channels, height, width = (tensor.shape[i] for i in ((1, 2, 3) if planar else (3, 1, 2)))
    picture = Image.open(file).convert("RGB" if channels == 3 else "L").resize((width, height))
    pixels = np.asarray(picture, np.float32).reshape(1, height, width, channels)
    values = (pixels.transpose(0, 3, 1, 2) if planar else pixels) - recipe.mean
    return np.ascontiguousarray(values / recipe.spread, tensor.dtype)


@dataclass
class Case:
    """A model with its input."""

    file: Path
    inputs: Inputs
    tolerance: float
    scores: int | None = None

    @property
    def name(self) -> str:
        return self.file.stem

    @cached_property
    def operators(self) -> set[str]:
        graph = onnx.load(str(self.file), load_external_data=False).graph
        return {node.op_type for node in graph.node}

    @property
    def quantised(self) -> bool:
        return not self.operators.isdisjoint({"QuantizeLinear", "DequantizeLinear"})

    @property
    def shape_flags(self) -> list[str]:
        return [f"--shape={name}={'x'.join(map(str, values.shape))}"
                for name, values in self.inputs.items() if values.shape]

    def cpu_flags(self, threads: int, precision: str) -> list[str]:
        return ["--device=cpu", f"--threads={threads}", f"--precision={precision}",
                *self.shape_flags]


def made_up(shape: list[int], element: str) -> Array:
    """Floats in 0..1, bytes as pixels and other integers zero, as in `onnxinfer bench`."""
    values = (clouds(shape[1], shape[2], shape[3], 0)[None] if len(shape) == 4 and shape[0] == 1
              else np.random.default_rng(0).uniform(0, 1, shape))
    return np.asarray(values * (255 if element == "uint8" else 0.999), element)


def case_of(file: Path) -> Case:
    recipes = {CORPUS / "models": RECIPES, EXPORTS: MADE_RECIPES}.get(file.parent, {})
    recipe = recipes.get(file.stem, Recipe(None))
    shapes = [f"--shape={name}={shape}" for name, shape in recipe.shapes.items()]
    planned = json.loads(onnxinfer("check", file, "--json", *shapes))["planned"]["inputs"]
    inputs = {tensor["name"]: made_up(tensor["shape"], tensor["type"]) for tensor in planned}
    if recipe.picture:
        first = next(iter(inputs))
        inputs[first] = picture_like(inputs[first], CORPUS / "media" / recipe.picture, recipe)
    for name, value in recipe.values.items():
        inputs[name] = np.full_like(inputs[name], value)
    return Case(file, inputs, recipe.tolerance, recipe.scores)


def needs_test_data(name: str) -> bool:
    return name in RECIPES or name in MADE_RECIPES


def file_of(name: str) -> Path:
    if name in EXPORTED or name in MADE_RECIPES:
        return EXPORTS / f"{name}.onnx"
    return CORPUS / "models" / f"{name}.onnx" if name in RECIPES else Path(name)


def files_of(names: list[str]) -> list[Path]:
    """Finds models by name or path, and makes those that the cache lacks."""
    def missing(group: tuple[str, ...], *suffixes: str) -> list[str]:
        return [name for name in group if name in names and
                not all(file_of(name).with_suffix(suffix).exists() for suffix in suffixes)]

    if random := missing(EXPORTED, ".onnx", ".pt"):
        making.export_with_random_weights(random)
    for name in missing(GROUPS["transformers"], ".onnx"):
        making.export_transformer(file_of(name))
    for name in missing(GROUPS["nncf"], ".onnx"):
        [source] = files_of([name.removesuffix("_nncf")])
        making.quantize_with_nncf(source, CALIBRATION, file_of(name))
    return list(map(file_of, names))
