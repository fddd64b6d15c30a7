"""What an analysis of span rules holds. Shares are None where no entity supports them."""

from typing import Any

import msgspec

from boxwrench.rules.analysis.records import FORMAT, Advice, Example


class EntityScores(msgspec.Struct, kw_only=True):
    """On the labelled documents: spans that match an entity exactly, and those that do not."""

    correct: int
    incorrect: int
    precision: float | None
    precision_interval: tuple[float, float] | None
    recall: float | None
    entity_f1: float | None


class RuleScores(EntityScores, kw_only=True):
    """`recall` is of all entities, whatever their type.

    `fires` counts the rule's spans in the pool, `conflicts` those to which another rule gives some
    other type, and `coverage` is the share of the pool's documents with one.
    """

    name: str
    classes: list[str]
    fires: int
    conflicts: int
    coverage: float
    gain: float
    """How much higher the vote's entity F1 is with this rule than without it."""


class TypeScores(EntityScores, kw_only=True):
    name: str
    rules: int
    labelled: int


class SpanDetail(msgspec.Struct, kw_only=True):
    rule: RuleScores
    wrong: list[Example]
    matches: list[Example]


class EntityAnalysis(msgspec.Struct, kw_only=True):
    """Majority vote on `split`. `coverage` is the share of documents with any span.

    `precision` leaves out the entities with a tied token. `uncovered` holds entities that the vote
    misses, and only from splits whose labels are there to be read.
    """

    format: int = FORMAT
    split: str
    rows: int
    labelled: int
    entities: int
    coverage: float
    token_coverage: float | None
    precision: float | None
    precision_with_ties: float | None
    recall: float | None
    entity_f1: float | None
    pool_rows: int
    rules: list[RuleScores]
    classes: list[TypeScores]
    advice: list[Advice]
    uncovered: list[Example]
    detail: SpanDetail | None = None

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def __repr__(self) -> str:
        scores = f"split={self.split!r}, entity_f1={self.entity_f1!r}"
        return f"EntityAnalysis({scores}, {len(self.rules)} rules)"
