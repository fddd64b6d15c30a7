"""The saturation study: how many gold training labels do as well as all of them?"""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np
from scipy.stats import ttest_ind_from_stats

from boxwrench.errors import BoxwrenchError
from boxwrench.kinds import kind_named
from boxwrench.study.plan import Job
from boxwrench.study.results import FORMAT, Point
from boxwrench.study.runner import Study
from boxwrench.study.scoring import join_folds
from boxwrench.study.settings import StudySettings

TESTS = ("margin", "welch")
BISECTIONS = 5
_LEVEL = 0.05


class Trial(Point, kw_only=True):
    p_value: float
    matches: bool


class Saturation(msgspec.Struct, kw_only=True):
    """`labels` is the fewest found to match the oracle, or None if no share of them did."""

    format: int = FORMAT
    task: str
    settings: StudySettings
    test: str
    labels: int | None
    oracle: Point
    trials: list[Trial]

    def __str__(self) -> str:
        claim = f"within {self.settings.margin:g} of"
        if self.test == "welch":
            claim = "not significantly below"
        all_of_them = f"all {self.oracle.labels:,}"
        if self.labels is None:
            return f"No share of the gold labels was shown to score {claim} {all_of_them}."
        share = self.labels / self.oracle.labels
        return f"{self.labels:,} gold labels ({share:.0%}) score {claim} {all_of_them}."


def p_of_lead(ahead: Sequence[float], behind: Sequence[float], by: float = 0) -> float:
    """Welch's one-sided test that the first mean is above the second by more than `by`."""
    lead = np.mean(ahead) - np.mean(behind) - by
    stds = np.std(ahead, ddof=1), np.std(behind, ddof=1)
    if max(stds) < 1e-12:
        return float(lead < 1e-12)
    samples = (lead, stds[0], len(ahead), 0, stds[1], len(behind))
    return float(ttest_ind_from_stats(*samples, equal_var=False, alternative="greater").pvalue)


def judge(point: Point, oracle: Point, test: str, margin: float) -> Trial:
    """Noise helps a run through the paper's test, "welch", and hinders it in "margin"."""
    if test == "welch":
        p_value = p_of_lead(oracle.scores, point.scores)
        matches = p_value > _LEVEL
    else:
        p_value = p_of_lead(point.scores, oracle.scores, -margin)
        matches = p_value <= _LEVEL
    return Trial(**msgspec.structs.asdict(point), p_value=p_value, matches=matches)


def bisect(n_gold: int, trial_at: Callable[[int], Trial]) -> list[Trial]:
    low, high = 0.0, 1.0
    trials: dict[int, Trial] = {}
    for _ in range(BISECTIONS):
        share = (low + high) / 2
        size = max(1, int(share * n_gold))
        trials[size] = trials.get(size) or trial_at(size)
        low, high = (low, share) if trials[size].matches else (share, high)
    return list(trials.values())


def find_saturation(
    study: Study, test: str, folder: Path, jobs: int, cluster: str | None
) -> Saturation:
    draws, settings, task = study.draws, study.settings, study.task
    if not len(draws.gold):
        raise BoxwrenchError(f"Saturation needs gold training labels, and {task.name} has none.")
    scored, n_folds = task.whole.take(draws.test), len(draws.test_by_fold)
    kind, seeds = kind_named(task.kind), range(1, settings.seeds + 1)

    def point_at(size: int) -> Point:
        planned = [
            Job(curve="oracle", seed=seed, fold=fold, sizes=(size,))
            for seed in seeds
            for fold in range(n_folds)
        ]
        records = study.run_jobs(planned, folder, jobs, cluster)
        runs = [run for record in records for run in record.runs]
        predictions = (join_folds([run for run in runs if run.seed == s]) for s in seeds)
        scores = [
            kind.outcomes(scored.labels, each, scored.rows.offsets, len(task.classes)).score(
                settings.metric
            )
            for each in predictions
        ]
        mean, std = float(np.mean(scores)), float(np.std(scores))
        return Point(labels=size, mean=mean, std=std, scores=scores)

    oracle = point_at(len(draws.gold))
    trials = bisect(oracle.labels, lambda n: judge(point_at(n), oracle, test, settings.margin))
    fewest = min((trial.labels for trial in trials if trial.matches), default=None)
    return Saturation(
        task=task.name, settings=settings, test=test, labels=fewest, oracle=oracle, trials=trials
    )
