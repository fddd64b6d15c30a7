"""Reading the JSON that boxwrench stores, each kind of it under a format number."""

from pathlib import Path
from typing import TypeVar

import msgspec

from boxwrench.errors import BoxwrenchError

Stored = TypeVar("Stored")


class _Numbered(msgspec.Struct):
    format: int


def read_stored(path: Path, stored_type: type[Stored], newest: int) -> Stored:
    content = path.read_bytes()
    try:
        if (number := msgspec.json.decode(content, type=_Numbered).format) > newest:
            raise BoxwrenchError(
                f"{path} has format {number}, from a later boxwrench. This one reads up to "
                f"format {newest}: upgrade it."
            )
        return msgspec.json.decode(content, type=stored_type)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BoxwrenchError(f"{path} is damaged, or not from boxwrench: {error}.") from error
