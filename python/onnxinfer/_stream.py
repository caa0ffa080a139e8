"""A source's frames, with what a model finds in them."""

import os
import warnings
import weakref
from collections.abc import Iterator

from . import _native
from ._calls import PATIENCE_MS, interruptibly, refuse_after_fork
from ._errors import Error, InferenceWarning
from ._frame import Frame
from ._keywords import encoded, owner_of, settings_from
from ._source import Source, locate

# In the order that frames pass them. The first three are always there.
_ELEMENTS = ["tensorconvert", "onnxinfer", "tensordecode", "tensortrack", "tensorevents",
             "tensorredact"]


def _close_in(process: int, pipeline: _native.Pipeline) -> None:
    # A forked process lacks the threads that this would wait for.
    if os.getpid() == process:
        pipeline.close()


class Stream(Iterator[Frame]):
    """What stream() returns. It closes at its end, on an error, and when nothing refers to it."""

    __module__ = "onnxinfer"

    def __init__(self, pipeline: _native.Pipeline, source: Source, model: str) -> None:
        self._pipeline = pipeline
        self._source = source
        self._model = model
        self._finalizer = weakref.finalize(self, _close_in, os.getpid(), pipeline)

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> Frame:
        refuse_after_fork()
        while True:
            try:
                item = self._pipeline.take(PATIENCE_MS)
            except (StopIteration, Error):
                self.close()
                raise
            if isinstance(item, _native.Frame):
                if self._source.is_one_picture:
                    self.close()
                return Frame(item)
            if item is not None:
                warnings.warn(item, InferenceWarning, stacklevel=2)

    @property
    def closed(self) -> bool:
        return not self._finalizer.alive

    def close(self) -> None:
        """Frees the source and the model. Any thread may call it, and a waiting loop then ends."""
        self._finalizer()

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = ", closed" if self.closed else ""
        return f"<Stream of {self._source.name!r} through {self._model!r}{state}>"


def stream(source: str | os.PathLike[str] | int, model: str | os.PathLike[str], *,
           track: bool = False, live: bool | None = None, **properties: object) -> Stream:
    """Runs `model` on a video file, a photo, a URL, or a camera such as 0 or "/dev/video0".

    `properties` are those of the elements, with underscores: `threshold=0.5`, `device="gpu"`,
    `keep_labels=["person", "car"]`. `track` gives objects ids that last. `rules` names a file of
    lines and zones, which yields events and counts, and implies tracking.

    A `live` source drops the frames for which there is no time; any other waits. Unless you say,
    cameras are live and files are not.
    """
    if not isinstance(model, (str, os.PathLike)):
        raise TypeError(f"the model must be the path of an ONNX file, not {type(model).__name__}")
    settings = settings_from({"model": model, **properties}, "stream", _ELEMENTS, ["track", "live"])
    wanted = {*_ELEMENTS[:3], *map(owner_of, settings)}
    if track or "tensorevents" in wanted:
        wanted.add("tensortrack")
    elements = [element for element in _ELEMENTS if element in wanted]

    place = locate(source)
    uri, name = encoded(place.uri), encoded(place.name)
    pipeline = interruptibly(lambda _: _native.Pipeline(uri, name, live, elements, settings))
    return Stream(pipeline, place, os.fspath(model))
