"""An analysis as titled tables and lines of text, for the terminal and for pages alike."""

from collections.abc import Sequence
from typing import NamedTuple

from boxwrench.kinds.tagging.analysis.records import EntityAnalysis, EntityScores, RuleScores
from boxwrench.rules.analysis.records import Example

_SCORES = ["right", "precision", "recall", "F1"]


class Section(NamedTuple):
    title: str
    table: Sequence[Sequence[str]] = ()  # its first row is the header
    lines: Sequence[str] = ()


def sections(analysis: EntityAnalysis, overall: bool = False) -> list[Section]:
    if overall:
        return [_overall(analysis)]
    if detail := analysis.detail:
        wrong = f"Wrong spans in the {analysis.split} documents, with what is really there"
        parts = [
            _rules(analysis, [detail.rule]),
            Section("Some spans that it marks", lines=_lines(detail.matches)),
            Section(wrong, lines=_lines(detail.wrong)),
        ]
    else:
        parts = [
            _rules(analysis, analysis.rules),
            _types(analysis),
            Section("Some entities that the vote misses", lines=_lines(analysis.uncovered)),
            Section("What to do next", lines=[advice.message for advice in analysis.advice]),
            _overall(analysis),
        ]
    return [part for part in parts if part.table or part.lines]


def _number(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f}"


def _cells(scores: EntityScores) -> list[str]:
    shares = (scores.precision, scores.recall, scores.entity_f1)
    return [f"{scores.correct}/{scores.correct + scores.incorrect}", *map(_number, shares)]


def _rules(analysis: EntityAnalysis, rules: Sequence[RuleScores]) -> Section:
    numbers = {rule.name: number for number, rule in enumerate(analysis.rules, 1)}
    header = ["rule", "spans", "conflicts", *([*_SCORES, "gain"] if analysis.labelled else [])]
    rows = [
        [
            f"{numbers[rule.name]} {rule.name:.44}",
            *(f"{count:,}" for count in (rule.fires, rule.conflicts)),
            *_cells(rule),
            f"{rule.gain:+.3f}",
        ][: len(header)]
        for rule in rules
    ]
    title = f"Each rule: spans and conflicts in {analysis.pool_rows:,} documents"
    scored = f", scores on the {analysis.split} labels" if analysis.labelled else ""
    return Section(title + scored, [header, *rows])


def _types(analysis: EntityAnalysis) -> Section:
    header = ["type", "rules", *(["entities", *_SCORES] if analysis.labelled else [])]
    rows = [
        [f"{entry.name:.44}", str(entry.rules), f"{entry.labelled:,}", *_cells(entry)]
        for entry in analysis.classes
    ]
    return Section("Each type, by majority vote", [row[: len(header)] for row in [header, *rows]])


def _lines(examples: Sequence[Example]) -> list[str]:
    return [" ".join(f"{each.id} ({each.label}) {each.text}".split()) for each in examples]


def _overall(analysis: EntityAnalysis) -> Section:
    shares = {"documents marked": analysis.coverage, "tokens marked": analysis.token_coverage}
    if analysis.labelled:
        shares |= {
            "precision": analysis.precision_with_ties,
            "recall": analysis.recall,
            "entity F1": analysis.entity_f1,
        }
    title = (
        f"Majority vote on {analysis.rows:,} {analysis.split} documents, {analysis.labelled:,} "
        f"labelled with {analysis.entities:,} entities"
    )
    return Section(title, [list(shares), list(map(_number, shares.values()))])
