"""Users' text files, in whatever encoding they were saved."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.files import as_input

_SAMPLE_BYTES = 8 << 20


def _detect(path: Path, remedy: str) -> str:
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES + 1)
    readable = head.decode(errors="ignore")
    damaged = len(head) - len(readable.encode())
    if not damaged and "\0" not in readable:
        return "utf-8"
    import chardet

    # In short English files, this long-gone code page wins by reading "can’t" as "canít".
    name = chardet.detect(
        head, max_bytes=_SAMPLE_BYTES, compat_names=False, exclude_encodings=["mac-latin2"]
    )["encoding"]
    if name and name.startswith(("utf-8", "utf-16", "utf-32")):
        return name
    # One bad byte makes UTF-8 look like a code page, in which all its good rows would be garbled.
    accented = len(readable) - len(head.decode("ascii", "ignore"))
    if name is None or accented >= damaged:
        return "utf-8"
    warn(f"{path} is not UTF-8, and was read as {name}. If that is wrong: {remedy}")
    return name


def _damaged_line(path: Path, codec: str) -> int:
    # Read in two ways, so that a replacement character in the file is not taken for the damage.
    with (
        path.open(encoding=codec, errors="replace") as marked,
        path.open(encoding=codec, errors="ignore") as plain,
    ):
        lines = enumerate(zip_longest(marked, plain), 1)
        return next((number for number, (one, other) in lines if one != other), 1)


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, remedy: str = "Name its encoding with --encoding."
) -> Iterator[TextIO]:
    """Open a file for reading, with its line ends as they are and no UTF-8 byte-order mark."""
    as_input(path)
    name = encoding or _detect(path, remedy)
    try:
        codec = "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
        stream = path.open(encoding=codec, newline="")
    except LookupError as error:
        raise BoxwrenchError(f"{name!r} is not an encoding. Try utf-8 or cp1252.") from error
    try:
        with stream:
            yield stream
    except UnicodeDecodeError as error:
        raise BoxwrenchError(
            f"{path}, line {_damaged_line(path, codec)}: this is not {name} text. Mend that "
            f"line, unless the whole file has another encoding. In that case: {remedy}"
        ) from error
    except UnicodeError as error:  # as from utf-16, where there is no byte-order mark
        raise BoxwrenchError(f"{path} is not {name} text: {error}. {remedy}") from error
