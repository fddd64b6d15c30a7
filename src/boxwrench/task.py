"""Rows, splits and tasks: the data that every other package speaks of."""

import hashlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, IntFlag
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse

from boxwrench.votes import Ints, Mask, Votes, ranges

UNKNOWN = -1
NO_CLASS = -2  # fills a row of several labels to the width of the longest
NONE = "(none)"  # how a table says that a row was read, and has no class
JOINER = "|"  # and how it joins several

Form = Literal["text", "relation", "tokens"]
KindName = Literal["classification", "multi_label", "tagging"]

_MODEL_FIELDS = ("text", "span1", "span2", "entity1", "entity2", "tokens")


class Role(IntFlag):
    """What a row is for. A row may have several roles, or none."""

    POOL = 1  # rules label it; a label of its own is hidden gold, unless another role spends it
    VALID = 2  # its label may be spent
    TEST = 4  # its label scores
    DEVELOPMENT = 8  # its label was read while writing the rules, or may be
    CHOSEN = 16  # of a development row: it was picked for its text, and not at random


class Origin(IntEnum):
    """How a row came to be labelled. Every label trains, but not every one can judge."""

    RANDOM = 0
    CHOSEN = 1  # picked for its text, so it tells nothing of how common its class is
    SEEN = 2  # read while writing the rules, which therefore flatter it
    LEARNED = 3  # by the encoder, whose vectors therefore flatter it


def class_key(name: str) -> str:
    """Names with the same key are one class: they differ in case, outer spaces or normal form."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def has_label(labels: Ints) -> Mask:
    """Which targets are labelled, be it with one class or with several."""
    return (labels if labels.ndim == 1 else labels[:, 0]) != UNKNOWN


def indicator(labels: Ints, n_classes: int) -> Mask:
    """Targets × classes: the classes that each has, be it one or several."""
    places = np.nonzero(labels >= 0)
    has = np.zeros((len(labels), n_classes), dtype=bool)
    has[places[0], labels[places]] = True
    return has


def label_sets(has: ArrayLike | sparse.sparray) -> Ints:
    """The reverse of `indicator`: for each row its classes in order, and then `NO_CLASS`."""
    matrix = sparse.csr_array(has).sorted_indices()
    counts = np.diff(matrix.indptr)
    labels = np.full((len(counts), counts.max(initial=1)), NO_CLASS)
    labels[np.arange(labels.shape[1]) < counts[:, None]] = matrix.indices
    return labels


def concat_labels(parts: Sequence[Ints]) -> Ints:
    """One after another. Rows of several classes are filled to the same width."""
    if all(part.ndim == 1 for part in parts):
        return np.concatenate(parts)
    tables = [part[:, None] if part.ndim == 1 else part for part in parts]
    width = max(table.shape[1] for table in tables)
    return np.concatenate(
        [np.pad(t, ((0, 0), (0, width - t.shape[1])), constant_values=NO_CLASS) for t in tables]
    )


def label_texts(labels: Ints, classes: Sequence[str]) -> list[str | None]:
    """Each target's label as a table's cell holds it, or None where it has none."""
    return [
        None if own[0] == UNKNOWN else JOINER.join(classes[i] for i in own if i >= 0) or NONE
        for own in (labels[:, None] if labels.ndim == 1 else labels).tolist()
    ]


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

    def owners(self, targets: Ints) -> Ints:
        """The row of each of these targets."""
        return np.searchsorted(self.offsets, targets, side="right") - 1

    def take(self, rows: ArrayLike) -> "Rows":
        return Rows(self.frame[np.asarray(rows, dtype=np.int64)], self.form)

    def batches(self, size: int) -> Iterator["Rows"]:
        """Runs of at most `size` rows. There is always one, even if it is empty."""
        for start in range(0, max(len(self), 1), size):
            yield Rows(self.frame.slice(start, size), self.form)

    def for_models(self) -> "Rows":
        """Without the columns that only rules read."""
        fields = ("text",) if self.form == "text" else _MODEL_FIELDS
        return Rows(self.frame.select(name for name in fields if name in self.frame), self.form)

    def fingerprints(self) -> list[str]:
        """A short id for each row's content, which rows that a model cannot tell apart share.

        Rules files store these, so the recipe must never change.
        """
        keys = [" ".join(unicodedata.normalize("NFKC", t).casefold().split()) for t in self.texts]
        if self.form == "relation":
            spans = self.frame.select("span1", "span2").iter_rows()
            keys = [f"{key}\0{[*a, *b]}" for key, (a, b) in zip(keys, spans, strict=True)]
        return [hashlib.sha256(key.encode()).hexdigest()[:12] for key in keys]

    def hashes(self) -> Ints:
        """The fingerprints as numbers."""
        return np.array([int(mark, 16) for mark in self.fingerprints()], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Split:
    """Rows, with a label (`UNKNOWN` if there is none) and the rules' votes for each target.

    With several classes a row, `labels` has two dimensions, as `label_sets` makes it.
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
            concat_labels([part.labels for part in parts]),
            Votes.concat([part.votes for part in parts]),
            [row_id for part in parts for row_id in part.ids],
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def labelled_rows(self) -> Ints:
        """The indices of the rows whose every target has a label."""
        unknown_before = np.concatenate([[0], np.cumsum(~has_label(self.labels))])
        return np.flatnonzero(np.diff(unknown_before[self.rows.offsets]) == 0)

    def take(self, rows: ArrayLike) -> "Split":
        targets = self.rows.targets_of(rows)
        ids = [self.ids[row] for row in np.asarray(rows, dtype=np.int64)]
        return Split(self.rows.take(rows), self.labels[targets], self.votes.take(targets), ids)

    def without_labels(self) -> "Split":
        return replace(self, labels=np.full_like(self.labels, UNKNOWN))


