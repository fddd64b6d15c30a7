"""The text of rules files and word lists."""

import re
from pathlib import Path

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import is_table
from boxwrench.io.text import open_text

MAX_BYTES = 32_000_000
_SEPARATORS = {".csv": ",;", ".tsv": "\t"}


def read_text(path: Path, keep_line_ends: bool = False) -> str:
    if not path.is_file():
        raise BoxwrenchError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise BoxwrenchError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for rules.")
    with open_text(path, remedy="Save it as UTF-8.") as file:
        text = file.read()
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def read_word_list(path: Path) -> list[str]:
    """One word or phrase a line, or a cell of a CSV file. "# " starts a line of comment."""
    ending = path.suffix.lower()
    if ending not in (".txt", *_SEPARATORS) and is_table(path):
        raise BoxwrenchError(f"{path} is not a word list. Save it as text, with one word a line.")
    lines = [line for line in read_text(path).split("\n") if not line.lstrip().startswith("# ")]
    if ending in _SEPARATORS:
        lines = [cell for line in lines for cell in _cells(line, _SEPARATORS[ending])]
    words = [line.strip() for line in lines if line.strip()]
    if not words:
        raise BoxwrenchError(f"The word list {path} is empty.")
    return words


def _cells(line: str, separators: str) -> list[str]:
    cells = re.findall(rf' *"((?:[^"]|"")*)"|([^{separators}]+)', line)
    return [quoted.replace('""', '"') or plain for quoted, plain in cells]
