"""CoNLL columns: a token a line with its tag last, and an empty line after each document."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, BoxwrenchWarning, ignoring, listed, warn
from boxwrench.io.tables import Table, TableSource
from boxwrench.io.tables.delimited import Lines
from boxwrench.io.text import open_text

TAG = re.compile(r"[Oo]|([BIESLUMbieslum])(?:[-_](.+))?")
SUFFIXES = (".conll", ".conll03", ".conll2003", ".bio", ".iob", ".iob2", ".bioes")
MAX_TOKENS = 5_000_000  # reading these takes 2.5 GB

_SHARED_SUFFIXES = (".txt", ".tsv", ".train", ".dev", ".testa", ".testb", ".test", "")
_SPLIT_NAMES = {
    "train": "train|training",
    "valid": "valid|validation|val|dev|devel|testa",
    "test": "test|testb",
}
_LINES_TO_JUDGE = 500
_COUNTER = re.compile(r"[0-9]+(?:[-.][0-9]+)?")
_MOST_COUNTERS = 3  # of documents, sentences and tokens
_TOKEN_HEADERS = ("token", "tokens", "word", "words", "form")

_NOUN_CHUNKS = {"B-NP", "I-NP", "B-NC", "I-NC"}  # as in CoNLL-2003, before the entities


class _Line(NamedTuple):
    number: int
    cells: list[str]
    tabbed: bool  # a tab ends its first cell, so no space can cut the token


_Document = list[_Line]


def is_conll(source: object, encoding: str | None = None) -> bool:
    """By a file's ending or, where tables have it too, by its lines; or a folder of such files."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(source)
    if path.is_dir():
        return any(is_conll(file, encoding) for _, file in _named_for_splits(path))
    if not path.is_file() or path.suffix.lower() not in (*SUFFIXES, *_SHARED_SUFFIXES):
        return False
    return path.suffix.lower() in SUFFIXES or _looks_tagged(path, encoding)


def _looks_tagged(path: Path, encoding: str | None) -> bool:
    lines = _opening_lines(path, encoding)
    tags = [c[-1] for c in lines if len(c) > 1 and " " not in c[0] and TAG.fullmatch(c[-1])]
    is_table = bool(lines) and "text" in map(str.lower, lines[0]) and len(tags) < len(lines)
    return not is_table and "O" in tags and 2 * len(tags) > len(lines)


def _looks_untagged(path: Path, encoding: str | None) -> bool:
    lines = _opening_lines(path, encoding) if path.suffix.lower() in _SHARED_SUFFIXES else []
    return 2 * sum(len(cells) == 1 for cells in lines) > len(lines)


def _opening_lines(path: Path, encoding: str | None) -> list[list[str]]:
    with ignoring(BoxwrenchWarning):
        lines = [
            line.cells for line in islice(_lines(path, encoding), _LINES_TO_JUDGE) if line.cells
        ]
    return [cells for cells in lines if not _is_metadata(cells)]


def _is_metadata(cells: list[str]) -> bool:
    return cells[0].startswith("#") and "=" in " ".join(cells).split()[1:3]


def _named_for_splits(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.iterdir()):
        words = re.split(r"[\W_]+", path.name.lower())
        splits = [s for s, names in _SPLIT_NAMES.items() if set(names.split("|")) & set(words)]
        if splits and words[0] and path.is_file():
            yield splits[0], path


def _split_files(folder: Path, encoding: str | None) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    named = list(_named_for_splits(folder))
    for split, path in named:
        if is_conll(path, encoding) or _looks_untagged(path, encoding):
            files.setdefault(split, []).append(path)
    endings = {path.suffix for own in files.values() for path in own}
    for split, path in named:
        if split not in files and path.suffix in endings:
            raise BoxwrenchError(
                f"{path} is named for the {split} split, but does not have a token on each line. "
                "Mend it, or move it out of the folder."
            )
        if split not in files:
            warn(f"{path} is left out, as it does not have a token on each line.")
    return files


def read_conll(source: str | os.PathLike[str], encoding: str | None = None) -> Table:
    """A table of `tokens` and `tags`, numbered by line. A folder's file names give `split`."""
    path = Path(source)
    if not path.is_dir():
        return _read_file(path, encoding)
    frames = []
    for split, files in _split_files(path, encoding).items():
        if len(files) > 1:
            names = listed(file.name for file in files)
            raise BoxwrenchError(f"{path} has several {split} files: {names}. Keep one there.")
        frames.append(_read_file(files[0], encoding).frame.with_columns(split=pl.lit(split)))
    frame = pl.concat(frames)
    return Table(str(path), frame, np.arange(1, len(frame) + 1))


def _lines(path: Path, encoding: str | None) -> Iterator[_Line]:
    with open_text(path, encoding) as stream:
        for number, line in enumerate(Lines(stream, str(path)), 1):
            bare = line.lstrip("\ufeff").strip(" \t\r\n")
            cells = bare.split("\t") if "\t" in bare else bare.split(" ")
            tabbed = "\t" in bare and not line.lstrip(" ").startswith("\t")
            yield _Line(number, [cell.strip(" ") for cell in cells if cell.strip(" ")], tabbed)


