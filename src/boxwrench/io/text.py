"""Users' text files, in whatever encoding they were saved."""

import codecs
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from boxwrench.errors import BoxwrenchError, warn

_SAMPLE_BYTES = 8 << 20
# What editors and spreadsheets save as. Rarer code pages only add wrong guesses on short files.
_LIKELY = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp950", "cp949"),
]


def _sample(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
    if len(head) < _SAMPLE_BYTES:
        return head
    # A space or control byte at a multiple of four ends a character in every encoding.
    ends = (end for end in range(len(head), 0, -4) if head[end - 1] <= ord(" "))
    return head[: next(ends, None)]


def _detect(path: Path, remedy: str) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(
        _sample(path), cp_isolation=_LIKELY, threshold=math.inf, preemptive_behaviour=False
    )
    # Bytes are not valid UTF-8 by chance, so that reading wins however untidy its text is.
    found = min(readings, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    if found is None:
        raise BoxwrenchError(f"Cannot tell the encoding of {path}. {remedy}")
    name = min(found.could_be_from_charset, key=_LIKELY.index)
    if not name.startswith("utf"):
        warn(f"{path} is not UTF-8, and was read as {name}. If that is wrong: {remedy}")
    return name


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, remedy: str = "Name its encoding with --encoding."
) -> Iterator[TextIO]:
    """Open a file for reading, with its line ends as they are and no UTF-8 byte-order mark."""
    name = encoding or _detect(path, remedy)
    try:
        codec = "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
        stream = path.open(encoding=codec, newline="")
    except LookupError as error:
        raise BoxwrenchError(f"{name!r} is not an encoding. Try utf-8 or cp1252.") from error
    try:
        with stream:
            yield stream
    except UnicodeError as error:
        raise BoxwrenchError(f"{path} is not {name} text throughout. {remedy}") from error
