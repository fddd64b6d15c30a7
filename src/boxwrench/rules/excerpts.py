"""Where a rule matches in a text as it was written, to show the match in its context."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from boxwrench.rules.keywords import find_words
from boxwrench.rules.patterns import Clause, Pattern
from boxwrench.rules.regexes import compile_regex
from boxwrench.text import normalise, single_spaced, without_signs
from boxwrench.votes import Ints

Place = tuple[int, int]

_WIDTH = 300
_MOST_PLACES = 4


def places_matched(rules: Sequence[Pattern], texts: Sequence[str]) -> list[list[Place]]:
    """For each text, the first match of each condition, in order. Overlapping ones are joined."""
    clauses = [clause for rule in rules for clause in rule.clauses()]
    shown = [c for c in clauses if c.view.column == "text" and not c.negated]
    found = [_places(clause, pl.Series(texts, dtype=pl.String)) for clause in shown if texts]
    return [_joined([own[row] for own in found if row in own]) for row in range(len(texts))]


def _joined(found: list[Place]) -> list[Place]:
    places: list[Place] = []
    for start, stop in sorted(found):
        if places and start <= places[-1][1]:
            start, stop = places[-1][0], max(places.pop()[1], stop)
        places.append((start, stop))
    return places


def excerpt(text: str, places: list[Place]) -> tuple[str, list[Place]]:
    """The parts of a long text around the first few of these places, and where they are in that."""
    if len(text) <= _WIDTH:
        return text, places
    places = places[:_MOST_PLACES]
    share = _WIDTH // len(places)
    shown, marks, done = "", [], 0
    for start, stop in places:
        stop = min(stop, start + share // 2)
        context = (share - (stop - start)) // 2
        first, last = max(start - context, done), max(min(stop + context, len(text)), done)
        gap = " ... " if shown else "... "
        shown += (gap if first > done else "") + text[first:last]
        marks.append((len(shown) - (last - start), len(shown) - (last - stop)))
        done = last
    return shown + (" ..." if done < len(text) else ""), marks


def _places(clause: Clause, texts: pl.Series) -> dict[int, Place]:
    # Each letter is normalised by itself, so that a place in the result leads back to the text.
    gap = r"\s+|" if clause.test == "word" else ""
    nested = texts.str.extract_all(rf"(?s){gap}.[\p{{M}}ᅠ-ᇿﾞﾟ]*")
    pieces = nested.explode(empty_as_null=False)
    firsts, edges = _starts(nested.list.len()), _starts(pieces.str.len_chars())
    signed, _ = without_signs(pieces)
    places: dict[int, Place] = {}
    for reading in [pieces, pieces.clone().scatter(signed, " ")] if len(signed) else [pieces]:
        forms = normalise(reading, clause.view.case_sensitive)
        forms = forms.str.replace(r"^\s+$", " ") if gap else forms
        starts, whole = _starts(forms.str.len_chars()), forms.str.join().item()
        plain = pl.Series([whole[start:stop] for start, stop in pairwise(starts[firsts])])
        for row, start, stop in sorted(_matches(clause, plain), key=lambda m: (m[1], -m[2])):
            if row not in places:
                within = starts[firsts[row]] + np.array([start, stop - 1])
                first, last = np.searchsorted(starts[1:], within, side="right")
                origin = edges[firsts[row]]
                places[row] = int(edges[first] - origin), int(edges[last + 1] - origin)
    return places


def _starts(sizes: pl.Series) -> Ints:
    return np.append(0, np.cumsum(sizes.to_numpy(), dtype=np.int64))


def _matches(clause: Clause, texts: pl.Series) -> Iterator[tuple[int, int, int]]:
    """The text, start and end of at least each text's first match."""
    case_sensitive = clause.view.case_sensitive
    if clause.test == "regex":
        for pattern in (compile_regex(regex, case_sensitive) for regex in clause.values):
            found = zip(texts.str.extract(pattern, 0), texts.str.find(pattern), strict=True)
            yield from ((row, a, a + len(match)) for row, (match, a) in enumerate(found) if match)
    elif clause.test == "word":
        words = (
            single_spaced(normalise(pl.Series(clause.values), case_sensitive)).unique().to_list()
        )
        hits, starts = find_words(texts, words)
        for row, start, word in zip(hits.rows.tolist(), starts, hits.keywords, strict=True):
            yield row, start, start + len(words[word])
    elif clause.test == "substring":
        keywords = normalise(pl.Series(clause.values), case_sensitive).to_list()
        for row, text in enumerate(texts):
            yield from ((row, a, a + len(word)) for word in keywords if (a := text.find(word)) >= 0)
