"""What a stream yields."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._keywords import settings_from
from ._results import Classification, Event, Findings, Object


class Frame:
    """An upright picture, and what was found in it. Each part is made when it is first read, and
    stays valid after the stream has ended. The arrays about objects have a row for each."""

    __module__ = "onnxinfer"

    def __init__(self, frame: _native.Frame) -> None:
        self._frame = frame

    @property
    def number(self) -> int:
        """From 0. It skips the frames of a live source for which the loop came too late."""
        return self._frame.number

    @property
    def pts(self) -> int | None:
        """Nanoseconds into the stream."""
        return self._frame.pts

    @property
    def time(self) -> datetime | None:
        """When a live source captured it."""
        text = self._frame.time
        return datetime.fromisoformat(text.replace("Z", "+00:00")) if text else None

    @property
    def width(self) -> int:
        return self._frame.width

    @property
    def height(self) -> int:
        return self._frame.height

    @property
    def inferred(self) -> bool:
        """False if the model skipped it."""
        return self._frame.inferred

    @cached_property
    def image(self) -> NDArray[np.uint8]:
        """RGB, height × width × 3."""
        return self._frame.image()

    @cached_property
    def objects(self) -> list[Object]:
        return self._frame.objects()

    @cached_property
    def events(self) -> list[Event]:
        return self._frame.events()

    @cached_property
    def counts(self) -> dict[str, dict[str, int]]:
        """Totals so far: a line's `forward` and `backward`, and a zone's `inside` and `entered`."""
        return self._frame.counts()

    @cached_property
    def boxes(self) -> NDArray[np.float32]:
        """N × 4: left, top, right and bottom."""
        return np.array([each.box for each in self.objects], np.float32).reshape(-1, 4)

    @cached_property
    def scores(self) -> NDArray[np.float32]:
        return np.array([each.score for each in self.objects], np.float32)

    @cached_property
    def class_ids(self) -> NDArray[np.int64]:
        return np.array([each.class_id for each in self.objects], np.int64)

    @cached_property
    def labels(self) -> list[str]:
        return [each.label for each in self.objects]

    @cached_property
    def track_ids(self) -> NDArray[np.int64]:
        """-1 for an object without a track."""
        return np.array([-1 if each.track_id is None else each.track_id for each in self.objects],
                        np.int64)

    @cached_property
    def keypoints(self) -> NDArray[np.float32]:
        """N × K × 3: x, y and score, or NaN where an object lacks them."""
        found = {row: each.keypoints for row, each in enumerate(self.objects)
                 if each.keypoints is not None}
        most = max(map(len, found.values()), default=0)
        keypoints = np.full((len(self.objects), most, 3), np.nan, np.float32)
        for row, points in found.items():
            keypoints[row, :len(points)] = points
        return keypoints

    @cached_property
    def masks(self) -> NDArray[np.bool_]:
        """N × height × width, all false for an object without a mask."""
        masks = np.zeros((len(self.objects), self.height, self.width), np.bool_)
        for row, each in enumerate(self.objects):
            if (mask := each.mask) is not None:
                masks[row] = mask
        return masks

    @cached_property
    def findings(self) -> Findings:
        """What was found about the frame as a whole."""
        return self._frame.findings()

    @property
    def classes(self) -> list[Classification]:
        """A classifier's, the likeliest first."""
        return self.findings.classes

    @property
    def text(self) -> str | None:
        return self.findings.text

    @property
    def embedding(self) -> NDArray[np.float32] | None:
        return self.findings.embedding

    def plot(self, *, tags: bool = True, text_size: int | None = None) -> NDArray[np.uint8]:
        """A copy of `image`, with the results and the rules drawn on it as by tensoroverlay."""
        return self._frame.plot(
            settings_from({"tags": tags, "text_size": text_size}, "plot", ["tensoroverlay"]))

    def to_json(self, *, omit: Iterable[str] = ()) -> str:
        """tensorjson's line, without the keys in `omit`."""
        return self._frame.to_json(omit.split(",") if isinstance(omit, str) else list(omit))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Frame cannot be pickled or copied, but its parts can, such as image, "
                        "objects and events")

    def __repr__(self) -> str:
        parts = [f"{count} {label or 'unnamed'}" for label, count in Counter(self.labels).items()]
        parts += [f"{best.label or best.class_id} {best.score:.2f}" for best in self.classes[:1]]
        if self.text is not None:
            parts.append(repr(self.text))
        parts += [name for name in ("keypoints", "embedding", "values")
                  if getattr(self.findings, name) is not None]
        if self.events:
            parts.append(f"{len(self.events)} event{'s' if len(self.events) > 1 else ''}")
        found = ", ".join(parts) or ("no objects" if self.inferred else "not inferred")
        return f"<Frame {self.number}, {self.width}x{self.height}: {found}>"
