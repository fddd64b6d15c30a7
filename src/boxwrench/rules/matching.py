"""Matching all pattern rules at once: keywords to clauses to rules, as sparse products."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from boxwrench.errors import BoxwrenchError, blaming
from boxwrench.io.tables.cells import as_numbers, is_missing
from boxwrench.rules.keywords import find_substrings, find_words
from boxwrench.rules.patterns import Clause, Pattern
from boxwrench.rules.regexes import rewrite_regex
from boxwrench.rules.views import WORD, View, read_view
from boxwrench.task import Rows
from boxwrench.text import has_content, normalise, single_spaced, without_signs
from boxwrench.votes import Ints

_BYTES_A_CHUNK = 4_000_000
_MOST_REMEMBERED = 1_000


@dataclass
class _Reading:
    """Each text in the normal form, then any second readings, and the row that each is of."""

    texts: pl.Series
    sources: Ints

    @cached_property
    def spaced(self) -> pl.Series:
        return single_spaced(self.texts)


Readings = dict[View, _Reading]


class Matcher:
    """Finds where each of some patterns fires."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        pairs = [(i, clause) for i, pattern in enumerate(patterns) for clause in pattern.clauses()]
        self._clauses = [_for_polars(clause) for _, clause in pairs]
        self._owners = [f"Rule {patterns[i].name!r}" for i, _ in pairs]
        rules = np.array([i for i, _ in pairs], dtype=np.int32)
        negated = np.array([clause.negated for clause in self._clauses], dtype=bool)
        # A rule's sum reaches `_needed` only if all its clauses hold and no exception does.
        self._needed = np.bincount(rules[~negated], minlength=len(patterns))
        self._weights = sparse.csr_array(
            (np.where(negated, -1, 1).astype(np.int32), (np.arange(len(pairs)), rules)),
            shape=(len(pairs), len(patterns)),
        )
        passes = defaultdict(list)
        for index, clause in enumerate(self._clauses):
            if clause.test in ("substring", "word"):
                passes[clause.view, clause.test == "word"].append(index)
        self._keywords = {key: self._index(indices, *key) for key, indices in passes.items()}

    def _index(
        self, clauses: list[int], view: View, whole: bool
    ) -> tuple[list[str], sparse.csr_array]:
        """The distinct keywords of these clauses, and a keywords × clauses matrix."""
        typed = pl.Series([value for index in clauses for value in self._clauses[index].values])
        owners = np.repeat(clauses, [len(self._clauses[index].values) for index in clauses])
        keywords = normalise(typed, view.case_sensitive)
        keywords = single_spaced(keywords) if whole else keywords
        if (blank := (keywords == "").index_of(True)) is not None:
            raise BoxwrenchError(f"{self._owners[owners[blank]]}: a keyword has nothing visible.")
        distinct = keywords.unique(maintain_order=True).to_list()
        codes = keywords.cast(pl.Enum(distinct)).to_physical().to_numpy()
        return distinct, _incidence(codes, owners, (len(distinct), len(self._clauses)))

    def fire(self, rows: Rows, kept: dict[int, Readings] | None = None) -> tuple[Ints, Ints]:
        """The pairs of row and pattern that match, sorted.

        `kept` gathers the normalised texts, for another matcher that is to read the same rows.
        """
        fired_rows, fired_rules = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for start, stop in _chunks(rows) if self._clauses else ():
            readings = {} if kept is None else kept.setdefault(start, {})
            held = self._clauses_held(Rows(rows.frame[start:stop], rows.form), readings)
            sums = held.astype(np.int32) @ self._weights
            sums.data = sums.data == self._needed[sums.indices]
            sums.eliminate_zeros()
            sums.sort_indices()
            fired_rows.append(np.arange(start, stop, dtype=np.int32).repeat(np.diff(sums.indptr)))
            fired_rules.append(sums.indices)
        return np.concatenate(fired_rows), np.concatenate(fired_rules)

    def _clauses_held(self, rows: Rows, readings: Readings) -> sparse.csr_array:
        shape = (len(rows), len(self._clauses))
        found_rows, found_clauses = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for index, clause in enumerate(self._clauses):
            view = clause.view
            if view in readings and clause.test in ("substring", "word"):
                continue
            with blaming(self._owners[index]):
                if view not in readings:
                    readings[view] = _readings(read_view(rows, view), view.case_sensitive)
                if clause.test not in ("substring", "word"):
                    texts, sources = readings[view].texts, readings[view].sources
                    texts = texts if clause.test == "regex" else texts[: len(rows)]
                    passed = _passes(texts, clause)
                    found_rows.append(sources[passed.arg_true().to_numpy()])
                    found_clauses.append(np.full(len(found_rows[-1]), index))
        held = _incidence(np.concatenate(found_rows), np.concatenate(found_clauses), shape)
        for (view, whole), (keywords, owners) in self._keywords.items():
            texts, sources = readings[view].texts, readings[view].sources
            if whole:
                hits, _ = find_words(readings[view].spaced, keywords)
            else:
                hits = find_substrings(texts, keywords)
            found = _incidence(sources[hits.rows], hits.keywords, (len(rows), len(keywords)))
            held += found @ owners
        return held


