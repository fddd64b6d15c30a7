"""Mistakes in an experiment that its file alone cannot show."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from boxwrench.benchmark.experiment_file import Experiment, StudySpec
from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.study.plan import Job
from boxwrench.study.ranking import OPPONENTS
from boxwrench.study.verdict import CURVE_NAMES


def check_choices(what: str, given: Any, known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            choices = f" Choose from {listed(known)}." if known else ""
            hint = did_you_mean(name, known) or choices
            raise BoxwrenchError(f"There is no {what} called {name!r}.{hint}")


def check_ranking(experiment: Experiment) -> None:
    if all(spec.curves and not set(spec.curves) & set(OPPONENTS) for spec in experiment.studies):
        raise BoxwrenchError(
            "`rank` counts the labels saved against a method without rules. Add "
            f"{' or '.join(OPPONENTS)} to a study's `curves`."
        )
    terms = {
        (s.panel, s.task, s.metric, s.budgets, s.per_class, s.budgets_from)
        for s in experiment.studies
    }
    [(panel, count)] = Counter(panel for panel, *_ in terms).most_common(1)
    if count > 1:
        raise BoxwrenchError(
            f"`rank` compares like with like, but the studies of {panel} differ in their task, "
            "metric or budgets. Give each set its own `panel`."
        )


def check_curves(experiment: Experiment, spec: StudySpec, jobs: list[Job]) -> None:
    drawn = sorted({job.curve for job in jobs} | {"cft"})
    check_choices("curve of this study", spec.curves, drawn)
    budgets = {size for job in jobs for size in job.sizes}
    for entry in experiment.published:
        check_choices("curve", [entry.curve], list(CURVE_NAMES))
        if entry.is_for(spec) and len(entry.mean) != len(spec.per_class or budgets):
            raise BoxwrenchError(f"the published {entry.curve} needs one mean for each budget.")
