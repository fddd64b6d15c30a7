"""Offsets as other programs count them: JavaScript and Java in UTF-16, Go and Rust in bytes."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate

import polars as pl

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.kinds.tagging.io.spans import Span
from boxwrench.text import WORD_CHARACTER

_UNITS = {"UTF-16 units": ("utf-16-le", 2), "UTF-8 bytes": ("utf-8", 1)}

SpansByRow = Mapping[int, list[Span]]


def in_characters(texts: Sequence[str], by_row: SpansByRow, source: str) -> SpansByRow:
    """The spans as they are, unless another unit fits their texts far better.

    One program wrote the whole file, so the rows that show its unit speak for those that cannot.
    """
    for unit, (encoding, width) in _UNITS.items():
        converted = {
            row: _converted(texts[row], spans, encoding, width)
            for row, spans in by_row.items()
            if spans and not texts[row].isascii()
        }
        moved = [
            (texts[row], given, other)
            for row, spans in converted.items()
            for given, other in zip(by_row[row], spans, strict=True)
            if given != other
        ]
        before = sum(not _fits(text, given) for text, given, _ in moved)
        after = sum(not _fits(text, other) for text, _, other in moved)
        # People select a stray space now and then, so even the right unit may not fit every span.
        if 2 * after < before and all(min(other[:2]) >= 0 for _, _, other in moved):
            if any(given.text is None for _, given, _ in moved):
                warn(f"{source}: offsets are read as {unit}, as characters do not fit the words.")
            return {**by_row, **converted}
    return by_row


def check_own_texts(text: str, spans: Sequence[Span]) -> None:
    for span in spans:
        marked = text[span.start : span.stop]
        if span.text is not None and _bare(span.text) != _bare(marked):
            raise BoxwrenchError(
                f"the span {span} says that it is {span.text!r:.40}, but the text there is "
                f"{marked!r:.40}. Offsets count Unicode characters from 0, and exclude the end. "
                "Was the text changed after it was labelled?"
            )


def _converted(text: str, spans: list[Span], encoding: str, width: int) -> list[Span]:
    """An offset that is past the end, or inside a character, becomes −1."""
    sizes = (len(character.encode(encoding)) // width for character in text)
    places = {offset: index for index, offset in enumerate(accumulate(sizes, initial=0))}
    return [s._replace(start=places.get(s.start, -1), stop=places.get(s.stop, -1)) for s in spans]


def _fits(text: str, span: Span) -> bool:
    if not 0 <= span.start < span.stop <= len(text):
        return False
    marked = text[span.start : span.stop]
    if span.text is not None:
        return _bare(span.text) == _bare(marked)
    edges = (text[place - 1 : place + 1] for place in span[:2] if 0 < place < len(text))
    return marked == marked.strip() and not any(all(map(_is_in_word, edge)) for edge in edges)


@cache
def _is_in_word(character: str) -> bool:
    return bool(pl.Series([character]).str.contains(WORD_CHARACTER).item())


def _bare(text: str) -> str:
    """Label Studio writes a line break in a span's text as a backslash and an n."""
    return "".join(unicodedata.normalize("NFKC", text).replace("\\n", "").casefold().split())
