"""Reading a task in the WRENCH format, from a folder or a zip.

The four files may lie in one inner folder, and `label` may be called `labels`. A relation's spans
exclude their end, and it may also have `entity1` and `entity2`. A zip is read in memory, and must
use Deflate or no compression. Messages count rules from 0.
"""

import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.files import PathLike, as_input
from boxwrench.io.tables.json_rows import without_repeats
from boxwrench.task import UNKNOWN, Rows, Split, Task, class_key
from boxwrench.votes import ABSTAIN, Votes

MAX_BYTES = 2**30
SPLITS = ("train", "valid", "test")
_FILES = (*(f"{split}.json" for split in SPLITS), "label.json", "meta.json")
_RELATION_FIELDS = ("entity1", "entity2", "span1", "span2")


class WrenchSource:
    """The JSON files of one WRENCH task. A zip is read in memory and never unpacked to disk."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._entries: dict[PurePosixPath, zipfile.ZipInfo] = {}
        sizes = self._list_folder() if self.path.is_dir() else self._list_zip()
        folders = {name.parent for name in sizes}
        if PurePosixPath() in folders:
            folders = {PurePosixPath()}
        if not folders:
            raise BoxwrenchError(
                f"{self.path} is not a WRENCH task: it has no train.json, valid.json, test.json "
                "or label.json."
            )
        if len(folders) > 1:
            raise BoxwrenchError(
                f"{self.path} holds several tasks: {listed(sorted(map(str, folders)))}. "
                "Give the folder of one."
            )
        self._members = {name.name.lower(): name for name in sizes if name.parent in folders}
        total = sum(sizes[name] for name in self._members.values())
        if total > MAX_BYTES:
            largest = max(self._members.values(), key=lambda name: sizes[name])
            raise BoxwrenchError(
                f"{self.path / largest}: the task's files unpack to {total / 2**30:,.1f} GiB, "
                f"past the limit of {MAX_BYTES / 2**30:g} GiB."
            )

    def _list_folder(self) -> dict[PurePosixPath, int]:
        files = [*self.path.glob("*"), *self.path.glob("*/*")]
        return {
            PurePosixPath(file.relative_to(self.path).as_posix()): file.stat().st_size
            for file in files
            if file.name.lower() in _FILES and file.is_file()
        }

    def _list_zip(self) -> dict[PurePosixPath, int]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                entries = archive.infolist()
        except FileNotFoundError as error:
            raise BoxwrenchError(f"{self.path} does not exist.") from error
        except zipfile.BadZipFile as error:
            raise BoxwrenchError(f"{self.path} is not a zip file, or is cut short.") from error
        # Windows PowerShell 5 writes backslashes between folders.
        named = {PurePosixPath(entry.filename.replace("\\", "/")): entry for entry in entries}
        self._entries = {name: named[name] for name in named if name.name.lower() in _FILES}
        return {name: entry.file_size for name, entry in self._entries.items()}

    @property
    def name(self) -> str:
        path = self.path.resolve()
        return path.name if path.is_dir() else path.stem

    def has(self, name: str) -> bool:
        return name in self._members

    def place(self, name: str) -> str:
        """The file's path, for messages."""
        return str(self.path / self._members.get(name, name))

    def _bytes(self, name: str) -> bytes:
        if self.path.is_dir():
            return as_input(self.path / self._members[name]).read_bytes()
        entry = self._entries[self._members[name]]
        # Only with these methods does zipfile stop at the size asked for, if that size is false.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BoxwrenchError(
                f"{self.place(name)} is not compressed in the usual way (Deflate). Unpack the zip, "
                "and give the folder."
            )
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(entry.filename) as file:
                return file.read(entry.file_size)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise BoxwrenchError(f"{self.place(name)} cannot be unpacked: {error}") from error

    def read(self, name: str) -> dict[str, Any]:
        place = self.place(name)
        if not self.has(name):
            raise BoxwrenchError(
                f"{place} is missing. A WRENCH task has train.json, valid.json, test.json and "
                "label.json."
            )
        content = self._bytes(name)
        try:
            parsed = json.loads(content, object_pairs_hook=without_repeats)
        except json.JSONDecodeError as error:
            raise BoxwrenchError(
                f"{place}, line {error.lineno}, column {error.colno}: broken JSON ({error.msg})."
            ) from error
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise BoxwrenchError(f"{place}, line {line}: not UTF-8. Save it as UTF-8.") from error
        except RecursionError as error:
            raise BoxwrenchError(f"{place}: the JSON is nested too deeply.") from error
        except ValueError as error:
            raise BoxwrenchError(f"{place}: {error}.") from error
        if not isinstance(parsed, dict):
            raise BoxwrenchError(f'{place}: expected a JSON object, such as {{"0": ...}}.')
        return parsed

    def rows(self, split: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Each row's id, its place for messages, and its JSON, which has a `data` object."""
        file = self.place(f"{split}.json")
        for row_id, row in self.read(f"{split}.json").items():
            place = f"{file}, row {row_id!r}"
            if not (isinstance(row, dict) and isinstance(row.get("data"), dict)):
                raise BoxwrenchError(f'{place}: expected an object with a "data" object in it.')
            yield _encodable(row_id), place, row


def read_wrench(path: PathLike, name: str | None = None) -> Task:
    source = WrenchSource(path)
    reader = _SplitReader(source, _read_classes(source))
    train, valid, test = (reader.read(split) for split in SPLITS)
    return Task.of_splits(name or source.name, reader.classes, train, valid, test)


def _read_classes(source: WrenchSource) -> tuple[str, ...]:
    names, place = source.read("label.json"), source.place("label.json")
    indices = [str(index) for index in range(len(names))]
    if len(names) < 2 or set(names) != set(indices):
        raise BoxwrenchError(
            f'{place}: expected two or more classes numbered from 0, as in {{"0": "ham", '
            f'"1": "spam"}}; found the keys {listed(names) or "of none"}.'
        )
    for index, name in names.items():
        if type(name) not in (str, int) or not str(name).strip():
            raise BoxwrenchError(f"{place}: class {index} is {json.dumps(name):.40}, not a name.")
    classes = tuple(_encodable(str(names[index])) for index in indices)
    key, count = Counter(map(class_key, classes)).most_common(1)[0]
    if count > 1:
        raise BoxwrenchError(f"{place}: {count} classes have the name {key!r}.")
    return classes


class _SplitReader:
    """Reads splits, holding each to the first row's number of votes and form."""

    def __init__(self, source: WrenchSource, classes: tuple[str, ...]) -> None:
        self.classes = classes
        self._source = source
        self._n_rules: int | None = None
        self._is_relation: bool | None = None

    def read(self, split: str) -> Split:
        ids, labels, fields, entries = [], [], [], []
        for index, (row_id, place, row) in enumerate(self._source.rows(split)):
            ids.append(row_id)
            labels.append(self._label(row, place, required=split != "train"))
            fields.append(self._fields(row["data"], place))
            entries += [(index, rule, vote) for rule, vote in self._votes(row, place)]
        if split == "train" and not ids:
            raise BoxwrenchError(f"{self._source.place('train.json')} has no rows.")
        rows, rules, votes = np.array(entries, dtype=np.int64).reshape(-1, 3).T
        names = [f"rule {rule}" for rule in range(self._n_rules or 0)]
        return Split(
            Rows(self._frame(fields), "relation" if self._is_relation else "text"),
            np.array(labels, dtype=np.int64),
            Votes.from_entries(rows, rules, votes, len(ids), names),
            ids,
        )

    def _index(self, value: Any, what: str, place: str) -> int:
        if type(value) not in (int, float) or value not in range(ABSTAIN, len(self.classes)):
            raise BoxwrenchError(
                f"{place}: {what} is {json.dumps(value):.40}, but label.json numbers its classes "
                f"from 0 to {len(self.classes) - 1}."
            )
        return int(value)

    def _label(self, row: dict[str, Any], place: str, required: bool) -> int:
        given = {
            self._index(row[key], "the label", place)
            for key in ("label", "labels")
            if row.get(key) is not None
        }
        if len(given) > 1:
            raise BoxwrenchError(f'{place}: "label" and "labels" disagree.')
        label = given.pop() if given else UNKNOWN
        if required and label == UNKNOWN:
            raise BoxwrenchError(f"{place}: no label. Only training rows may go without one.")
        return label

    def _votes(self, row: dict[str, Any], place: str) -> list[tuple[int, int]]:
        votes = row.get("weak_labels", [])
        if not isinstance(votes, list):
            raise BoxwrenchError(f'{place}: "weak_labels" must be a list of votes.')
        if self._n_rules is None:
            self._n_rules = len(votes)
        if len(votes) != self._n_rules:
            raise BoxwrenchError(
                f'{place}: {len(votes)} votes in "weak_labels", but the first row of train.json '
                f"has {self._n_rules}."
            )
        return [
            (rule, self._index(vote, f"the vote of rule {rule}", place))
            for rule, vote in enumerate(votes)
            if vote != ABSTAIN
        ]

    def _fields(self, data: dict[str, Any], place: str) -> dict[str, Any]:
        if "text" not in data or not isinstance(data["text"], str | None):
            raise BoxwrenchError(
                f'{place}: "data" needs a "text" string; it has {listed(data) or "nothing"}.'
            )
        fields: dict[str, Any] = {
            _encodable(key): _encodable(value) if isinstance(value, str) else value
            for key, value in {**data, "text": data["text"] or ""}.items()
            if isinstance(value, str | int | float) and key.lower() not in ("label", "labels")
        }
        is_relation = "span1" in data or "span2" in data
        if self._is_relation is None:
            self._is_relation = is_relation
        if is_relation != self._is_relation:
            raise BoxwrenchError(f'{place}: either every row has "span1" and "span2", or none.')
        if not is_relation:
            return fields
        for number in ("1", "2"):
            start, end = _span(data.get(f"span{number}"), len(fields["text"]), number, place)
            fields[f"span{number}"] = [start, end]
            fields[f"entity{number}"] = str(
                fields.get(f"entity{number}", fields["text"][start:end])
            )
        return fields

    def _frame(self, rows: Sequence[dict[str, Any]]) -> pl.DataFrame:
        fixed = ("text", *(_RELATION_FIELDS if self._is_relation else ()))
        types = {key: pl.List(pl.Int64) if key.startswith("span") else pl.String for key in fixed}
        keys = dict.fromkeys([*fixed, *(key for row in rows for key in row)])
        return pl.DataFrame(
            pl.Series(key, [row.get(key) for row in rows], dtype=types.get(key), strict=False)
            for key in keys
        )


def _encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, as a cut-off emoji does; UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _span(span: Any, length: int, number: str, place: str) -> tuple[int, int]:
    is_pair = isinstance(span, list) and [type(edge) for edge in span] == [int, int]
    if not (is_pair and 0 <= span[0] <= span[1] <= length):
        raise BoxwrenchError(
            f'{place}: "span{number}" is {json.dumps(span):.40}, but must be [start, end] within '
            f"the text's {length} characters."
        )
    return span[0], span[1]
