"""Real input for the models of the test corpus, on which near ties and rounding are as in use."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from engines import Array, Inputs


@dataclass
class Recipe:
    picture: str | None = "street.png"
    # A pixel becomes (pixel - mean) / spread, near enough to what the model was trained on.
    mean: float = 0
    spread: float = 1
    # For inputs with free axes, and values for those that are no picture.
    shapes: dict[str, str] = field(default_factory=dict)
    values: dict[str, int] = field(default_factory=dict)
    # As a share of an output's largest value, where precision is lower than float32.
    tolerance: float = 0


RECIPES = {
    "bodypix_050_s16": Recipe("signer.png", 127.5, 127.5, {"input": "1x257x257x3"}),
    "deeplab_v3_257": Recipe("astronaut.png", 127.5, 127.5),
    "deimv2_atto": Recipe(spread=255, values={"orig_target_sizes": 320}),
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


def picture_like(tensor: Array, file: Path, recipe: Recipe) -> Array:
    planar = tensor.shape[1] <= 3
    channels, height, width = (tensor.shape[i] for i in ((1, 2, 3) if planar else (3, 1, 2)))
    picture = Image.open(file).convert("RGB" if channels == 3 else "L").resize((width, height))
    pixels = np.asarray(picture, np.float32).reshape(1, height, width, channels)
    values = (pixels.transpose(0, 3, 1, 2) if planar else pixels) - recipe.mean
    return np.ascontiguousarray(values / recipe.spread, tensor.dtype)


def fill(inputs: Inputs, recipe: Recipe, media: Path) -> None:
    first = next(iter(inputs))
    if recipe.picture:
        inputs[first] = picture_like(inputs[first], media / recipe.picture, recipe)
    for name, value in recipe.values.items():
        inputs[name] = np.full_like(inputs[name], value)
