"""Where keywords and regexes match, as spans of tokens. They see the text as all rules do."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.kinds.tagging.tokens import (
    character_edges,
    flat_tokens,
    in_pieces,
    nested,
    tokens_touched,
)
from boxwrench.rules.keywords import find_words
from boxwrench.rules.regexes import compile_regex
from boxwrench.task import Rows
from boxwrench.text import normalise, without_signs
from boxwrench.votes import Ints

_SPAN_GROUP = "(?P<span>"
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]")
_INNERMOST_OTHER_GROUP = re.compile(r"\((?!\?P<span>)[^()]*\)")
_ONCE_AT_TOP_LEVEL = re.compile(r"[^()|]*\(\?P<span>[^()]*\)(?![*+{])[^()|]*")
_FLAGS_AND_LEAD = re.compile(r"((?:\(\?[a-zA-Z-]+\))*)(.*?)(?=\(\?P<span>)", re.DOTALL)
_MARK = "\x01"


def finders_for(rows: Rows, case_sensitive: bool) -> list["SpanFinder"]:
    """One for the tokens as they are and, if any has a sign such as ™, one for them without."""
    tokens = flat_tokens(rows)
    signed, bare = without_signs(tokens)
    bare = bare.replace("", " ")  # a sign that was a whole token still parts its neighbours
    readings = [tokens, tokens.clone().scatter(signed, bare)] if len(signed) else [tokens]
    return [SpanFinder(rows, reading, case_sensitive) for reading in readings]


def _with_lead_captured(regex: str) -> str:
    """All that precedes the group `span` goes into a group, whose length says where that starts."""
    if _SPAN_GROUP not in regex:
        return regex
    skeleton, removed = _ESCAPE_OR_CLASS.sub("x", regex), 1
    while removed:
        skeleton, removed = _INNERMOST_OTHER_GROUP.subn("x", skeleton)
    if not _ONCE_AT_TOP_LEVEL.fullmatch(skeleton):
        raise BoxwrenchError(
            f"in the regex '{regex}', the group `span` must not be repeated, inside another group "
            "or beside a |. Write (?:a|b)(?P<span>c), or give a list of regexes."
        )
    return _FLAGS_AND_LEAD.sub(r"\1(?P<before_span>\2)", regex, count=1)


class SpanFinder:
    """Its methods return first tokens and the tokens after the last, numbered through all rows."""

    def __init__(self, rows: Rows, tokens: pl.Series, case_sensitive: bool) -> None:
        self._rows, self._tokens, self._case_sensitive = rows, tokens, case_sensitive

    def _normalised(self, texts: pl.Series) -> pl.Series:
        return normalise(texts, self._case_sensitive).str.replace_all(_MARK, "\ufffd")

    def _as_words(self, texts: pl.Series) -> pl.Series:
        # Split before, or Acme™ would be one word; and after, as canʼt has become three.
        return in_pieces(self._normalised(in_pieces(texts)))

    def _rewritten(self, tokens: pl.Series, spaced: Ints) -> Rows:
        """The rows with these tokens, and a space before those that are `spaced`."""
        offsets = self._rows.offsets
        lengths = np.diff(offsets)
        spaced = spaced.astype(np.int64)
        spaced[offsets[:-1][lengths > 0]] = 0
        sizes = tokens.str.len_chars().to_numpy().astype(np.int64)
        ends = np.concatenate([[0], np.cumsum(sizes + spaced)])
        starts = ends[1:] - sizes - np.repeat(ends[offsets[:-1]], lengths)
        pieces = pl.Series(["", " "]).gather(spaced) + tokens
        flat = pl.DataFrame({"text": pieces, "tokens": tokens, "token_starts": starts})
        return Rows(nested(flat, offsets).with_columns(pl.col("text").list.join("")), "tokens")

    @cached_property
    def _as_written(self) -> Rows:
        starts, stops = character_edges(self._rows)
        return self._rewritten(self._normalised(self._tokens), starts != np.roll(stops, 1))

    def words(self, phrases: Sequence[str]) -> tuple[Ints, Ints, Ints]:
        """All of these in one pass. The third result says which phrase each span is."""
        wanted = self._as_words(pl.Series(phrases))
        if (wanted == "").any():
            raise BoxwrenchError("A rule has a keyword with nothing visible.")
        distinct = wanted.unique(maintain_order=True)
        spellings = self._tokens.unique()
        tokens = self._tokens.replace_strict(spellings, self._as_words(spellings))
        spaced = self._rewritten(tokens, (tokens != "").to_numpy())
        hits, starts = find_words(spaced.frame["text"], distinct.to_list())
        stops = starts + distinct.str.len_chars().to_numpy().astype(np.int64)[hits.keywords]
        first, last = tokens_touched(spaced, hits.rows, starts, stops)
        found = pl.DataFrame({"start": first, "stop": last, "key": distinct.gather(hits.keywords)})
        each = found.join(wanted.alias("key").to_frame().with_row_index(), on="key")
        return each["start"].to_numpy(), each["stop"].to_numpy(), each["index"].to_numpy()

    def regex(self, regex: str) -> tuple[Ints, Ints]:
        """The matches or, if the regex has a group named `span`, only that part of each."""
        wrapped = _with_lead_captured(regex.replace("(?<span>", _SPAN_GROUP))
        marked_part = "${span}" if _SPAN_GROUP in wrapped else "${0}"
        # Polars does not say where a regex matches, so it writes marks there for us to count.
        parts = ["", "${0}", "${before_span}", marked_part, ""]
        pattern = compile_regex(wrapped, self._case_sensitive)
        pieces = self._as_written.frame["text"].str.replace_all(pattern, _MARK.join(parts))
        sizes = pieces.str.split(_MARK).list.eval(pl.element().str.len_chars().cast(pl.Int64))
        counts = sizes.list.len().to_numpy().astype(np.int64) // 4
        flat = sizes.explode(empty_as_null=False).to_numpy()
        after_last_match = np.cumsum(4 * counts + 1) - 1
        gaps, matches, skipped, spans = np.delete(flat, after_last_match).reshape(-1, 4).T
        ends = np.concatenate([[0], np.cumsum(gaps + matches)])
        starts = ends[1:] - matches + skipped - np.repeat(ends[np.cumsum(counts) - counts], counts)
        documents = np.repeat(np.arange(len(counts)), counts)
        first, last = tokens_touched(self._as_written, documents, starts, starts + spans)
        marked = (spans > 0) & (first < last)
        return first[marked], last[marked]
