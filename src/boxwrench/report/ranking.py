"""A ranking of methods, arranged for people, for LaTeX and for programs."""

import polars as pl

from boxwrench.report import latex
from boxwrench.study.experiment import Ranking, Standing


def rows(ranking: Ranking) -> list[list[str]]:
    header = ["Method", "Rank", "Mean score, %", "From the best", "Labels saved", "Rank by those"]
    return [header] + [
        [
            each.method,
            str(by_score),
            _with_interval(each.score, 100, ".1f"),
            _with_interval(each.difference, 100, "+z.1f") if by_score > 1 else "–",
            _saved(each),
            str(by_labels),
        ]
        for each, by_score, by_labels in _placed(ranking)
    ]


def notes(ranking: Ranking) -> list[str]:
    said = [
        f"Means over the budgets of {', '.join(ranking.tasks)}, with 95% intervals.",
        f"Labels saved: how many more {ranking.opponent} needs to do as well as the method does "
        "at the smallest budget, counted up to the largest. What the rules cost is not taken off.",
    ]
    if ranking.unranked:
        said.append(f"Not ranked, as they did not run on each task: {'; '.join(ranking.unranked)}.")
    return said


def long_table(ranking: Ranking) -> pl.DataFrame:
    return pl.DataFrame(
        {"method": each.method, "rank": by_score, "rank_by_saved": by_labels}
        | {
            f"{name}{end}": value
            for name in ("score", "difference", "saved")
            for end, value in zip(("", "_low", "_high"), getattr(each, name), strict=True)
        }
        | {"saved_is_a_bound": each.is_capped}
        for each, by_score, by_labels in _placed(ranking)
    )


def as_latex(title: str, ranking: Ranking) -> str:
    return latex.table(title, rows(ranking), notes(ranking))


def _placed(ranking: Ranking) -> list[tuple[Standing, int, int]]:
    """With its rank by score and by labels saved. Equals share one."""
    every = ranking.standings
    return [
        (
            each,
            1 + sum(other.score[0] > each.score[0] for other in every),
            1 + sum(other.saved[0] > each.saved[0] for other in every),
        )
        for each in every
    ]


def _saved(standing: Standing) -> str:
    if not standing.is_capped:
        return _with_interval(standing.saved, 1, "+z,.0f")
    mean, low, _ = standing.saved  # the upper end shows only where the counting stopped
    return f"at least {mean:+z,.0f} (from {low:+z,.0f})"


def _with_interval(values: list[float], scale: int, style: str) -> str:
    mean, low, high = (format(scale * value, style) for value in values)
    return f"{mean} ({low}, {high})"
