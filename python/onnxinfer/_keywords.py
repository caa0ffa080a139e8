"""From keyword arguments to the texts of the engine's settings."""

import difflib
import os
from collections.abc import Collection, Iterable, Mapping, Sized

import numpy as np

from . import _native

_ELSEWHERE = {
    "": "a key of the model's .modelinfo",
    "tensoroverlay": "for drawing; see Frame.plot()",
    "tensorjson": "for lines of JSON; see Frame.to_json()",
}

# Ultralytics' keywords, whose spelling would suggest the wrong ones of ours.
_COUNTERPARTS = {
    "agnostic_nms": "suppress",
    "classes": "keep_labels",
    "conf": "threshold",
    "half": "precision",
    "imgsz": "width",
    "iou": "iou_threshold",
    "max_det": "max_detections",
    "vid_stride": "inference_interval",
}


def encoded(text: str | os.PathLike[str]) -> bytes:
    """As the system takes it, so that any file's name gets through."""
    data = os.fsencode(text)
    if b"\0" in data:
        raise ValueError(f"{text!r} has a null character")
    return data


def owner_of(setting: str) -> str:
    return _native.SETTING_OWNERS[setting]


def _spelling(value: object) -> bytes:
    if isinstance(value, (bool, np.bool_)):
        return b"true" if value else b"false"
    if isinstance(value, (str, bytes, os.PathLike)):
        return encoded(os.fsdecode(value))
    if isinstance(value, Mapping):
        return b",".join(_spelling(key) + b"=" + _spelling(item) for key, item in value.items())
    if isinstance(value, Iterable):
        return b",".join(map(_spelling, value))
    return encoded(str(value))


def nearest(name: str, known: Iterable[str]) -> str:
    return " or ".join(map(repr, difflib.get_close_matches(name, list(known), n=2, cutoff=0)))


def _refuse_no_labels(keyword: str, value: object) -> None:
    """An empty text leaves a setting open, so a list of no labels would stand for all of them."""
    if keyword.endswith("labels") and isinstance(value, Sized) and len(value) == 0:
        raise ValueError(f"{keyword} is empty; name at least one label, or give None for all")


def _suggestion(keyword: str, known: Collection[str]) -> str:
    counterpart = _COUNTERPARTS.get(keyword)
    return repr(counterpart) if counterpart in known else nearest(keyword, known)


def settings_from(keywords: Mapping[str, object], function: str, elements: Collection[str],
                  own_keywords: Iterable[str] = ()) -> dict[str, bytes]:
    """`function` takes the properties of `elements`. None leaves a setting open."""
    names = {name.replace("_", "-"): name for name in keywords}
    for setting, keyword in names.items():
        owner = _native.SETTING_OWNERS.get(setting)
        if owner in elements:
            _refuse_no_labels(keyword, keywords[keyword])
            continue
        if owner is not None:
            raise TypeError(f"{function}() takes no {keyword!r}, which is "
                            f"{_ELSEWHERE.get(owner, 'for stream()')}")
        known = [name.replace("-", "_") for name in _native.SETTING_OWNERS
                 if owner_of(name) in elements]
        raise TypeError(f"{function}() has no keyword {keyword!r}; did you mean "
                        f"{_suggestion(keyword, [*known, *own_keywords])}?")
    return {setting: _spelling(keywords[keyword]) for setting, keyword in names.items()
            if keywords[keyword] is not None}
