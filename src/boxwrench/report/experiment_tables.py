"""An experiment's values, arranged for people, for LaTeX and for programs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from boxwrench.metrics import METRIC_NAMES
from boxwrench.report import latex, ranking
from boxwrench.study.experiment import Curve, ExperimentResults, Outcome, against_published
from boxwrench.study.verdict import CURVE_NAMES, REFERENCE_NAMES

_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("experiment", "panel", "study", "task", "curve", "metric"), pl.String),
    "labels": pl.Int64,
    **dict.fromkeys(("mean", "std"), pl.Float64),
    "scores": pl.List(pl.Float64),
    **dict.fromkeys(("published_mean", "published_std"), pl.Float64),
    "published_by": pl.String,
    "crossover_status": pl.String,
    **dict.fromkeys(("crossover", "crossover_low", "crossover_high"), pl.Int64),
    **dict.fromkeys(("rules", "model", "not_run"), pl.String),
}


class Line(NamedTuple):
    """`study` is the place of its study in the block, or 0 if all of them have the same line."""

    label: str
    curve: Curve
    study: int


class Block(NamedTuple):
    """The studies of one panel that have the same metric and budgets."""

    panel: str
    metric: str
    outcomes: list[Outcome]

    @property
    def title(self) -> str:
        return f"{self.panel}: {METRIC_NAMES[self.metric]}"

    @property
    def budgets(self) -> list[int]:
        return self.outcomes[0].budgets

    def lines(self) -> Iterator[Line]:
        """Curve by curve, with each published line after the one that it belongs to."""
        every = [
            Line(outcome.name, curve, study)
            for study, outcome in enumerate(self.outcomes)
            for curve in outcome.curves
            if curve.metric == self.metric
        ]
        for name in dict.fromkeys(line.curve.name for line in every):
            lines = [line for line in every if line.curve.name == name]
            for line in lines:
                alike = [other for other in lines if other.curve == line.curve]
                is_common = len(alike) == len(self.outcomes)
                if is_common and line is not alike[-1 if line.curve.by else 0]:
                    continue
                parts = [CURVE_NAMES.get(name, name), "" if is_common else line.label]
                label = ", ".join(filter(None, parts))
                label += f" ({line.curve.by})" if line.curve.by else ""
                yield Line(label, line.curve, 0 if is_common else line.study)

    def table(self) -> list[list[str]]:
        header = [self.outcomes[0].unit.capitalize(), *(f"{size:,}" for size in self.budgets)]
        return [header, *([line.label, *cells(line.curve)] for line in self.lines())]


def cells(curve: Curve) -> list[str]:
    stds = [f" ± {std:.3f}" for std in curve.std] or [""] * len(curve.mean)
    return [f"{mean:.3f}{std}" for mean, std in zip(curve.mean, stds, strict=True)]


def blocks(results: ExperimentResults) -> list[Block]:
    found: dict[tuple[object, ...], Block] = {}
    for outcome in results.finished:
        for metric in dict.fromkeys(curve.metric for curve in outcome.curves):
            key = (outcome.panel, metric, *outcome.budgets)
            found.setdefault(key, Block(outcome.panel, metric, [])).outcomes.append(outcome)
    return list(found.values())


def facts_table(results: ExperimentResults) -> list[list[str]]:
    """A row for each study, and a column for each fact and for its published value."""
    outcomes = [outcome for outcome in results.finished if outcome.facts]
    columns = {}
    for name in dict.fromkeys(name for outcome in outcomes for name in outcome.facts):
        heading = name.replace("_", " ").capitalize()
        columns[heading] = [_number(outcome.facts.get(name)) for outcome in outcomes]
        if any(name in outcome.published_facts for outcome in outcomes):
            published = [_number(outcome.published_facts.get(name)) for outcome in outcomes]
            columns[f"{heading} (published)"] = published
    rows = zip((outcome.title for outcome in outcomes), *columns.values(), strict=True)
    return [["Study", *columns], *map(list, rows)] if outcomes else []


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value > 1 and value == int(value) else f"{value:.3f}"


def challenge(results: ExperimentResults) -> list[str]:
    """How often the challenger beats the published curves, and then each miss."""
    if not results.challenger or not (
        points := against_published(results.finished, results.challenger)
    ):
        return []
    name = CURVE_NAMES.get(results.challenger, results.challenger)
    misses = [point for point in points if not point.is_ahead]
    return [
        f"{name} beats the better of the published weak and CFT scores "
        f"at {len(points) - len(misses)} of {len(points)} points.",
        *(
            f"Miss: {miss.study} at {miss.labels:,} labels, {miss.ours:.3f} against "
            f"{miss.published:.3f}."
            for miss in misses
        ),
    ]


def not_run(results: ExperimentResults) -> list[str]:
    """A line for each reason. A panel of which nothing ran is named once."""
    started, by_reason = {outcome.panel for outcome in results.finished}, defaultdict(list)
    for outcome in (outcome for outcome in results.outcomes if outcome.not_run):
        title = outcome.title if outcome.panel in started else outcome.panel
        by_reason[f"{outcome.not_run} {outcome.error}".strip()].append(title)
    return [f"Not run: {'; '.join(dict.fromkeys(each))}. {why}" for why, each in by_reason.items()]


def provenance(outcome: Outcome) -> str:
    """Whose rules and which model gave our values, and the published ones."""
    said = {
        "Rules": outcome.rules,
        "Model": outcome.model,
        "Tuned and judged by": METRIC_NAMES.get(outcome.metric),
        "Published with": outcome.published_with,
    }
    return " ".join(f"{what}: {text}." for what, text in said.items() if text)


def levels(outcome: Outcome) -> str:
    return " ".join(
        f"{REFERENCE_NAMES.get(name, name)}: {line.score:.3f}. {line.note}".rstrip(". ") + "."
        for name, line in outcome.references.items()
    )


def long_table(results: ExperimentResults) -> pl.DataFrame:
    """A row for each of our values and each source that published it, or for a study not run."""
    rows = []
    for outcome in results.outcomes:
        study: dict[str, Any] = {"experiment": results.name, "panel": outcome.panel}
        study |= {"study": outcome.name or None, "task": outcome.task}
        if outcome.not_run:
            rows.append(study | {"not_run": f"{outcome.not_run} {outcome.error}".strip()})
            continue
        study |= {"rules": outcome.rules or None, "model": outcome.model or None}
        crossover: dict[str, Any] = {}
        if found := outcome.crossover:
            crossover |= {"crossover_status": found.status, "crossover": found.labels}
            crossover |= {"crossover_low": found.low, "crossover_high": found.high}
        for value in _values(outcome):
            rows.append(study | value | (crossover if value["metric"] == outcome.metric else {}))
    return pl.DataFrame(rows, schema=_COLUMNS)


def _values(outcome: Outcome) -> Iterator[dict[str, Any]]:
    for name, value in outcome.facts.items():
        yield {"metric": name, "mean": value, "published_mean": outcome.published_facts.get(name)}
    for ours in (curve for curve in outcome.curves if not curve.by):
        key = (ours.name, ours.metric)
        published = [c for c in outcome.curves if c.by and (c.name, c.metric) == key]
        for at, labels in enumerate(outcome.budgets):
            point = {"curve": ours.name, "metric": ours.metric, "labels": labels}
            point |= {"mean": ours.mean[at], "std": ours.std[at], "scores": ours.scores[at]}
            if not published:
                yield point
            for theirs in published:
                yield point | {
                    "published_mean": theirs.mean[at],
                    "published_std": theirs.std[at] if theirs.std else None,
                    "published_by": theirs.by,
                }
    for name, line in outcome.references.items():
        yield {"curve": name, "metric": outcome.metric, "mean": line.score}


def as_latex(results: ExperimentResults) -> str:
    """A table for each block, so that a long experiment can break across pages."""
    parts = [ranking.as_latex(results.title, results.ranking)] if results.ranking else []
    if facts := facts_table(results):
        parts.append(latex.table(results.title, facts, _notes(results.finished)))
    for block in blocks(results):
        ours = [at for at, line in enumerate(block.lines(), 1) if not line.curve.by]
        caption = f"{results.title}. {block.title}"
        parts.append(latex.table(caption, block.table(), _notes(block.outcomes), ranked=ours))
    notes = [*challenge(results), *not_run(results)]
    return latex.document(results.title, [*parts, *map(latex.escape, notes)])


def _notes(outcomes: Sequence[Outcome]) -> list[str]:
    return [f"{o.title}. {provenance(o)} {o.verdict}" for o in outcomes if provenance(o)]
