"""Rows, splits and tasks: the data that every other package speaks of."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from boxwrench.votes import Ints, Votes, ranges

UNKNOWN = -1

Form = Literal["text", "relation", "tokens"]


def class_key(name: str) -> str:
    """Names with the same key are one class: they differ in case, outer spaces or normal form."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


@dataclass(frozen=True, eq=False)
class Rows:
    """What rules and models may see of some rows. It never holds their labels or split.

    `frame` has a `text` column without nulls, and any other fields. By `form`, it also has:

    - relation: `span1` and `span2`, each [start, end) in characters of `text`, and the strings
      `entity1` and `entity2`;
    - tokens: the list `tokens`, and `token_starts`, their character offsets in `text`.

    A *target* is what gets a label: a row, or in the tokens form, each token of a row.
    """

    frame: pl.DataFrame
    form: Form = "text"

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> "Rows":
        return cls(pl.DataFrame({"text": pl.Series(texts, dtype=pl.String).fill_null("")}))

    @classmethod
    def concat(cls, parts: Sequence["Rows"]) -> "Rows":
        frames = [part.frame for part in parts if len(part)] or [parts[0].frame]
        return cls(pl.concat(frames, how="diagonal_relaxed"), parts[0].form)

    def __len__(self) -> int:
        return self.frame.height

    @property
    def texts(self) -> list[str]:
        return self.frame["text"].to_list()

    @cached_property
    def offsets(self) -> Ints:
        """Row i owns the targets from `offsets[i]` up to `offsets[i + 1]`."""
        if self.form != "tokens":
            return np.arange(len(self) + 1)
        lengths = self.frame["tokens"].list.len().to_numpy()
        return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])

    def targets_of(self, rows: ArrayLike) -> Ints:
        wanted = np.asarray(rows, dtype=np.int64)
        return ranges(self.offsets[wanted], self.offsets[wanted + 1])

    def take(self, rows: ArrayLike) -> "Rows":
        return Rows(self.frame[np.asarray(rows, dtype=np.int64)], self.form)

    def fingerprints(self) -> list[str]:
        """A short id for each row's content, which rows that a model cannot tell apart share.

        Rules files store these, so the recipe must never change.
        """
        keys = [" ".join(unicodedata.normalize("NFKC", t).casefold().split()) for t in self.texts]
        if self.form == "relation":
            spans = self.frame.select("span1", "span2").iter_rows()
            keys = [f"{key}\0{[*a, *b]}" for key, (a, b) in zip(keys, spans, strict=True)]
        return [hashlib.sha256(key.encode()).hexdigest()[:12] for key in keys]


@dataclass(frozen=True, eq=False)
class Split:
    """Rows, with a label (`UNKNOWN` if there is none) and the rules' votes for each target.

    `ids` name the rows as their source does: a WRENCH key, or a table's row number.
    """

    rows: Rows
    labels: Ints
    votes: Votes
    ids: Sequence[str]

    @classmethod
    def concat(cls, parts: Sequence["Split"]) -> "Split":
        return cls(
            Rows.concat([part.rows for part in parts]),
            np.concatenate([part.labels for part in parts]),
            Votes.concat([part.votes for part in parts]),
            [row_id for part in parts for row_id in part.ids],
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def labelled_rows(self) -> Ints:
        """The indices of the rows whose every target has a label."""
        unknown_before = np.concatenate([[0], np.cumsum(self.labels == UNKNOWN)])
        return np.flatnonzero(np.diff(unknown_before[self.rows.offsets]) == 0)

    def take(self, rows: ArrayLike) -> "Split":
        targets = self.rows.targets_of(rows)
        ids = [self.ids[row] for row in np.asarray(rows, dtype=np.int64)]
        return Split(self.rows.take(rows), self.labels[targets], self.votes.take(targets), ids)

    def without_labels(self) -> "Split":
        return replace(self, labels=np.full_like(self.labels, UNKNOWN))


@dataclass(frozen=True, eq=False)
class Task:
    """A dataset with its rules' votes. Labels and votes are indices into `classes`.

    - `train` is the pool that the rules label. Its own labels, if any, are hidden gold.
    - `valid` holds the clean labels that may be spent, and `test` those that score. Every row of
      both is labelled. Either may be empty outside a study.
    - `development` holds the labelled rows that were read while writing the rules. None of them is
      in `valid` or `test`.
    - With `folds`, the task is cross-validated: `valid` and `test` are the same rows, and
      `folds[i]` is the fold that scores row i.

    In the tokens form, `classes` are the tags: "O", then "B-x" and "I-x" for each entity type x.
    """

    name: str
    classes: tuple[str, ...]
    train: Split
    valid: Split
    test: Split
    development: Split | None = None
    folds: Ints | None = None
    metric: str = "accuracy"

    @property
    def kind(self) -> Literal["classification", "tagging"]:
        return "tagging" if self.train.rows.form == "tokens" else "classification"
