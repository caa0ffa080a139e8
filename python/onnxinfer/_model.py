"""A model that runs on arrays."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._calls import interruptibly
from ._errors import Error, InferenceWarning
from ._keywords import encoded, nearest, settings_from

# Properties of onnxinfer that are about a stream's frames.
_FOR_STREAMS = {"model", "model_name", "reuse", "max_latency_ms", "batch_size", "batch_timeout_ms"}


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output, as the model declares it."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    """None for an axis of any length."""

    def __repr__(self) -> str:
        shape = ",".join("?" if length is None else str(length) for length in self.shape)
        return f"{self.name}: {self.dtype}[{shape}]"


def _infos(declarations: list[tuple[str, str, list[int]]]) -> tuple[TensorInfo, ...]:
    return tuple(TensorInfo(name, np.dtype(dtype), tuple(None if n < 0 else n for n in shape))
                 for name, dtype, shape in declarations)


def _array_for(info: TensorInfo, value: ArrayLike) -> NDArray[Any]:
    """Any numbers become floats, but integers must keep their values."""
    given = np.asarray(value)
    if given.dtype.kind in ("biuf" if info.dtype.kind == "f" else "biu"):
        array = np.asarray(given, info.dtype, order="C")
        if info.dtype.kind == "f" or given.dtype == info.dtype or np.array_equal(array, given):
            return array
    raise Error(f"the input '{info.name}' takes {info.dtype}, which cannot hold these values of "
                f"{given.dtype}; convert them with astype()")


class Model:
    """An ONNX file, ready to run. `settings` are the properties of the element onnxinfer, with
    underscores, such as `device="gpu"` or `threads=2`.

    Any threads may share one. Their runs take turns.
    """

    __module__ = "onnxinfer"

    def __init__(self, path: str | os.PathLike[str], **settings: object) -> None:
        for keyword in _FOR_STREAMS & settings.keys():
            raise TypeError(f"Model() takes no {keyword!r}, which is for stream()")
        texts = settings_from(settings, "Model", ["onnxinfer"])
        self._model = interruptibly(lambda stop: _native.Model(encoded(path), texts, stop))
        self._all_inputs = _infos(self._model.all_inputs())
        self.path = Path(path)
        self.inputs = _infos(self._model.inputs())
        """Without those that `feedback` fills."""
        self.outputs = _infos(self._model.outputs())
        self._pass_warnings_on()

    @property
    def device(self) -> str:
        """Where it runs now: "cpu", "gpu" or "npu"."""
        return self._model.device()

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """Gives a new array for each output. The first run with new shapes takes longer."""
        self._check_names(inputs)
        arrays = [_array_for(info, inputs[info.name]) if info.name in inputs else None
                  for info in self._all_inputs]
        results = interruptibly(lambda stop: self._model.run(arrays, stop))
        self._pass_warnings_on()
        return {info.name: result for info, result in zip(self.outputs, results)}

    def reset(self) -> None:
        """Forgets what `feedback` has kept, so that the next run is like the first."""
        self._model.forget_state()

    def _check_names(self, inputs: Mapping[str, ArrayLike]) -> None:
        if not isinstance(inputs, Mapping):
            raise TypeError(f"run() takes a dictionary with an array for each of {self.inputs}")
        known = [info.name for info in self._all_inputs]
        for name in inputs:
            if name not in known:
                advice = f"; did you mean {nearest(str(name), known)}?" if known else ""
                raise Error(f"the model has no input {name!r}{advice}")
        if missing := [repr(info) for info in self.inputs if info.name not in inputs]:
            raise Error(f"the model also needs {', '.join(missing)}")

    def _pass_warnings_on(self) -> None:
        for text in self._model.take_warnings():
            warnings.warn(text, InferenceWarning, stacklevel=3)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(repr, side)) for side in (self.inputs, self.outputs))
        return f"<Model {str(self.path)!r} ({inputs}) -> ({outputs})>"
