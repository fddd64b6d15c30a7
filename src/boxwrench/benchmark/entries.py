"""What catalog.toml says of each task and corpus. Reading it needs no download."""

from pathlib import Path
from typing import Literal

import msgspec

FOLDER = Path(__file__).parent


class _Data(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Archive(_Data, frozen=True):
    """A tar file that is published in place of the files, which lie in its `folder`."""

    name: str
    sha256: str
    folder: str


class Validation(_Data, frozen=True):
    """How a corpus that has no validation split gets one from its training rows."""

    rows: int
    seed: int


class Corpus(_Data, frozen=True):
    reader: str
    licence: str
    citation: str
    folder: str
    files: dict[str, str]
    url: str | None = None
    revision: str = ""
    archive: Archive | None = None
    packaged: bool = False
    locales: tuple[str, ...] = ()
    fields: dict[str, str] = {}
    validation: Validation | None = None
    table: str | None = None

    def url_of(self, file: str) -> str:
        return f"{self.url}/{file}".format(revision=self.revision)

    def in_locale(self, locale: str) -> "Corpus":
        files = {name.format(locale=locale): sha256 for name, sha256 in self.files.items()}
        return msgspec.structs.replace(self, files=files)


class Coarse(_Data, frozen=True):
    """Rules from another task, whose classes are this one's up to the first `separator`."""

    task: str
    separator: str
    vote: Literal["spread", "random"]


class Keywords(_Data, frozen=True):
    """The paper's rules, as a `file` that the user may have. `about` says whose they are."""

    file: str
    about: str


class Entry(_Data, frozen=True):
    about: str
    corpus: str
    classes: int
    sizes: tuple[int, int, int]
    imbalance: float | None = None
    metric: str = "accuracy"
    kind: str = "classification"
    form: Literal["text", "relation"] = "text"
    label: str | None = None
    rules: str | None = None
    coarse: Coarse | None = None
    published: Keywords | None = None


class Catalog(_Data, frozen=True):
    tasks: dict[str, Entry] = msgspec.field(name="task")
    corpora: dict[str, Corpus] = msgspec.field(name="corpus")


CATALOG = msgspec.toml.decode((FOLDER / "catalog.toml").read_bytes(), type=Catalog)
