"""What models found. The names are those of tensorjson's lines, and coordinates are in the pixels
of the upright frame."""

import copyreg
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native


def _as_pixels(mask: _native.Mask) -> Any:
    return np.asarray, (mask.rasterise(),)


# So that results can be copied, and sent to another process.
copyreg.pickle(_native.Mask, _as_pixels)


@dataclass(frozen=True, kw_only=True)
class Classification:
    label: str
    """Empty if the class has no name."""
    score: float
    class_id: int
    model: str

    def __repr__(self) -> str:
        return f"<Classification {self.label or self.class_id!r} {self.score:.2f}>"


@dataclass(kw_only=True, eq=False)
class Findings:
    """What a model says about an object, or about a whole frame."""

    classes: list[Classification]
    """The likeliest first."""
    keypoints: NDArray[np.float32] | None
    """K × 3: x, y and score."""
    text: str | None = None
    text_score: float | None = None
    embedding: NDArray[np.float32] | None
    values: NDArray[np.float32] | None
    """A regression's numbers."""
    _mask: _native.Mask | NDArray[np.bool_] | None = field(default=None, repr=False)

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """Height × width of the frame. It is computed each time."""
        if self._mask is None:
            return None
        return self._mask.rasterise() if isinstance(self._mask, _native.Mask) else self._mask.copy()


@dataclass(kw_only=True, eq=False, repr=False)
class Object(Findings):
    id: int
    """Unique within the frame."""
    label: str
    """Empty if the class has no name."""
    score: float
    class_id: int
    model: str
    box: tuple[float, float, float, float]
    """Left, top, right and bottom."""
    turned_box: tuple[float, float, float, float, float] | None = None
    """For an oriented object: its centre, width, height, and clockwise angle in radians."""
    track_id: int | None
    predicted: bool
    """The tracker has put it here, and no model."""
    tentative: bool
    """Its track is not confirmed yet."""
    stationary: bool
    zones: list[str]

    def __repr__(self) -> str:
        track = "" if self.track_id is None else f" track {self.track_id}"
        box = ", ".join(f"{edge:.0f}" for edge in self.box)
        return f"<Object {self.label or self.class_id!r} {self.score:.2f}{track} at ({box})>"


@dataclass(frozen=True, kw_only=True)
class Event:
    type: Literal["appear", "disappear", "cross", "enter", "exit", "loiter", "crowd"]
    track_id: int
    label: str
    rule: str | None
    """The name of the line or the zone."""
    direction: Literal["forward", "backward"] | None
    dwell_ms: int | None
    """How long it has been in the zone or, when it disappears, in view."""
