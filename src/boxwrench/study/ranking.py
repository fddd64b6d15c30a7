"""Methods ranked over several tasks, from their studies' records.

Intervals come from each study's bootstrap. A task's budgets share their rows, so they are taken to
err together, and tasks to err independently.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boxwrench.bootstrap import Resampled, lead_over, resample
from boxwrench.study.experiment import Outcome, Ranking, Standing
from boxwrench.study.records import RecordFolder
from boxwrench.study.scoring import Scoreboard
from boxwrench.study.verdict import CURVE_NAMES
from boxwrench.study.worth import budget_needed
from boxwrench.votes import Floats

OPPONENTS = ("semi_supervised", "supervised")  # the fair one first


class TaskCurves(NamedTuple):
    """One task: its methods' curves, resampled together so that they are paired."""

    name: str
    budgets: list[int]
    curves: dict[str, Resampled]


def rank(outcomes: Sequence[Outcome], folder: Path) -> Ranking | None:
    """The finished studies, which are in `folder`. None if no task has an opponent."""
    by_task = defaultdict(list)
    for outcome in (outcome for outcome in outcomes if not outcome.not_run):
        by_task[outcome.panel].append(outcome)
    return rank_curves([_task_curves(each, folder) for each in by_task.values()])


def rank_curves(tasks: Sequence[TaskCurves]) -> Ranking | None:
    """Over the tasks on which the opponent ran, the methods that ran on all of those."""
    every = list(dict.fromkeys(method for task in tasks for method in task.curves))
    opponents = (name for key in OPPONENTS for name in every if _curve_of(name) == CURVE_NAMES[key])
    if (opponent := next(opponents, None)) is None:
        return None
    tasks = [task for task in tasks if opponent in task.curves]
    methods = [name for name in every if all(name in task.curves for task in tasks)]
    methods.sort(key=lambda name: -np.mean([c.curves[name].means.mean() for c in tasks]))
    standings = []
    for method in methods:
        saved = [_saved(c.budgets, c.curves[method], c.curves[opponent]) for c in tasks]
        leads = [lead_over(c.curves[methods[0]], c.curves[method]) for c in tasks]
        standings.append(
            Standing(
                method=method,
                score=np.clip(_over_tasks([c.curves[method] for c in tasks]), 0, 1).tolist(),
                difference=_over_tasks(leads),
                saved=_over_tasks([labels for labels, _ in saved]),
                is_capped=any(is_capped for _, is_capped in saved),
            )
        )
    return Ranking(
        tasks=[task.name for task in tasks],
        opponent=opponent,
        standings=standings,
        unranked=[name for name in every if name not in methods],
    )


def _curve_of(method: str) -> str:
    """A method is named by its curve and then its study."""
    return method.partition(", ")[0]


def _task_curves(outcomes: Sequence[Outcome], folder: Path) -> TaskCurves:
    first, runs, samplings = outcomes[0], {}, {}
    for outcome in outcomes:
        board = Scoreboard(*RecordFolder((folder / outcome.report).parent).read_all())
        keys = board.keys_of(board.context.settings.label_models[0])
        for name in dict.fromkeys(curve.name for curve in outcome.curves if not curve.by):
            method = ", ".join(filter(None, [CURVE_NAMES.get(name, name), outcome.name]))
            runs[method] = [board.outcomes(keys[name], budget) for budget in first.budgets]
            samplings[method] = board.sampling(name, first.budgets)
    n_seeds = min((len(curve[0]) for curve in runs.values()), default=0)
    curves = [[seeds[:n_seeds] for seeds in curve] for curve in runs.values()]
    resampled = resample(curves, list(samplings.values()), first.metric) if curves else []
    return TaskCurves(first.panel, first.budgets, dict(zip(runs, resampled, strict=True)))


def _saved(budgets: list[int], method: Resampled, opponent: Resampled) -> tuple[Resampled, bool]:
    """At the smallest budget, where the opponent has the most room to catch up."""
    curves = np.vstack([opponent.means, opponent.replicates])
    needed = budget_needed(budgets, curves, np.append(method.means[0], method.replicates[:, 0]), 0)
    saved = np.clip(needed, 0, budgets[-1]) - budgets[0]
    return Resampled(saved[:1], saved[1:, None]), bool(needed[0] == np.inf)


def _over_tasks(values: Sequence[Resampled]) -> list[float]:
    """The mean over budgets and then tasks, and the ends of its interval."""
    generator = np.random.default_rng(0)
    # Budgets share their rows, so they are taken to err together; tasks err independently.
    by_task: list[Floats] = [np.sort(each.replicates, axis=0).mean(axis=1) for each in values]
    replicates = np.mean([generator.permutation(each) for each in by_task], axis=0)
    mean = float(np.mean([each.means.mean() for each in values]))
    low, high = np.quantile(replicates, [0.025, 0.975]).tolist()
    return [mean, min(low, mean), max(high, mean)]