class MatchCache:
    """Matches on one set of rows. No text is normalised twice, and no recent rule runs twice."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self._lock = rows, threading.Lock()
        self._readings: dict[int, Readings] = {}
        self._fired: dict[str, Ints] = {}

    def fire(self, patterns: Sequence[Pattern]) -> tuple[Ints, Ints]:
        """The pairs of row and pattern that match, by pattern."""
        keys = [repr(pattern.clauses()) for pattern in patterns]  # as tuples, 1 would equal true
        with self._lock:
            new = {key: p for key, p in zip(keys, patterns, strict=True) if key not in self._fired}
            if new:
                rows, rules = Matcher(list(new.values())).fire(self.rows, self._readings)
                ends = np.cumsum(np.bincount(rules, minlength=len(new)))[:-1]
                parts = np.split(rows[np.argsort(rules, kind="stable")], ends)
                self._fired.update(zip(new, parts, strict=True))
            found = [self._fired[key] for key in keys]
            if len(self._fired) > len(keys) + _MOST_REMEMBERED:
                self._fired = dict(zip(keys, found, strict=True))
        fired = np.concatenate([np.empty(0, np.int32), *found])
        return fired, np.arange(len(found)).repeat([len(part) for part in found])


def _for_polars(clause: Clause) -> Clause:
    if clause.test != "regex":
        return clause
    regexes = [rewrite_regex(regex, clause.view.case_sensitive) for regex in clause.values]
    return clause._replace(values=tuple(regexes))


def _readings(texts: pl.Series, case_sensitive: bool) -> _Reading:
    rows, others = without_signs(texts)
    both = pl.concat([texts, others], rechunk=True) if len(rows) else texts
    sources = np.append(np.arange(len(texts)), rows.to_numpy())
    return _Reading(normalise(both, case_sensitive), sources)


def _incidence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    places = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows), dtype=bool), places), shape=shape)


def _chunks(rows: Rows) -> Iterator[tuple[int, int]]:
    """Ranges of rows with a bounded amount of text, so that the matches in each stay small."""
    sizes = np.cumsum(rows.frame["text"].str.len_bytes().to_numpy() + 1, dtype=np.int64)
    cuts = np.flatnonzero(np.diff(sizes // _BYTES_A_CHUNK)) + 1
    return pairwise([0, *cuts.tolist(), len(rows)] if len(rows) else [])


def _passes(texts: pl.Series, clause: Clause) -> pl.Series:
    first = clause.values[0]
    if clause.test == "regex":
        found = pl.select(pl.any_horizontal(pl.lit(texts).str.contains(p) for p in clause.values))
        return found.to_series() & has_content(texts) if clause.view == View() else found[:, 0]
    if clause.test == "max_gap":
        return texts.str.count_matches(WORD) <= first
    cells = single_spaced(texts)
    numbers = as_numbers(cells)
    if clause.test == "equals":
        names = [str(value) for value in clause.values if isinstance(value, str | bool)]
        wanted = normalise(pl.Series(names, dtype=pl.String), clause.view.case_sensitive)
        amounts = [float(value) for value in clause.values if not isinstance(value, str | bool)]
        return cells.is_in(single_spaced(wanted).to_list()) | numbers.is_in(amounts)
    if (unread := cells.filter(numbers.is_null() & ~is_missing(cells))).len():
        raise BoxwrenchError(
            f"the column {clause.view.column!r} holds {unread[0][:40]!r}, which is not a number "
            "written like 1234.5."
        )
    return numbers >= first if clause.test == "at_least" else numbers <= first
