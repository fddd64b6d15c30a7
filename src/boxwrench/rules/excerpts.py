"""Where a rule matches in a text as it was written, to show the match in its context."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from boxwrench.rules.keywords import find_words
from boxwrench.rules.patterns import Clause, Pattern
from boxwrench.rules.regexes import compile_regex
from boxwrench.text import normalise, single_spaced, without_signs

Place = tuple[int, int]

_WIDTH = 300
_MOST_PLACES = 4


def places_matched(rules: Sequence[Pattern], text: str) -> list[Place]:
    """The first match of each condition on the text, in order. Overlapping ones are joined."""
    clauses = [clause for rule in rules for clause in rule.clauses()]
    shown = [c for c in clauses if c.view.column == "text" and not c.negated]
    places: list[Place] = []
    for start, stop in sorted(filter(None, (next(_places(c, text), None) for c in shown))):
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


def _places(clause: Clause, text: str) -> Iterator[Place]:
    # Each letter is normalised by itself, so that a place in the result leads back to the text.
    gap = r"\s+|" if clause.test == "word" else ""
    pieces = pl.Series([text]).str.extract_all(rf"(?s){gap}.[\p{{M}}ᅠ-ᇿﾞﾟ]*")[0]
    edges = np.append(0, pieces.str.len_chars().cum_sum().to_numpy())
    signed, _ = without_signs(pieces)
    for reading in [pieces, pieces.clone().scatter(signed, " ")] if len(signed) else [pieces]:
        forms = normalise(reading, clause.view.case_sensitive)
        forms = forms.str.replace(r"^\s+$", " ") if gap else forms
        if found := _first(clause, forms.str.join().item()):
            ends = forms.str.len_chars().cum_sum().to_numpy()
            first, last = np.searchsorted(ends, [found[0], found[1] - 1], side="right")
            yield int(edges[first]), int(edges[last + 1])


def _first(clause: Clause, plain: str) -> Place | None:
    case_sensitive, text = clause.view.case_sensitive, pl.Series([plain])
    if clause.test == "regex":
        found = []
        for pattern in (compile_regex(regex, case_sensitive) for regex in clause.values):
            if match := text.str.extract(pattern, 0).item():
                start = text.str.find(pattern).item()
                found.append((start, start + len(match)))
    elif clause.test in ("word", "substring"):
        keywords = normalise(pl.Series(clause.values), case_sensitive)
        if clause.test == "word":
            words = single_spaced(keywords).unique().to_list()
            hits, starts = find_words(text, words)
            found = [(a, a + len(words[k])) for a, k in zip(starts, hits.keywords, strict=True)]
        else:
            found = [(a, a + len(word)) for word in keywords if (a := plain.find(word)) >= 0]
    else:
        return None
    return min(found, key=lambda place: (place[0], -place[1]), default=None)
