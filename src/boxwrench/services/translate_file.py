"""Ready translations, from a table with the columns `text` and `translation`."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.cache import digest
from boxwrench.io.tables import read_table


class FileTranslator:
    def __init__(self, path: Path) -> None:
        table = read_table(path)
        headers = [table.find(name) for name in ("text", "translation")]
        if None in headers:
            raise BoxwrenchError(
                f"{path} needs the columns 'text' and 'translation'. "
                f"It has {listed(table.frame.columns)}."
            )
        texts, translations = (table.strings(str(header)).fill_null("") for header in headers)
        self._path = path
        self._known: dict[str, str] = {}
        differing = []
        for row, (text, translation) in enumerate(zip(texts, translations, strict=True)):
            tidy = translation.strip()
            if tidy and self._known.setdefault(_key(text), tidy) != tidy:
                differing.append(row)
        if differing:
            warn(
                f"{table.place(differing[0])} translates a text differently from an earlier row "
                f"({len(differing):,} such in all). The first translation is used."
            )
        self.identity = digest("file", self._known)

    def translate(
        self, texts: Sequence[str], source: str | None, target: str
    ) -> Iterator[dict[str, str]]:
        if missing := [text[:80] for text in texts if _key(text) not in self._known]:
            raise BoxwrenchError(f"{self._path} has no translation of {listed(missing, 3)}.")
        yield {text: self._known[_key(text)] for text in texts}


def _key(text: str) -> str:
    """The text without what an editor or a spreadsheet may change unseen."""
    return " ".join(unicodedata.normalize("NFC", text).split())
