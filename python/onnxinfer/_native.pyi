"""The module that python/native builds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._results import Event, Findings, Object

VERSION: str
# For each setting, the element whose property it is, or "".
SETTING_OWNERS: dict[str, str]

# A name, an element type, and a shape with -1 for each free axis.
_Declaration = tuple[str, str, list[int]]


class Mask:
    def rasterise(self) -> NDArray[np.bool_]: ...


class Frame:
    number: int
    pts: int | None
    time: str
    width: int
    height: int
    inferred: bool

    def findings(self) -> Findings: ...
    def objects(self) -> list[Object]: ...
    def events(self) -> list[Event]: ...
    def counts(self) -> dict[str, dict[str, int]]: ...
    def image(self) -> NDArray[np.uint8]: ...
    def plot(self, settings: dict[str, bytes], /) -> NDArray[np.uint8]: ...
    def to_json(self, omit: Sequence[str], /) -> str: ...


class Pipeline:
    def __init__(self, uri: bytes, name: bytes, live: bool | None, elements: Sequence[str],
                 settings: dict[str, bytes]) -> None: ...

    def take(self, milliseconds: int, /) -> Frame | str | None:
        """A frame, a warning, or nothing yet. At the end it raises StopIteration or Error."""

    def close(self) -> None: ...


class Stop:
    def request(self) -> None: ...


class Model:
    def __init__(self, file: bytes, settings: dict[str, bytes], stop: Stop, /) -> None: ...
    def inputs(self) -> list[_Declaration]: ...
    def all_inputs(self) -> list[_Declaration]: ...
    def outputs(self) -> list[_Declaration]: ...
    def device(self) -> str: ...

    def run(self, arrays: Sequence[NDArray[Any] | None], stop: Stop, /) -> list[NDArray[Any]]:
        """Takes them in the order of all_inputs(), with None for those that are fed back."""

    def forget_state(self) -> None: ...
    def take_warnings(self) -> list[str]: ...
