"""The words and phrases that suggested rules are built from, and the rows that hold them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from boxwrench.rules.matching import Matcher
from boxwrench.rules.patterns import Conditions, Pattern
from boxwrench.rules.views import View, read_view
from boxwrench.task import Rows
from boxwrench.text import UNSPACED, WORD_CHARACTER, normalise, single_spaced

_MOST_CUES = 10_000
_CHARACTERS_READ = 2_000
# A shorter word turns up inside unrelated ones; a longer one, in its own inflections.
_STEM_LENGTH = 5
_TOKEN = rf"{WORD_CHARACTER}+(?:'{WORD_CHARACTER}+)?|[{UNSPACED}]| |."


class Cue(NamedTuple):
    text: str
    column: str
    whole: bool  # as whole words, not as a substring


def find_cues(rows: Rows, fewest_rows: int) -> tuple[list[Cue], sparse.csc_array]:
    """The frequent cues, and a rows × cues matrix of where a rule on each would fire."""
    cues = []
    for column in ("between", "text") if rows.form == "relation" else ("text",):
        phrases = _frequent_phrases(read_view(rows, View(column)), fewest_rows)
        cues += [Cue(p, column, not (p.isalpha() and len(p) >= _STEM_LENGTH)) for p in phrases]
    fired = Matcher([as_pattern("any", [[cue]]) for cue in cues]).fire(rows)
    ones = np.ones(len(fired[0]), dtype=np.float32)
    return cues, sparse.csc_array((ones, fired), shape=(len(rows), len(cues)))


def _frequent_phrases(texts: pl.Series, fewest_rows: int) -> list[str]:
    """Words and pairs of words or, in a script without spaces, runs of up to four characters."""
    # People read the rules, so their words keep the ß, ı and accents that folding would take.
    spelled = normalise(texts.str.head(_CHARACTERS_READ), case_sensitive=True)
    plain = single_spaced(spelled.str.replace_all("İ", "i").str.to_lowercase())
    by_row = pl.DataFrame({"token": (plain + " .").str.extract_all(_TOKEN)}).with_row_index()
    tokens = by_row.explode("token", empty_as_null=False).lazy()
    word = rf"{WORD_CHARACTER}[{WORD_CHARACTER}']{{0,30}}"
    shapes = rf"^(?:{word}(?: {word})?|[{UNSPACED}]+)$"
    runs = [
        tokens.select("index", phrase=pl.concat_str(pl.col("token").shift(-i) for i in range(size)))
        for size in range(1, 5)
    ]
    counts = pl.concat(runs).unique().group_by("phrase").len()
    frequent = counts.filter(pl.col("len") >= fewest_rows).filter(
        pl.col("phrase").str.contains(shapes)
    )
    ranked = frequent.sort("len", "phrase", descending=[True, False])
    return ranked.head(_MOST_CUES).collect()["phrase"].to_list()


def as_pattern(label: str, groups: Sequence[Sequence[Cue]]) -> Pattern:
    """The rule that needs a cue from each group. A group's cues are all of one kind."""
    if len(groups) > 1 and all(g[0].column == "text" and not g[0].whole for g in groups):
        texts = [tuple(cue.text for cue in group) for group in groups]
        return Pattern(label=label, all=tuple(t[0] if len(t) == 1 else t for t in texts))
    first, *rest = map(_keys, groups)
    if rest and not (first.keys() & rest[0].keys() or "column" in first | rest[0]):
        first |= rest.pop()
    return Pattern(label=label, **first, also=tuple(Conditions(**keys) for keys in rest))


def _keys(group: Sequence[Cue]) -> dict[str, Any]:
    texts, (_, column, whole) = tuple(cue.text for cue in group), group[0]
    if column == "text":
        return {"words" if whole else "contains": texts}
    return {"column": column, "words": texts} if whole else {"between": texts}
