"""What a detector finds in COCO's labelled pictures once FFmpeg has made them HDR or interlaced."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from coco import MOST_BOXES, THRESHOLD, labelled_pictures, points_of
from common import Array, Targets, print_heading, print_row
from models import CORPUS
from truth import launch, results_of

SIDE = 640
# Between two fields, so 400 pixels in a second of 50.
PAN = 8
MOST_LOST = 2

SDR = "scale=out_color_matrix=bt709,format=yuv420p"
HDR = ("format=gbrp,zscale=tin=bt709:pin=bt709:t={}:p=bt2020:m=bt2020nc:r=limited:npl=203,"
       "format=yuv420p10le")
FIELDS = "scale=out_color_matrix=bt709:interl=1,format=yuv420p"
PLAIN_CAPS = "format=I420,colorimetry=bt709"
# The same matrix and range, and no word of the curve or the primaries.
UNTOLD_CAPS = "format=I420_10LE,colorimetry=2:6:0:0"


def frames_of(pictures: list[Path]) -> Array:
    """Each in the top left corner, so that its labels hold."""
    frames = np.full((len(pictures), SIDE, SIDE, 3), 114, np.uint8)
    for frame, file in zip(frames, pictures):
        picture = np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))
        frame[:picture.shape[0], :picture.shape[1]] = picture
    return frames


def scores_for(frames: Array, filters: str, originals: Array,
               *each_caps: str) -> list[tuple[float, float]]:
    """Under each of the caps: the AP, and how many levels the model's input is from `originals`."""
    def score(source: str) -> tuple[float, float]:
        tensors = np.frombuffer(launch(f"{source} scale=1 ! fdsink", **files), np.float32)
        seen = tensors.reshape(-1, 3, SIDE, SIDE).transpose(0, 2, 3, 1)
        results = results_of(f"{source} ! onnxinfer model=model.onnx ! tensordecode "
                             f"threshold={THRESHOLD} max-detections={MOST_BOXES}", **files)
        return points_of(results), float(np.abs(seen - originals).mean())

    with tempfile.NamedTemporaryFile() as video:
        subprocess.run(f"ffmpeg -v error -y -f rawvideo -pix_fmt rgb24 -s {SIDE}x{SIDE} -i - "
                       f"-vf {filters} -f rawvideo {video.name}".split(),
                       input=frames.tobytes(), check=True)
        files = {"video": Path(video.name), "model.onnx": CORPUS / "models" / "yolox_nano.onnx"}
        frame_bytes = files["video"].stat().st_size // len(frames)
        return [score(f"filesrc location=video blocksize={frame_bytes} ! video/x-raw,width={SIDE},"
                      f"height={SIDE},framerate=25/1,{caps} ! tensorconvert") for caps in each_caps]


def measure(_street: Path, targets: Targets) -> None:
    frames = frames_of(labelled_pictures())
    woven = frames.copy()
    woven[:, 1::2] = np.roll(frames[:, 1::2], PAN, axis=2)
    [(ordinary, error)] = scores_for(frames, SDR, frames, PLAIN_CAPS)
    print_heading("Interlaced and HDR video",
                  f"YOLOX-Nano's box AP on {len(frames)} pictures, and the mean distance of its "
                  f"input from them in levels of 255. The second field is {PAN} pixels to the "
                  "right.",
                  ["Video", "AP", "Distance", "AP if taken for ordinary video", "Distance"])
    print_row("Ordinary", f"{ordinary:.1f}", f"{error:.1f}", "–", "–")
    for name, pictures, filters, told, untold in [
            ("PQ", frames, HDR.format("smpte2084"), "format=I420_10LE,colorimetry=bt2100-pq",
             UNTOLD_CAPS),
            ("HLG", frames, HDR.format("arib-std-b67"), "format=I420_10LE,colorimetry=bt2100-hlg",
             UNTOLD_CAPS),
            ("Interlaced", woven, FIELDS,
             f"{PLAIN_CAPS},interlace-mode=interleaved,field-order=top-field-first", PLAIN_CAPS)]:
        scores = scores_for(pictures, filters, frames, told, untold)
        print_row(name, *(f"{figure:.1f}" for pair in scores for figure in pair))
        targets.loss_within(f"{name}: points lost", ordinary - scores[0][0], MOST_LOST)
