"""The analysis of rules that vote for a row's class. Shares run from 0 to 1."""

from collections.abc import Sequence

import msgspec

from boxwrench.rules.analysis.base import BaseAnalysis, BaseRule, Example, examples
from boxwrench.rules.analysis.sections import Figure, Section, percent, percent_range


class RuleStatistics(BaseRule, kw_only=True):
    """`gain` is how many more labelled rows majority vote gets right with it than without it."""

    overlaps: float
    conflicts: float
    conflict_ratio: float | None
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None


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


class DefaultClass(msgspec.Struct, kw_only=True):
    classes: list[str]
    accuracy: float | None


class Analysis(BaseAnalysis[RuleStatistics, ClassStatistics], kw_only=True):
    """The overall scores are those of majority vote on `split`, without any default class.

    `accuracy` alone counts uncovered rows: they get the default class, or else a uniform guess.
    """

    unit = "rows"

    precision_interval: tuple[float, float] | None
    tied: float
    accuracy: float | None
    default: DefaultClass | None
    pool_coverage: float
    # Development rows that it gets wrong or ties, then tied rows of the pool.
    errors: list[Example] = msgspec.field(default_factory=list)

    def summary(self) -> Section:
        pool = f"{percent(self.pool_coverage)} of the pool's {self.pool_rows:,} rows"
        scores: list[tuple[str, float | None, str]] = [
            ("coverage", self.coverage, pool if self.pool_rows != self.rows else ""),
            ("tied", self.tied, ""),
        ]
        if self.labelled:
            guess = "get the default class" if self.default else "are guessed"
            scores += [
                ("precision, ties dropped", self.precision, percent_range(self.precision_interval)),
                ("precision with ties", self.precision_with_ties, ""),
                ("accuracy, all rows", self.accuracy, f"uncovered rows {guess}"),
            ]
            if self.default:
                scores.append(("default class", self.default.accuracy, "right on uncovered rows"))
        return Section(
            f"Majority vote on {self.rows:,} {self.split} rows, {self.labelled:,} labelled",
            figures=[Figure(name, percent(share), remark) for name, share, remark in scores],
        )

    def _rule_table(self, rules: Sequence[RuleStatistics]) -> Section:
        header = ["#", "rule", "coverage", "overlaps", "conflicts", "ratio"]
        note = f"Shares are of {self.pool_rows:,} rows, and the ratio is conflicts over coverage."
        if self.labelled:
            header += ["right", "accuracy", "95% range", "gain"]
            note += "\nGain is how many more labelled rows majority vote gets right with the rule."
        lines = [
            [
                *first,
                *map(percent, (rule.coverage, rule.overlaps, rule.conflicts, rule.conflict_ratio)),
                f"{rule.correct}/{rule.correct + rule.incorrect}",
                percent(rule.accuracy),
                percent_range(rule.accuracy_interval),
                f"{rule.gain:+.1f}",
            ][: len(header)]
            for first, rule in zip(self._numbered(rules), rules, strict=True)
        ]
        return Section("Each rule", [header, *lines], text_columns=2, note=note)

    def _class_table(self) -> Section:
        header = ["class", "rules", "pool share"]
        header += ["labelled", "covered", "precision", "recall"] if self.labelled else []
        lines = [
            [
                entry.name,
                str(entry.rules),
                percent(entry.pool_coverage),
                f"{entry.labelled:,}",
                *map(percent, (entry.coverage, entry.precision, entry.recall)),
            ][: len(header)]
            for entry in self.classes
        ]
        return Section("Each class", [header, *lines])

    def _mistakes(self) -> list[Section]:
        return [
            examples("Some rows that no rule covers", self.uncovered),
            examples("Some rows that majority vote gets wrong or ties", self.errors, True),
        ]

    def __repr__(self) -> str:
        shown = ("split", "coverage", "precision", "precision_with_ties")
        scores = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"Analysis({scores}, {len(self.rules)} rules, {len(self.advice)} pieces of advice)"
