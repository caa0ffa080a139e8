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


def _has_previews(path: Path) -> bool:
    """Whether it is a JPEG in the Multi-Picture Format, to which phones append gain maps too."""
    with path.open("rb") as file:
        if file.read(3) != b"\xff\xd8\xff":
            return False
        return re.search(rb"MPF\0(MM\0\*|II\*\0)", file.read(_LONGEST_METADATA)) is not None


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
        is_one_picture = stat.S_ISREG(mode) and _has_previews(path)
    except OSError as error:
        raise Error(f"cannot read '{name}': {error.strerror}") from None
    if stat.S_ISDIR(mode):
        raise Error(f"cannot read '{name}': it is a folder; name one of its files")
    return Source(f"v4l2://{path}" if stat.S_ISCHR(mode) else path.as_uri(), name, is_one_picture)
