"""The pattern rules that a saved model holds. They are data, so loading them runs no code."""

from pathlib import Path

import msgspec

from boxwrench.errors import BoxwrenchError
from boxwrench.rules.patterns import Pattern

FILE = "rules.json"


class KeptRules(msgspec.Struct, frozen=True):
    """Each rule has a name, and votes for `classes` by their names. It needs no other file."""

    classes: tuple[str, ...]
    rules: tuple[Pattern, ...]

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    @classmethod
    def load(cls, folder: Path) -> "KeptRules":
        try:
            return msgspec.json.decode((folder / FILE).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError, RecursionError) as error:
            raise BoxwrenchError(f"{folder / FILE} is missing or damaged: {error}.") from error
