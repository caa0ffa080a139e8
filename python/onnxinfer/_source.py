"""From what a user names as a source to a URI."""

import operator
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from ._errors import Error


class Source(NamedTuple):
    uri: str
    # For messages, so without a login or a query, which may hold a password.
    name: str


def locate(source: str | os.PathLike[str] | int) -> Source:
    if isinstance(source, str) and re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", source):
        return Source(source, re.sub(r"(?<=://).*@", "", source).partition("?")[0])
    if not isinstance(source, (str, os.PathLike)):
        try:
            source = f"/dev/video{operator.index(source)}"
        except TypeError:
            raise TypeError("the source must be a path, a URL or a camera's number, not "
                            + type(source).__name__) from None

    name = os.fspath(source)
    try:
        mode = os.stat(name).st_mode
    except OSError as error:
        raise Error(f"cannot read '{name}': {error.strerror}") from None
    if stat.S_ISDIR(mode):
        raise Error(f"cannot read '{name}': it is a folder; name one of its files")
    path = Path(name).absolute()
    return Source(f"v4l2://{path}" if stat.S_ISCHR(mode) else path.as_uri(), name)
