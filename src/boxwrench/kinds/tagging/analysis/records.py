"""The analysis of rules that mark spans. A span is right if it matches an entity exactly."""

from collections.abc import Sequence

import msgspec

from boxwrench.rules.analysis.base import BaseAnalysis, BaseRule, examples
from boxwrench.rules.analysis.sections import Figure, Section, percent

_SCORES = ["right", "precision", "recall", "F1"]


class RuleScores(BaseRule, kw_only=True):
    """`recall` is of all entities, whatever their type, and `gain` is in the vote's entity F1.

    `fires` counts the rule's spans in the pool, `conflicts` those to which another rule gives some
    other type, and `coverage` is the share of the pool's documents with one.
    """

    conflicts: int
    precision: float | None
    precision_interval: tuple[float, float] | None
    recall: float | None
    entity_f1: float | None


class TypeScores(msgspec.Struct, kw_only=True):
    """The scores of majority vote on the `labelled` entities of one type."""

    name: str
    rules: int
    labelled: int
    correct: int
    incorrect: int
    precision: float | None
    precision_interval: tuple[float, float] | None
    recall: float | None
    entity_f1: float | None


class EntityAnalysis(BaseAnalysis[RuleScores, TypeScores], kw_only=True):
    """Majority vote on `split`. `coverage` is the share of documents with any span.

    `precision` leaves out the entities with a tied token. `uncovered` holds entities that the vote
    misses, and only from splits whose labels are there to be read.
    """

    unit = "spans"

    entities: int
    token_coverage: float | None
    recall: float | None
    entity_f1: float | None

    def summary(self) -> Section:
        shares = {"documents marked": self.coverage, "tokens marked": self.token_coverage}
        if self.labelled:
            shares |= {
                "precision": self.precision_with_ties,
                "recall": self.recall,
                "entity F1": self.entity_f1,
            }
        return Section(
            f"Majority vote on {self.rows:,} {self.split} documents, {self.labelled:,} "
            f"labelled with {self.entities:,} entities",
            figures=[Figure(name, percent(share)) for name, share in shares.items()],
        )

    def _rule_table(self, rules: Sequence[RuleScores]) -> Section:
        header = ["#", "rule", "spans", "conflicts"]
        note = f"Spans and conflicts are counted in {self.pool_rows:,} documents."
        if self.labelled:
            header += [*_SCORES, "gain"]
            note += "\nGain is how much higher the entity F1 of majority vote is with the rule."
        lines = [
            [*first, f"{rule.fires:,}", f"{rule.conflicts:,}", *_cells(rule), f"{rule.gain:+.1%}"]
            for first, rule in zip(self._numbered(rules), rules, strict=True)
        ]
        table = [line[: len(header)] for line in [header, *lines]]
        return Section("Each rule", table, text_columns=2, note=note)

    def _class_table(self) -> Section:
        header = ["type", "rules", *(["entities", *_SCORES] if self.labelled else [])]
        lines = [
            [entry.name, str(entry.rules), f"{entry.labelled:,}", *_cells(entry)][: len(header)]
            for entry in self.classes
        ]
        return Section("Each type, by majority vote", [header, *lines])

    def _mistakes(self) -> list[Section]:
        return [examples("Some entities that the vote misses", self.uncovered)]

    def __repr__(self) -> str:
        scores = f"split={self.split!r}, entity_f1={self.entity_f1!r}"
        return f"EntityAnalysis({scores}, {len(self.rules)} rules)"


def _cells(scores: RuleScores | TypeScores) -> list[str]:
    shares = (scores.precision, scores.recall, scores.entity_f1)
    return [f"{scores.correct}/{scores.correct + scores.incorrect}", *map(percent, shares)]
