"""`boxwrench.toml`: where a project's table is, and how to read it."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from boxwrench.errors import BoxwrenchError
from boxwrench.io.stored import check_format
from boxwrench.io.tables import Columns
from boxwrench.rules.sources import read_text
from boxwrench.rules.writing import comment, entry
from boxwrench.task import KindName

FORMAT = 1
SETTINGS_FILE = "boxwrench.toml"
STORE_FILE = "labels.sqlite"

_HEADING = "A boxwrench project. Paths start from this folder, and the table is only ever read."


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    table: str
    rules: str = "rules.toml"
    kind: KindName = "classification"
    text_column: tuple[str, ...] = ("text",)
    label_column: str | None = None
    split_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    multi_label: bool = False
    new_classes: bool = False  # whether a label may bring in a class
    drawn: Literal["random", "chosen"] | None = None  # of spans, which stay in the table
    encoder: str | None = None
    metric: str | None = None
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0

    @property
    def columns(self) -> Columns:
        named = self.text_column, self.label_column, self.split_column, self.sheet
        return Columns.named(*named, self.multi_label)

    def as_toml(self) -> str:
        given = msgspec.to_builtins(self).items()
        return comment(_HEADING) + "".join(entry(*pair) for pair in given if pair[1] is not None)


def is_project(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isfile(Path(source, SETTINGS_FILE))  # noqa: PTH113


def read_settings(folder: Path) -> Settings:
    if not is_project(folder):
        raise BoxwrenchError(
            f"{folder} is not a project: it has no {SETTINGS_FILE}. "
            "`boxwrench init TABLE --out FOLDER` makes one."
        )
    path = folder / SETTINGS_FILE
    try:
        fields = tomllib.loads(read_text(path))
        check_format(fields.get("format"), FORMAT, path)
        if isinstance(fields.get("text_column"), str):
            fields["text_column"] = [fields["text_column"]]
        return msgspec.convert(fields, Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise BoxwrenchError(f"{path}: {error}.") from error
