"""What an analysis holds. Shares run from 0 to 1, and are None where no row supports them."""

from typing import Any, Literal

import msgspec

FORMAT = 1


class RuleStatistics(msgspec.Struct, kw_only=True):
    """`fires` up to `conflict_ratio` describe the pool, and the rest the labelled rows."""

    name: str
    classes: list[str]
    fires: int
    coverage: float
    overlaps: float
    conflicts: float
    conflict_ratio: float | None
    correct: int
    incorrect: int
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    gain: float
    """How many more labelled rows majority vote gets right with this rule than without it."""


class ClassStatistics(msgspec.Struct, kw_only=True):
    """`pool_coverage` is the share of the pool with a vote for the class.

    `coverage` is the share of its labelled rows with any vote. `precision` and `recall` are those
    of majority vote, with ties at their expected value.
    """

    name: str
    rules: int
    pool_coverage: float
    labelled: int
    coverage: float | None
    precision: float | None
    recall: float | None


class Example(msgspec.Struct, kw_only=True):
    id: str
    text: str
    label: str | None
    rules: list[str] = []  # those that fire on the row


class Advice(msgspec.Struct):
    kind: Literal["harmful", "inaccurate", "duplicate", "silent", "no_rule", "no_labels"]
    message: str
    subjects: list[str]


class RuleDetail(msgspec.Struct, kw_only=True):
    """One rule, the labelled rows that it gets wrong, and some rows of the pool that it covers."""

    rule: RuleStatistics
    wrong: list[Example]
    matches: list[Example]


class DefaultClass(msgspec.Struct, kw_only=True):
    classes: list[str]
    accuracy: float | None


class Analysis(msgspec.Struct, kw_only=True):
    """The overall scores are those of majority vote on `split`, without any default class.

    `accuracy` alone counts uncovered rows: they get the default class, or else a uniform guess.
    """

    format: int = FORMAT
    split: str
    rows: int
    labelled: int
    coverage: float
    precision: float | None
    precision_interval: tuple[float, float] | None
    precision_with_ties: float | None
    tied: float
    accuracy: float | None
    default: DefaultClass | None
    pool_rows: int
    pool_coverage: float
    rules: list[RuleStatistics]
    classes: list[ClassStatistics]
    advice: list[Advice]
    uncovered: list[Example]
    errors: list[Example] = []  # development rows that it gets wrong or ties, then tied pool rows
    detail: RuleDetail | None = None

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self))

    def __repr__(self) -> str:
        shown = ("split", "coverage", "precision", "precision_with_ties")
        scores = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"Analysis({scores}, {len(self.rules)} rules, {len(self.advice)} pieces of advice)"
