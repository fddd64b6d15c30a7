"""Every method of a study in one table, with its paired difference from the first."""

import polars as pl

from boxwrench.errors import counted
from boxwrench.metrics import METRIC_NAMES
from boxwrench.report import latex
from boxwrench.study.results import Lead, Method, Point, Results
from boxwrench.study.verdict import CURVE_NAMES, unit_of


def name_of(method: Method, results: Results) -> str:
    model = method.label_model if results.variants else None
    return ", ".join(filter(None, [CURVE_NAMES.get(method.curve, method.curve), model]))


def score_rows(results: Results) -> list[list[str]]:
    return [_header(results)] + [
        [name_of(method, results), *(point.shown for point in _points(method, results))]
        for method in results.methods
    ]


def difference_rows(results: Results) -> list[list[str]]:
    """In points, which keeps five budgets within a page's width."""
    return [_header(results)] + [
        [name_of(method, results), *map(_in_points, method.differences)]
        for method in results.methods[1:]
    ]


def difference_title(results: Results) -> str:
    first = name_of(results.methods[0], results)
    return f"Paired difference from {first}, in points, with its 95% interval"


def long_table(results: Results) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "task": results.task.name,
            "curve": method.curve,
            "label_model": method.label_model or "",
            "metric": results.metric,
            "labels": point.labels,
            "mean": point.mean,
            "std": point.std,
            "scores": " ".join(f"{score:.6f}" for score in point.scores),
            "difference": lead.mean,
            "difference_low": lead.low,
            "difference_high": lead.high,
        }
        for method in results.methods
        for point, lead in zip(_points(method, results), method.differences, strict=True)
    )


def as_latex(results: Results) -> str:
    title = f"{results.task.name}: test {METRIC_NAMES[results.metric]}"
    seeds, scores = results.settings.seeds, score_rows(results)
    caption = f"{title}, mean and standard deviation of {counted(seeds, 'seed')}"
    notes = []
    if results.development_labels and results.development_curves:
        names = ", ".join(CURVE_NAMES[name] for name in results.development_curves)
        read = f"{results.development_labels:,} labels that were read to write the rules"
        notes.append(f"These also train on the {read}: {names}.")
    tables = [
        latex.table(caption, scores, notes, ranked=range(1, len(scores))),
        latex.table(f"{title}. {difference_title(results)}", difference_rows(results)),
    ]
    return latex.document(title, tables)


def _header(results: Results) -> list[str]:
    return [unit_of(results).capitalize(), *(f"{budget:,}" for budget in results.budgets)]


def _points(method: Method, results: Results) -> list[Point]:
    variant = results.variants.get(method.label_model or "")
    return (variant or results).curves[method.curve]


def _in_points(lead: Lead) -> str:
    assert lead.low is not None and lead.high is not None
    return f"{100 * lead.mean:+.1f} ({100 * lead.low:+.1f}, {100 * lead.high:+.1f})"
