"""The text of rules files and word lists."""

from pathlib import Path

from boxwrench.errors import BoxwrenchError
from boxwrench.io.text import open_text

MAX_BYTES = 32_000_000


def read_text(path: Path, keep_line_ends: bool = False) -> str:
    if not path.is_file():
        raise BoxwrenchError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise BoxwrenchError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for rules.")
    with open_text(path, remedy="Save it as UTF-8.") as file:
        text = file.read()
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def read_word_list(path: Path) -> list[str]:
    """One word or phrase a line. Blank lines are skipped, and so are those that start with "# "."""
    lines = (line.strip() for line in read_text(path).split("\n"))
    words = [line for line in lines if line and not line.startswith("# ")]
    if not words:
        raise BoxwrenchError(f"The word list {path} is empty.")
    return words
