"""How often do a study's 95% intervals cover the truth, with the real learner?

    python benchmarks/interval_coverage.py DATA FITS > benchmarks/results/interval_coverage.csv

DATA holds wrench/trec and banking77-votes.zip. Only their training rows are used. Each draw is a
study with fresh validation and test rows, and the truth is the mean over the other draws, on all
the rows that they did not learn from. FITS is a folder that keeps the predictions, so a second run
only computes the intervals. `width` is the mean width over 2 × 1.96 root-mean-square errors; for a
crossover, on a log scale and within the budgets, so it means little where the truth is beyond them.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from boxwrench.bootstrap import Resampled, Sampling, lead_over, resample
from boxwrench.end_models.base import EndModelSettings
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.auto import Auto
from boxwrench.fitting.paper import Cft, Supervised
from boxwrench.io.wrench import read_wrench
from boxwrench.metrics import Outcomes
from boxwrench.study.crossover import crossing, estimate_crossover, paired_leads
from boxwrench.task import Role, Task
from boxwrench.votes import Floats, Ints, Votes

SOURCES = {"TREC": ("wrench/trec", 6), "Banking40": ("banking77-votes.zip", 40)}
CURVES = ("supervised", "weak", "cft", "semi_supervised", "auto")
BUDGETS = (80, 160, 320)
DRAWS, SEEDS, POOL_ROWS = 60, 5, 600
FOLDS, FOLD_SEEDS, FOLD_DRAWS = 5, 3, {"TREC": 20}
MARGINS = (0.01, 0.04)  # the default, and one that both datasets cross well inside the budgets
# The metric, the test rows and the seeds of each kind of study.
STUDIES = (
    ("accuracy", 3000, 5),
    ("accuracy", 400, 5),
    ("accuracy", 3000, 2),
    ("macro_f1", 3000, 5),
)
REPLICATES = 400

Draw = dict[str, Ints]  # `gold` for some rows, and `predicted` as curves × budgets × seeds × rows


def population(data: Path, name: str) -> Task:
    """The training rows of the first classes: a small pool, and the rest to draw from."""
    path, n_classes = SOURCES[name]
    task = read_wrench(data / path, name)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(task.train.labels < n_classes))
    whole = task.train.take(rows)
    votes = whole.votes.to_dense()
    whole = replace(whole, votes=Votes.from_dense(np.where(votes < n_classes, votes, -1)))
    roles = np.where(np.arange(len(rows)) < POOL_ROWS, Role.POOL, Role.VALID)
    return Task(name, task.classes[:n_classes], whole, roles)


def fit_curves(task: Task, workspace: Workspace, orders: list[Ints], scored: Ints) -> Ints:
    """`orders` has each seed's shuffle of the same validation rows."""
    # The linear learner is deterministic, so one fit serves every seed of the top budget.
    subsets = [order[:size] for size in BUDGETS[:-1] for order in orders] + orders[:1]
    budgets, bare = [Labels.of(task, rows) for rows in subsets], workspace.without_rules()
    cft, inputs = list(Cft().fit_path(workspace, budgets, 1)), workspace.encoded.take(scored)
    paths = (
        Supervised().fit_path(bare, budgets, 1),
        [fitted.start for fitted in cft],
        cft,
        Auto().fit_path(bare, budgets, 1),
        Auto().fit_path(workspace, budgets, 1),
    )
    found = np.array([[f.classifier.logits(inputs).argmax(axis=1) for f in p] for p in paths])
    found = np.concatenate([found, found[:, [-1] * (len(orders) - 1)]], axis=1)
    return found.reshape(len(CURVES), len(BUDGETS), len(orders), -1).astype(np.int8)


def fit_split(task: Task, workspace: Workspace, number: int) -> Draw:
    """With replacement, so that the rows vary as much as those of a large population would."""
    random, rest = np.random.default_rng(number), task.rows_with(Role.VALID)
    valid = random.choice(rest, BUDGETS[-1])
    orders, scored = [random.permutation(valid) for _ in range(SEEDS)], np.setdiff1d(rest, valid)
    predicted = fit_curves(task, workspace, orders, scored)
    return {"predicted": predicted, "gold": task.whole.labels[scored]}


