"""CoNLL columns: a token a line with its tag last, and an empty line after each document."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from warnings import catch_warnings

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.tables import Table, limits
from boxwrench.io.tables.delimited import Lines
from boxwrench.io.text import open_text
from boxwrench.tagging.io.spans import TAG

SUFFIXES = (".conll", ".conll03", ".conll2003", ".bio", ".iob", ".iob2", ".bioes")

_SHARED_SUFFIXES = (".txt", ".tsv", ".train", ".dev", ".testa", ".testb", ".test", "")
_SPLIT_NAMES = {
    "train": "train|training",
    "valid": "valid|validation|val|dev|devel|testa",
    "test": "test|testb",
}
_LINES_TO_JUDGE = 500
_TOKEN_HEADERS = ("token", "tokens", "word", "words", "form")


def is_conll(source: object, encoding: str | None = None) -> bool:
    """By a file's ending or, where tables have it too, by its lines; or a folder of such files."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(source)
    if path.is_dir():
        return bool(_split_files(path, encoding))
    if not path.is_file() or path.suffix.lower() not in (*SUFFIXES, *_SHARED_SUFFIXES):
        return False
    return path.suffix.lower() in SUFFIXES or _looks_tagged(path, encoding)


def _looks_tagged(path: Path, encoding: str | None) -> bool:
    with catch_warnings(action="ignore"):
        lines = [cells for _, cells in islice(_lines(path, encoding), _LINES_TO_JUDGE) if cells]
    tags = [c[-1] for c in lines if len(c) > 1 and " " not in c[0] and TAG.fullmatch(c[-1])]
    is_table = bool(lines) and "text" in map(str.lower, lines[0]) and len(tags) < len(lines)
    return not is_table and "O" in tags and 2 * len(tags) > len(lines)


def _split_files(folder: Path, encoding: str | None) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        words = re.split(r"[\W_]+", path.name.lower())
        splits = [s for s, names in _SPLIT_NAMES.items() if set(names.split("|")) & set(words)]
        if splits and words[0] and path.is_file() and is_conll(path, encoding):
            files.setdefault(splits[0], []).append(path)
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


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    with open_text(path, encoding) as stream:
        for number, line in enumerate(Lines(stream, str(path)), 1):
            bare = line.lstrip("\ufeff").strip(" \t\r\n")
            cells = bare.split("\t") if "\t" in bare else bare.split(" ")
            yield number, [cell.strip(" ") for cell in cells if cell.strip(" ")]


def _documents(path: Path, encoding: str | None) -> Iterator[list[tuple[int, list[str]]]]:
    document: list[tuple[int, list[str]]] = []
    at_top = True
    for number, cells in _lines(path, encoding):
        if not "".join(cells).strip() or cells[0].startswith("-DOCSTART-"):
            if document:
                yield document
            document = []
            continue
        is_tagged = len(cells) > 1 and TAG.fullmatch(cells[-1])
        is_comment = cells[0].startswith("#") and len("".join(cells)) > 1 and not document
        is_header = at_top and len(cells) > 1 and cells[0].lower() in _TOKEN_HEADERS
        if is_tagged or not (is_comment or is_header):
            document.append((number, cells))
            at_top = False
    if document:
        yield document


def _read_file(path: Path, encoding: str | None) -> Table:
    numbers, firsts, seconds, tags, size, counted = [], [], [], [], 0, True
    for document in _documents(path, encoding):
        numbers.append(document[0][0])
        lines = [cells for _, cells in document]
        if is_tagged := any(len(cells) > 1 for cells in lines):
            _check_tags(path, document)
        # Some files count each document's tokens in a first column.
        counted &= all(len(cells) > 2 and cells[0] == str(n) for n, cells in enumerate(lines, 1))
        firsts.append([cells[0] for cells in lines])
        seconds.append([cells[1] for cells in lines] if counted else None)
        tags.append([cells[-1] for cells in lines] if is_tagged else None)
        if (size := size + len(lines)) > limits.MAX_CELLS:
            raise BoxwrenchError(f"{path} has over {limits.MAX_CELLS:,} tokens, the limit.")
    if not size:
        raise BoxwrenchError(f"{path} is empty: it has no tokens.")
    columns = {"tokens": seconds if counted else firsts, "tags": tags}
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.List(pl.String)))
    return Table(str(path), frame, np.array(numbers))


def _check_tags(path: Path, document: list[tuple[int, list[str]]]) -> None:
    for number, cells in document:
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