def _documents(path: Path, encoding: str | None) -> Iterator[_Document]:
    def is_gap(line: _Line) -> bool:
        return not "".join(line.cells).strip() or line.cells[0].startswith("-DOCSTART-")

    at_top = True
    for gap, lines in groupby(_lines(path, encoding), is_gap):
        document = [] if gap else _without_comments(list(lines))
        if at_top and document:
            cells, at_top = document[0].cells, False
            if len(cells) > 1 and cells[0].lower() in _TOKEN_HEADERS and not _is_tagged(cells):
                document = _without_comments(document[1:])
        if document:
            yield document


def _is_tagged(cells: list[str]) -> bool:
    return len(cells) > 1 and bool(TAG.fullmatch(cells[-1]))


def _without_comments(document: _Document) -> _Document:
    """An opening line with # is a token only if it has the shape of those below it."""
    below = next((cells for _, cells, _ in document if not cells[0].startswith("#")), None)

    def is_comment(line: _Line) -> bool:
        cells = line.cells
        if not cells[0].startswith("#"):
            return False
        if below is not None and len(below) == 1:
            return len(cells) > 1
        return not _is_tagged(cells) or _is_metadata(cells) or len(cells) > len(below or cells)

    return list(dropwhile(is_comment, document))


def _read_file(path: Path, encoding: str | None) -> Table:
    with open_text(path, encoding) as stream:
        filled = filter(str.strip, Lines(stream, str(path)))
        if next(islice(filled, MAX_TOKENS, None), None):
            raise BoxwrenchError(
                f"{path} has over {MAX_TOKENS:,} tokens, the limit for CoNLL columns. Split it, or "
                "save it as JSON Lines with `tokens` and `tags`."
            )
    if not (documents := list(_documents(path, encoding))):
        raise BoxwrenchError(f"{path} is empty: it has no tokens.")
    _drop_counters([cells for document in documents for _, cells, _ in document])
    tokens, tags = [], []
    for document in documents:
        if is_tagged := any(len(cells) > 1 for _, cells, _ in document):
            _check_tags(path, document)
        tokens.append([cells[0] for _, cells, _ in document])
        tags.append([cells[-1] for _, cells, _ in document] if is_tagged else None)
    _check_columns(path, [line for lines in documents for line in lines if len(line.cells) > 1])
    columns = {"tokens": tokens, "tags": tags}
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.List(pl.String)))
    return Table(str(path), frame, np.array([document[0].number for document in documents]))


def _drop_counters(lines: list[list[str]]) -> None:
    """Remove leading columns that hold only numbers, as no text does."""
    for _ in range(_MOST_COUNTERS):
        lines = [cells for cells in lines if len(cells) > 1]
        only_token_and_tag = all(len(cells) == 2 and _is_tagged(cells) for cells in lines)
        if only_token_and_tag or not all(_COUNTER.fullmatch(cells[0]) for cells in lines):
            return
        for cells in lines:
            del cells[0]


def _check_tags(path: Path, document: _Document) -> None:
    for number, cells, _ in document:
        if len(cells) == 1:
            raise BoxwrenchError(
                f"{path}, line {number}: {cells[0]!r:.40} stands alone, so the document has tokens "
                "and tags of unequal length. Each line needs a token and its tag."
            )
        if not TAG.fullmatch(cells[-1]):
            raise BoxwrenchError(
                f"{path}, line {number}: the last column holds {cells[-1]!r:.40}, which is not a "
                "tag: O, B-TYPE or I-TYPE."
            )


def _check_columns(path: Path, tagged: list[_Line]) -> None:
    """Only the first and the last column are read, so no token or entity may lie between."""
    if not tagged:
        return
    [(width, _)] = Counter(len(line.cells) for line in tagged).most_common(1)
    usual = [line for line in tagged if len(line.cells) == width]
    for line in tagged:
        if len(line.cells) != width and not line.tabbed:
            raise BoxwrenchError(
                f"{path}, line {line.number}: {' '.join(line.cells)!r:.60} has {len(line.cells)} "
                f"columns, but line {usual[0].number} has {width}. If a token holds a space, "
                "separate the columns with tabs."
            )
    for column in range(1, width - 1):
        values = {line.cells[column] for line in usual}
        if values & _NOUN_CHUNKS or not all(map(TAG.fullmatch, values)):
            continue
        for number, cells, _ in usual:
            if len(cells[column]) > 2 and cells[column] != cells[-1]:
                raise BoxwrenchError(
                    f"{path}, line {number}: {cells[0]!r:.40} has two tags, {cells[column]!r:.40} "
                    f"and {cells[-1]!r:.40}, but a token has only one. Keep one column of tags: "
                    "of nested entities, usually the first."
                )


def table_source(source: TableSource, encoding: str | None) -> TableSource:
    """CoNLL columns as a frame of `tokens` and `tags`, and any other source as it is."""
    return read_conll(source, encoding).frame if is_conll(source, encoding) else source