def fit_folds(task: Task, workspace: Workspace, number: int) -> Draw:
    """Cross-validation, as a user's table gets. No row is drawn twice, as it would leak."""
    random, shape = np.random.default_rng([1, number]), (FOLDS, BUDGETS[-1] // (FOLDS - 1))
    folds, parts = random.choice(task.rows_with(Role.VALID), shape, replace=False), []
    for held in folds:
        orders = [random.permutation(np.setdiff1d(folds, held)) for _ in range(FOLD_SEEDS)]
        parts.append(fit_curves(task, workspace, orders, held))
    return {"predicted": np.concatenate(parts, axis=-1), "gold": task.whole.labels[folds.ravel()]}


def stored_draws(data: Path, fits: Path, name: str) -> tuple[list[Draw], list[Draw]]:
    task = population(data, name)
    workspace = Workspace.of(task, EndModelSettings(encoder="none"))

    def each(fit: Callable[..., Draw], prefix: str, count: int) -> Iterator[Draw]:
        for number in range(count):
            if not (path := fits / f"{prefix}-{number}.npz").exists():
                np.savez(path, **fit(task, workspace, number))
            yield dict(np.load(path))

    folded = each(fit_folds, f"{name}-folds", FOLD_DRAWS.get(name, 0))
    return list(each(fit_split, name, DRAWS)), list(folded)


def judged(predicted: Ints, gold: Ints, n_classes: int) -> list:
    """The `Outcomes` of each fit, in lists that are nested as `predicted` is."""
    if predicted.ndim > 2:
        return [judged(part, gold, n_classes) for part in predicted]
    return [Outcomes.of_choices(gold, row[:, None] == np.arange(n_classes)) for row in predicted]


def contrasts(curves: list[Resampled]) -> dict[str, Resampled]:
    supervised, weak, cft, semi_supervised, auto = curves
    return {"gain": lead_over(semi_supervised, auto), "lead": lead_over(supervised, weak, cft)}


def intervals(curves: list, metric: str, true_curves: Floats) -> Iterator[dict]:
    samplings = [Sampling(BUDGETS, np.divide(BUDGETS, BUDGETS[-1]))] * len(CURVES)
    found = contrasts(resample(curves, samplings, metric, REPLICATES))
    truths = contrasts([Resampled(means, means[None]) for means in true_curves])
    for name, estimate in found.items():
        for lead, truth in zip(paired_leads(BUDGETS, *estimate), truths[name].means, strict=True):
            yield {
                "estimate": name,
                "at": str(lead.labels),
                "truth": truth,
                "covered": bool(lead.low <= truth <= lead.high),
                "width": lead.high - lead.low,
                "error": lead.mean - truth,
            }
    for margin in MARGINS:
        means, replicates = found["lead"]
        estimate = estimate_crossover(BUDGETS, means, margin, replicates)
        low, high = estimate.low or -np.inf, estimate.high or np.inf
        point, truth = crossing(BUDGETS, np.array([means, truths["lead"].means]), margin)
        logs = np.log(np.clip([low, high, point, truth], BUDGETS[0], BUDGETS[-1]))
        yield {
            "estimate": "crossover",
            "at": f"margin {margin}",
            "truth": truth,
            "covered": bool(low <= truth <= high),
            "width": logs[1] - logs[0],
            "error": logs[2] - logs[3],
        }


def studies_of(name: str, split: list[Draw], folded: list[Draw]) -> Iterator[dict]:
    n_classes, metrics = SOURCES[name][1], {study[0] for study in STUDIES}
    scores: dict[str, list] = {metric: [] for metric in metrics}
    for draw in split:
        curves = judged(draw["predicted"], draw["gold"], n_classes)
        for metric in metrics:
            scores[metric].append([[[o.score(metric) for o in at] for at in c] for c in curves])
    for metric, n_test, seeds in STUDIES:
        for number, draw in enumerate(split):
            rows = np.random.default_rng([2, number]).integers(len(draw["gold"]), size=n_test)
            curves = judged(draw["predicted"][:, :, :seeds, rows], draw["gold"][rows], n_classes)
            truth = np.delete(scores[metric], number, axis=0).mean(axis=(0, 3))
            study = {"dataset": name, "study": f"{metric}; {n_test} test rows; {seeds} seeds"}
            yield from (study | row for row in intervals(curves, metric, truth))
    study = {"dataset": name, "study": f"accuracy; {FOLDS} folds; {FOLD_SEEDS} seeds"}
    for draw in folded:
        curves = judged(draw["predicted"], draw["gold"], n_classes)
        truth = np.mean(scores["accuracy"], axis=(0, 3))
        yield from (study | row for row in intervals(curves, "accuracy", truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("fits", type=Path)
    given = parser.parse_args()
    given.fits.mkdir(parents=True, exist_ok=True)
    rows = [
        row
        for name in SOURCES
        for row in studies_of(name, *stored_draws(given.data, given.fits, name))
    ]
    table = (
        pl.DataFrame(rows)
        .group_by("dataset", "study", "estimate", "at", maintain_order=True)
        .agg(
            draws=pl.len(),
            truth=pl.median("truth"),
            coverage=pl.mean("covered"),
            width=pl.mean("width") / (2 * 1.96 * pl.col("error").pow(2).mean().sqrt()),
        )
    )
    print(table.write_csv(float_precision=3), end="")


if __name__ == "__main__":
    main()
