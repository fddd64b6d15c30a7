"""Reading the JSON that boxwrench stores, each kind of it under a format number."""

from pathlib import Path
from typing import TypeVar

import msgspec

from boxwrench.errors import BoxwrenchError

Stored = TypeVar("Stored")


class _Numbered(msgspec.Struct):
    format: int


def check_format(number: object, newest: int, name: object = "it") -> None:
    if isinstance(number, int) and number > newest:
        raise BoxwrenchError(
            f"{name} has format {number}. Upgrade to read it: it is from a later boxwrench, "
            f"and this one reads up to format {newest}."
        )


def read_stored(path: Path, stored_type: type[Stored], newest: int) -> Stored:
    content = path.read_bytes()
    try:
        check_format(msgspec.json.decode(content, type=_Numbered).format, newest, path)
        return msgspec.json.decode(content, type=stored_type)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BoxwrenchError(f"{path} is damaged, or not from boxwrench: {error}.") from error