@dataclass(frozen=True, eq=False)
class Task:
    """One table, with the rules' votes and a `Role` for each row.

    Labels and votes are indices into `classes`. In the tokens form, those are the tags: "O", then
    "B-x" and "I-x" for each entity type x. `descriptions` are by `class_key`.

    `train`, `valid`, `test` and `development` are views of the rows with one role. Every row of
    the last three is labelled, and no development row is in `valid` or `test`. With `row_folds`,
    the task is cross-validated: `valid` and `test` are the same rows, each scored by its fold.
    """

    name: str
    classes: tuple[str, ...]
    whole: Split
    roles: Ints
    row_folds: Ints | None = None
    metric: str = "accuracy"
    kind: KindName = "classification"
    descriptions: Mapping[str, str] = field(default_factory=dict)
    label_type: type = str  # what the table's labels were, and predictions should be
    open_classes: bool = False  # nobody declared the classes, so new rows may have others
    kept_rules: tuple[Any, ...] | None = None  # those that a model can hold; None with only votes

    @classmethod
    def of_splits(
        cls, name: str, classes: tuple[str, ...], *splits: Split, **fields: Any
    ) -> "Task":
        """A task that comes divided: the pool, then validation, test and any development rows."""
        roles = np.repeat(list(Role)[: len(splits)], [len(split) for split in splits])
        return cls(name, classes, Split.concat(splits), roles, **fields)

    def has(self, role: Role) -> Mask:
        """The rows with this role, or with any of several joined by `|`."""
        return self.roles & role != 0

    def rows_with(self, role: Role) -> Ints:
        return np.flatnonzero(self.has(role))

    def granting(self, role: Role, rows: Ints | Mask) -> "Task":
        roles = self.roles.copy()
        roles[rows] |= role
        return replace(self, roles=roles)

    def revoking(self, role: Role, rows: Ints | Mask | None = None) -> "Task":
        """The task without this role for these rows; by default, for all."""
        roles = self.roles.copy()
        roles[slice(None) if rows is None else rows] &= ~role
        return replace(self, roles=roles)

    def without_unused(self) -> "Task":
        """The task without the rows that have no role."""
        used = np.flatnonzero(self.roles)
        folds = None if self.row_folds is None else self.row_folds[used]
        return replace(self, whole=self.whole.take(used), roles=self.roles[used], row_folds=folds)

    def extended(self, more: Split, role: Role) -> "Task":
        folds = self.row_folds
        return replace(
            self,
            whole=Split.concat([self.whole, more]),
            roles=np.append(self.roles, np.full(len(more), role)),
            row_folds=None if folds is None else np.append(folds, np.zeros(len(more), dtype=int)),
        )

    @cached_property
    def train(self) -> Split:
        return self.whole.take(self.rows_with(Role.POOL))

    @cached_property
    def valid(self) -> Split:
        return self.whole.take(self.rows_with(Role.VALID))

    @cached_property
    def test(self) -> Split:
        return self.whole.take(self.rows_with(Role.TEST))

    @cached_property
    def development(self) -> Split | None:
        rows = self.rows_with(Role.DEVELOPMENT)
        return self.whole.take(rows) if rows.size else None

    @property
    def folds(self) -> Ints | None:
        """The fold of each row of `valid`."""
        return None if self.row_folds is None else self.row_folds[self.has(Role.VALID)]
