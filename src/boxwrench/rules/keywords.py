"""Finding any number of keywords in one pass over the texts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.text import WORD_CHARACTER
from boxwrench.votes import Ints, Mask

# The automaton that finds keywords takes about a hundred bytes for each of their characters.
_CHARACTERS_A_PASS = 2_000_000
_LARGE_DICTIONARY = 20_000
# Keywords such as a, aa and aaa all match at one place, and every match takes memory.
MAX_NESTED = 40


class Hits(NamedTuple):
    """Keyword `keywords[i]` occurs in text `rows[i]`."""

    rows: Ints
    keywords: Ints


def find_substrings(texts: pl.Series, keywords: Sequence[str]) -> Hits:
    """Every occurrence of these distinct keywords, overlapping ones included."""
    _refuse_deep_nesting(keywords)
    rows, found = [], []
    for first, some in _passes(keywords):
        matched = texts.str.extract_many(some, overlapping=True)
        rows.append(np.repeat(np.arange(len(texts)), matched.list.len().to_numpy()))
        codes = matched.explode(empty_as_null=False).cast(pl.Enum(some)).to_physical()
        found.append(first + codes.to_numpy().astype(np.int64))
    return Hits(np.concatenate(rows), np.concatenate(found))


def _refuse_deep_nesting(keywords: Sequence[str]) -> None:
    if len(set(map(len, keywords))) <= MAX_NESTED:
        return
    prefixes: list[str] = []
    for keyword in sorted(keywords):
        while prefixes and not keyword.startswith(prefixes[-1]):
            prefixes.pop()
        prefixes.append(keyword)
        if len(prefixes) > MAX_NESTED:
            raise BoxwrenchError(
                f"Over {MAX_NESTED} keywords each begin with the one before, which is the limit: "
                f"{listed(prefixes, 3)}. For a repeat, use `regex`."
            )


def _passes(keywords: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    ends = np.cumsum([len(keyword) for keyword in keywords])
    cuts = np.flatnonzero(np.diff(ends // _CHARACTERS_A_PASS)) + 1
    for first, stop in pairwise([0, *cuts.tolist(), len(keywords)]):
        yield first, list(keywords[first:stop])


def find_words(texts: pl.Series, keywords: Sequence[str]) -> tuple[Hits, Ints]:
    """The occurrences that do not cut a word in two, and the character at which each starts."""
    possible = _possible(texts, keywords)
    if not (keywords := [keywords[index] for index in possible.tolist()]):
        return Hits(possible, possible), possible
    rows, found = find_substrings(texts, keywords)
    if not len(rows):
        return Hits(rows, found), rows
    # All texts as one array of code points, with a line break around each.
    joined = "\n" + texts.str.join("\n").item() + "\n"
    points = np.frombuffer(joined.encode("utf-32-le"), dtype="<u4")
    within = pl.concat(
        texts.str.find_many(some, overlapping=True).explode(empty_as_null=False)
        for _, some in _passes(keywords)
    )
    offsets = within.to_numpy().astype(np.int64)
    sizes = texts.str.len_chars().to_numpy().astype(np.int64)
    starts = (np.cumsum(sizes + 1) - sizes)[rows] + offsets
    stops = starts + np.array([len(keyword) for keyword in keywords])[found]
    in_word = _in_word(points[np.stack([starts - 1, starts, stops - 1, stops])])
    whole = ~(in_word[0] & in_word[1]) & ~(in_word[2] & in_word[3])
    return Hits(rows[whole], possible[found[whole]]), offsets[whole]


def _possible(texts: pl.Series, keywords: Sequence[str]) -> Ints:
    """Of a large dictionary, only the phrases whose first word is in some text: for speed."""
    if len(keywords) < _LARGE_DICTIONARY:
        return np.arange(len(keywords))
    words = texts.str.extract_all(f"{WORD_CHARACTER}+").explode(empty_as_null=False).unique()
    first_words = pl.Series(keywords).str.extract(f"{WORD_CHARACTER}+", 0)
    return np.flatnonzero(first_words.is_in(words.implode()).fill_null(True).to_numpy())


def _in_word(points: Ints) -> Mask:
    seen = np.flatnonzero(np.bincount(points.ravel()))
    table = np.zeros(seen[-1] + 1, dtype=bool)
    table[seen] = pl.Series([chr(point) for point in seen]).str.contains(WORD_CHARACTER).to_numpy()
    return table[points]
