"""Running a job: a pure function from the workspace and a few clean labels to a record."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

from boxwrench.fitting import Fitted, Labels, Recipe, Workspace
from boxwrench.fitting.paper import Cft, Oracle, Supervised
from boxwrench.fitting.registry import make_recipe
from boxwrench.io.cache import digest
from boxwrench.metrics import Predictions
from boxwrench.study.active import label_actively
from boxwrench.study.plan import ACTIVE, Job
from boxwrench.study.records import Record, Run
from boxwrench.votes import Ints


class JobLabels(NamedTuple):
    """Every label that a job gets: a budget for each of its sizes, and what its curve may add.

    A job that chooses its rows has one budget: all that it may ask for.
    """

    budgets: list[Labels]
    development: Labels
    stop_on: Labels  # the validation split, for a run on gold training labels

    def digest(self) -> str:
        every = [*self.budgets, self.development, self.stop_on]
        return digest(*(part for labels in every for part in (labels.rows, labels.values)))


@dataclass(frozen=True)
class Shared:
    """What all of a study's jobs read. It holds no label."""

    workspace: Workspace
    label_models: dict[str, Any]
    further_recipes: Mapping[str, Recipe]
    test_by_fold: list[Ints]


def run_job(shared: Shared, assignment: tuple[str, Job, JobLabels]) -> Record:
    key, job, given = assignment
    started, test = time.perf_counter(), shared.test_by_fold[job.fold]
    runs: list[Run] = []
    warnings: list[str] = []
    for curve, size, fitted in _fits(shared, job, given):
        warnings += fitted.warnings
        runs += [
            Run(
                curve=name,
                label_model=job.label_model,
                labels=size,
                seed=job.seed,
                fold=job.fold,
                predictions=predictions,
                steps=steps,
            )
            for name, predictions, steps in _predictions(curve, fitted, test)
        ]
    # Step 0 of a second stage is the model that the first stage chose.
    if any(run.steps[1:] == (0,) for run in runs):
        warnings.append(
            "In some runs the method's second stage never beat its first, so their scores are "
            "those of the first stage. Each run's `steps`, in records/, say which."
        )
    seconds = time.perf_counter() - started
    return Record(key=key, runs=runs, warnings=list(dict.fromkeys(warnings)), seconds=seconds)


def _workspace_of(job: Job, shared: Shared) -> Workspace:
    if job.label_model is None:
        return shared.workspace.without_rules()
    return replace(shared.workspace, label_model=shared.label_models[job.label_model])


def _fits(shared: Shared, job: Job, given: JobLabels) -> Iterator[tuple[str, int, Fitted]]:
    workspace = _workspace_of(job, shared)
    if job.curve in ACTIVE:
        [answers], start = given.budgets, given.development
        chosen = label_actively(workspace, answers, start, job.sizes, job.seed)
        yield from zip(repeat(job.curve), job.sizes, chosen, strict=False)
        return
    recipes: dict[str, Recipe] = {
        "supervised": Supervised(),
        "supervised_equal_cost": Supervised(),
        "llm_labels": Supervised(),
        "weak": Cft(),
        "oracle": Oracle(given.stop_on),
        **shared.further_recipes,
    }
    recipe = recipes.get(job.curve) or make_recipe("auto")
    with_development = [budget + given.development for budget in given.budgets]
    curves = {job.curve: with_development}
    if job.curve == "weak":
        curves = {"cft": given.budgets}
        if job.equal_cost:
            curves["cft_equal_cost"] = with_development
    places = [(curve, size) for curve in curves for size in job.sizes]
    path = recipe.fit_path(workspace, [each for some in curves.values() for each in some], job.seed)
    for fitted, (curve, size) in zip(path, places, strict=True):
        yield curve, size, fitted


def _predictions(
    curve: str, fitted: Fitted, test: Ints
) -> Iterator[tuple[str, Predictions, tuple[int, ...]]]:
    workspace = fitted.workspace
    if curve == "cft" and fitted.start is not None:
        model, votes = workspace.shown(fitted.label_model, test), workspace.votes_on(test)
        yield "label_model", workspace.kind.vote(model, votes, workspace.offsets_of(test)), ()
        yield from _predictions("weak", fitted.start, test)
    yield curve, fitted.predict(test), fitted.steps
