"""Clips made from a fixed camera's, for reuse.py. Each is made once, and kept in the cache."""

import subprocess
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from common import CACHE, Array, output_of
from models import CORPUS

FOLDER = CACHE / "benchmark-footage"
FFMPEG = ["ffmpeg", "-nostdin", "-loglevel", "error", "-y"]
# Fine enough to keep the noise.
H264 = ["-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "ultrafast", "-crf", "18"]
LOSSLESS = ["-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "ultrafast", "-qp", "0"]

DISTURBANCES = {
    # A deviation of 7 levels, new in each frame.
    "noise": "noise=alls=12:allf=t",
    "panning": "crop=640:480:'abs(mod(2*n,256)-128)':48:exact=1",
    "shaking": "crop=736:544:'16+8*sin(1.3*n)':'16+6*sin(2.1*n)':exact=1",
}

# Someone who walks in street.png, and a place on the grass where nobody does.
WALKER = (250, 216, 288, 311)
STAGE = (120, 420)
ENTRANCE_FRAMES = 120
FADE_FRAMES = 10_000


def made(name: str, make: Callable[[Path], object]) -> Path:
    file = FOLDER / f"{name}.mp4"
    if not file.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        make(FOLDER / "part.mp4")
        (FOLDER / "part.mp4").rename(file)
    return file


def disturbed(video: Path, how: str) -> Path:
    return made(f"{video.stem}-{how}", lambda file: output_of(
        *FFMPEG, "-i", video, "-vf", DISTURBANCES[how], *H264, file))


def encode(frames: Iterable[Array], size: tuple[int, int], file: Path) -> None:
    command = [*FFMPEG, "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r",
               "25", "-i", "-", *LOSSLESS, str(file)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        for frame in frames:
            if encoder.stdin:
                encoder.stdin.write(frame.round().clip(0, 255).astype(np.uint8).tobytes())
    if encoder.returncode != 0:
        raise subprocess.CalledProcessError(encoder.returncode, command)


@cache
def street() -> Image.Image:
    return Image.open(CORPUS / "media" / "street.png").convert("RGB")


class Pose(NamedTuple):
    scale: float
    opacity: float
    x: float
    y: float = STAGE[1]

    def box(self) -> dict[str, float]:
        return {"x": self.x, "y": self.y, "w": (WALKER[2] - WALKER[0]) * self.scale,
                "h": (WALKER[3] - WALKER[1]) * self.scale}


def with_walker(scene: Array, pose: Pose) -> Array:
    """Lays a copy of the walker's dark clothes over it."""
    walker = street().crop(WALKER)
    alpha = walker.convert("L").point(lambda level: min(max(130 - level, 0) * 8, 255))
    shift = (1 / pose.scale, 0, -pose.x / pose.scale, 0, 1 / pose.scale, -pose.y / pose.scale)
    colour, cover = (np.asarray(layer.transform(street().size, Image.Transform.AFFINE, shift,
                                                Image.Resampling.BILINEAR), np.float32)
                     for layer in (walker, alpha))
    weight = cover[..., None] / 255 * pose.opacity
    return np.asarray(scene * (1 - weight) + colour * weight)


# By how far the clip has come.
ENTRANCES: dict[str, Callable[[float], Pose]] = {
    "creeps in": lambda part: Pose(1, 1, -38 + 45 * part),
    "fades in": lambda part: Pose(1, part, STAGE[0]),
    "walks in faintly": lambda part: Pose(1, 0.5, -38 + 120 * part),
    "grows from a dot": lambda part: Pose(0.02 + 0.7 * part, 1, STAGE[0]),
}


def entrance(how: str, is_busy: bool) -> Path:
    """Into the street while others walk there, or into a still picture of it."""
    def frames() -> Iterator[Array]:
        video = subprocess.run(
            [*FFMPEG, "-i", str(CORPUS / "media" / "street.mp4"), "-frames:v", str(ENTRANCE_FRAMES),
             "-f", "rawvideo", "-pix_fmt", "rgb24", "-"], check=True, stdout=subprocess.PIPE).stdout
        scenes = np.frombuffer(video, np.uint8).reshape(-1, *street().size[::-1], 3)
        for frame in range(ENTRANCE_FRAMES):
            yield with_walker(scenes[frame if is_busy else 0],
                              ENTRANCES[how](frame / ENTRANCE_FRAMES))

    return made(f"{how} {'busy' if is_busy else 'still'}".replace(" ", "-"),
                lambda file: encode(frames(), street().size, file))


def fade() -> Path:
    """The street dims to a third, while someone walks to and fro."""
    size = (384, 288)

    def frames() -> Iterator[Array]:
        walk = (with_walker(np.asarray(street()), Pose(1, 1, 3 * step)) for step in range(50))
        steps = [np.asarray(Image.fromarray(picture.astype(np.uint8)).resize(size), np.float32)
                 for picture in walk]
        for frame in range(FADE_FRAMES):
            yield steps[abs(frame % 98 - 49)] * (1 - frame / FADE_FRAMES * 2 / 3)

    return made("fade", lambda file: encode(frames(), size, file))
