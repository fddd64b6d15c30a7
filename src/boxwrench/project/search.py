"""Finding a project's texts by words, regex or meaning, and by what is known of them."""

import re
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, did_you_mean
from boxwrench.project.corpus import Corpus
from boxwrench.project.meaning import similarities
from boxwrench.project.preview import Trial
from boxwrench.rules import Pattern
from boxwrench.rules.excerpts import Place, excerpt, places_matched
from boxwrench.rules.patterns import MAX_KEYWORD_LENGTH, Conditions
from boxwrench.rules.views import shown_texts
from boxwrench.task import JOINER, NONE, class_key
from boxwrench.votes import Ints, Mask

_TERM = re.compile(r'"([^"]*)"?|(\S+)')
MOST_SHOWN = 100_000  # characters of a text
_EXCERPT = 300


class Query(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Everything given must hold. `Project.search` describes the fields."""

    text: Annotated[str, msgspec.Meta(max_length=MAX_KEYWORD_LENGTH)] = ""
    by: Literal["words", "regex", "meaning"] = "words"
    label: str | None = None
    labelled: bool | None = None
    prediction: str | None = None
    rule: str | None = None
    votes: Literal["conflict", "none"] | None = None
    ids: list[str] | None = None


class Hit(msgspec.Struct, frozen=True):
    """Every second one of `pieces` is a match. Together they are the text, or an excerpt of it."""

    id: str
    text: str
    pieces: list[str]
    names: tuple[str, ...] | None
    prediction: str | None
    confidence: float | None
    rules: list[str]
    wrong: bool  # its label contradicts the rule on trial


class Found(NamedTuple):
    """Rows of the corpus, in the order in which to show them, and what to mark in them."""

    rows: Ints
    marked: list[Pattern]
    wrong: Mask


def find(corpus: Corpus, query: Query, trial: Trial | None = None) -> Found:
    """With a rule on trial, only its matches are found, and its mistakes come first."""
    kept, marked = corpus.visible & _filtered(corpus, query), []
    if pattern := _as_pattern(query):
        kept &= corpus.matching(pattern)
        marked.append(pattern)
    named = (rule for rule in corpus.now.rules.rules if rule.name == query.rule)
    marked += [rule for rule in named if isinstance(rule, Pattern)]
    wrong = np.zeros_like(kept)
    if trial is not None:
        kept, wrong, marked = kept & trial.matches, trial.wrong, [trial.rule]
    rank = -wrong.astype(float)
    if query.by == "meaning" and query.text.strip():
        rank = -similarities(corpus, query.text)
    rows = np.flatnonzero(kept & ~np.isnan(rank))
    return Found(rows[np.argsort(rank[rows], kind="stable")], marked, wrong)


def _as_pattern(query: Query) -> Pattern | None:
    if query.by == "regex" and query.text:
        return Pattern(label=NONE, name="search", regex=query.text)
    terms = [phrase or word for phrase, word in _TERM.findall(query.text) if phrase.strip() or word]
    if query.by != "words" or not terms:
        return None
    others = tuple(Conditions(words=term) for term in terms[1:])
    return Pattern(label=NONE, name="search", words=terms[0], also=others)


def _filtered(corpus: Corpus, query: Query) -> Mask:
    kept, cast = np.ones(len(corpus.ids), dtype=bool), corpus.cast
    if query.ids is not None:
        kept &= corpus.among(query.ids)
    if query.labelled is not None:
        kept &= corpus.is_labelled == query.labelled
    if query.label is not None:
        name, labels = _spelled(corpus, query.label), corpus.labels.values()
        kept &= corpus.among([each.id for each in labels if name in (each.names or (NONE,))])
    if query.prediction is not None:
        name, cells = _spelled(corpus, query.prediction), corpus.predicted["prediction"]
        has = cells == name if corpus.exclusive else cells.str.split(JOINER).list.contains(name)
        kept &= has.fill_null(False).to_numpy()
    if query.rule is not None:
        if query.rule not in (names := cast.votes.rule_names):
            raise BoxwrenchError(
                f"No rule is named {query.rule!r}.{did_you_mean(query.rule, names)}"
            )
        kept &= cast.matches(names.index(query.rule))
    if query.votes is not None:
        kept &= ~cast.votes.covered if query.votes == "none" else cast.conflicts(corpus.exclusive)
    return kept


def _spelled(corpus: Corpus, name: str) -> str:
    known = [*(own for own, _ in corpus.now.ledger.classes.values()), *corpus.cast.classes, NONE]
    for own in known:
        if class_key(own) == class_key(name):
            return own
    raise BoxwrenchError(f"{name!r} is not one of the classes.{did_you_mean(name, known)}")


def as_frame(corpus: Corpus, rows: Ints) -> pl.DataFrame:
    labels = (corpus.labels.get(row) for row in rows.tolist())
    columns = {
        "id": corpus.ids[rows],
        "text": corpus.rows.frame["text"][rows],
        "label": pl.Series([each and each.cell for each in labels], dtype=pl.String),
        "rules": pl.Series(list(map(corpus.cast.rules_on, rows)), dtype=pl.List(pl.String)),
    }
    return pl.DataFrame(columns)


def as_hits(corpus: Corpus, found: Found, limit: int) -> list[Hit]:
    rows, hits = found.rows[:limit], []
    texts = shown_texts(corpus.rows.take(rows), MOST_SHOWN)
    marks = places_matched(found.marked, texts)
    for row, text, places in zip(rows.tolist(), texts, marks, strict=True):
        label, guess = corpus.labels.get(row), corpus.predicted.row(row, named=True)
        known = (label.names if label else None, guess["prediction"], guess["confidence"])
        pieces, rules = _pieces(text, places), corpus.cast.rules_on(row)
        hits.append(Hit(corpus.ids[row], text, pieces, *known, rules, bool(found.wrong[row])))
    return hits


def _pieces(text: str, places: list[Place]) -> list[str]:
    if not places:
        return [text if len(text) <= _EXCERPT else f"{text[:_EXCERPT].rsplit(' ', 1)[0]} ..."]
    text, places = excerpt(text, places)
    edges = [0, *(edge for place in places for edge in place), len(text)]
    return [text[start:stop] for start, stop in pairwise(edges)]
