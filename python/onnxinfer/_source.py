"""From what a user names as a source to a URI."""

import operator
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from ._errors import Error

_LONGEST_METADATA = 512 << 10


class Source(NamedTuple):
    uri: str
    # For messages, so without a login or a query, which may hold a password.
    name: str
    # What follows the first picture is no frame.
    is_one_picture: bool = False


def _beginning_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_LONGEST_METADATA)


def _has_previews(beginning: bytes) -> bool:
    """Whether it is a JPEG in the Multi-Picture Format, to which phones append gain maps too."""
    return (beginning.startswith(b"\xff\xd8\xff")
            and re.search(rb"MPF\0(MM\0\*|II\*\0)", beginning) is not None)


def locate(source: str | os.PathLike[str] | int) -> Source:
    if isinstance(source, str) and re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", source):
        return Source(source, re.sub(r"(?<=://).*@", "", source).partition("?")[0])
    if not isinstance(source, (str, os.PathLike)):
        try:
            source = f"/dev/video{operator.index(source)}"
        except TypeError:
            raise TypeError("the source must be a path, a URL or a camera's number, not "
                            + type(source).__name__) from None

    name, path = os.fspath(source), Path(source).absolute()
    try:
        mode = os.stat(name).st_mode
        beginning = _beginning_of(path) if stat.S_ISREG(mode) else b""
    except OSError as error:
        raise Error(f"cannot read '{name}': {error.strerror}") from None
    if stat.S_ISDIR(mode):
        raise Error(f"cannot read '{name}': it is a folder; name one of its files")
    if beginning.startswith((b"GIF87a", b"GIF89a")):
        raise Error(f"cannot read '{name}': GStreamer may never signal the end of a GIF; "
                    "convert it to a video or a PNG")
    uri = f"v4l2://{path}" if stat.S_ISCHR(mode) else path.as_uri()
    return Source(uri, name, _has_previews(beginning))
