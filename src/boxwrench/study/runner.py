"""Running a study: the shared work once, then whichever jobs have no record yet."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from boxwrench import __version__, progress
from boxwrench.end_models.own import OwnLearner
from boxwrench.end_models.schedule import drawn_settings
from boxwrench.errors import warn
from boxwrench.fitting import Workspace
from boxwrench.fitting.base import is_thread_safe
from boxwrench.fitting.evidence import package_versions
from boxwrench.fitting.own import OwnRecipe
from boxwrench.fitting.registry import make_recipe
from boxwrench.io.cache import digest
from boxwrench.io.parallel import parallel_map
from boxwrench.kinds import kind_named
from boxwrench.metrics import check_metric
from boxwrench.own_code import PlugIn, is_plug_in
from boxwrench.study import checks
from boxwrench.study.budgets import seed_overlaps
from boxwrench.study.draws import Draws
from boxwrench.study.jobs import Shared, run_job
from boxwrench.study.plan import ACTIVE, WITH_DEVELOPMENT, Job, plan_jobs
from boxwrench.study.records import Manifest, Record, RecordFolder
from boxwrench.study.results import Context, TaskFacts
from boxwrench.study.settings import StudySettings
from boxwrench.task import Role, Rows, Task, label_texts

_READ_CLASS_NAMES = ("auto", "tuned", "semi_supervised", "class_names", *ACTIVE)


class Study:
    """Making one checks the task and the settings, and plans the jobs. Nothing slow runs yet."""

    def __init__(
        self,
        task: Task,
        settings: StudySettings,
        label_models: Mapping[str, Any],
        own_recipes: Mapping[str, Any] = {},
        end_model: Any = None,
    ) -> None:
        checks.require_study(task, with_rules=bool(label_models))
        self.task, self.settings = task, settings
        self._kind, self._end_model = kind_named(task.kind), end_model
        self._label_models = {name: _found(choice) for name, choice in label_models.items()}
        self._own_recipes = {name: OwnRecipe(own, task.kind) for name, own in own_recipes.items()}
        self._tuned = {"tuned": make_recipe("tuned")} if settings.recipe == "tuned" else {}
        check_metric(settings.metric, self._kind.metrics(task.classes))
        uses_labels = {
            name: self._kind.make_label_model(choice, len(task.classes), 0).uses_labels
            for name, choice in self._label_models.items()
        }
        self.draws = Draws(task, settings)
        planned = plan_jobs(self.draws.outline, settings, uses_labels)
        run_elsewhere = set(settings.own_recipes) - set(own_recipes)
        self.jobs = [job for job in planned if job.curve not in run_elsewhere]

    def run(
        self, folder: Path, jobs: int = 1, cluster: str | None = None
    ) -> tuple[Manifest, list[Record]]:
        task, (_, features) = self.task, self._shared
        overlaps = seed_overlaps(
            self.draws.outline.sizes, self._facts(), self.settings.budgets_from
        )
        warnings = list(checks.weaknesses(task, self.settings, features, overlaps))
        if self.settings.active and not self.draws.choosable.size:
            warnings.append(
                "The pool has too few labels for --active, which so chooses only among the rows "
                "that the random budgets come from. A project would have more to choose from."
            )
        for message in warnings:
            warn(message)
        records = self.run_jobs(self.jobs, folder, jobs, cluster)
        for message in _first_warnings(records):
            warnings.append(message)
            warn(message)
        curves = {run.curve for record in records for run in record.runs}
        context = Context(
            task=self._facts(),
            settings=self.settings,
            data_hash=digest(self._inputs_hash, task.whole.labels, task.classes),
            versions=package_versions(self.settings.end_model),
            features=features,
            drawn_settings=self._drawn_settings(),
            chosen_from_pool=self.settings.active and bool(self.draws.choosable.size),
            development_labels=len(task.rows_with(Role.DEVELOPMENT)),
            development_curves=[name for name in WITH_DEVELOPMENT if name in curves],
            budget_units=self._budget_units(),
            warnings=warnings,
        )
        test = task.whole.take(self.draws.test)
        manifest = Manifest(
            context=context,
            keys=[record.key for record in records],
            gold=test.labels.tolist(),
            offsets=test.rows.offsets.tolist(),
            test_hash=digest(_hash_rows(test.rows), label_texts(test.labels, task.classes)),
        )
        return manifest, records

    def run_jobs(
        self, planned: Sequence[Job], folder: Path, jobs: int, cluster: str | None
    ) -> list[Record]:
        """Each job's record: from the folder if it is there, or else from running it."""
        stored, assignments = RecordFolder(folder), {}
        for job in planned:
            given = self.draws.labels_of(job)
            key = digest(self._common_hash, job, given.digest(), *self._also_depends_on(job))
            assignments[key] = key, job, given
        records = {key: record for key in assignments if (record := stored.find(key))}
        if missing := [each for key, each in assignments.items() if key not in records]:
            if records:
                progress.note(f"Resuming: {len(records)} of {len(planned)} jobs are already done.")
            shared, _ = self._shared
            threads = not self._own_recipes and is_thread_safe(
                self.settings.recipe, shared.workspace, *self._label_models.values()
            )
            missing.sort(key=lambda each: _turn(each[1]))
            run = partial(parallel_map, jobs=jobs, cluster=cluster, ordered=False, threads=threads)
            with (
                progress.step("Training", sum(len(job.sizes) for _, job, _ in missing)) as advance,
                run(partial(run_job, shared), missing) as finished,
            ):
                for record in finished:
                    stored.add(record)
                    records[record.key] = record
                    advance(len(assignments[record.key][1].sizes))
        return [records[key] for key in assignments]

    def _also_depends_on(self, job: Job) -> list[Any]:
        choice = self._label_models.get(job.label_model or "", "")
        # Nothing can show that a researcher's code is as it was last time, so it always runs.
        has_own_model = is_plug_in(choice) or isinstance(
            self._shared[0].workspace.learner, OwnLearner
        )
        if has_own_model or job.curve in self._own_recipes:
            return [uuid.uuid4().hex]
        if job.curve in _READ_CLASS_NAMES:
            kept = self.task.kept_rules if job.curve == "auto" else None
            return [choice, self.task.classes, self.task.descriptions, kept]
        return [choice]

    @cached_property
    def _shared(self) -> tuple[Shared, dict[str, Any]]:
        settings = self.settings.end_model
        workspace = Workspace.of(self.task, settings, end_model=self._end_model, lazily=False)
        assert workspace.featurizer is not None
        features = workspace.featurizer.describe(workspace.encoded.inputs)
        for_workers = workspace if self._tuned else replace(workspace, featurizer=None)
        recipes = self._tuned | self._own_recipes
        shared = Shared(for_workers, self._label_models, recipes, self.draws.test_by_fold)
        return shared, features

    @cached_property
    def _common_hash(self) -> str:
        return digest(__version__, self._inputs_hash, self.settings.end_model, self._shared[1])

    @cached_property
    def _inputs_hash(self) -> str:
        task, votes = self.task, self.task.whole.votes.as_cast
        return digest(
            _hash_rows(task.whole.rows),
            (len(task.classes), votes.n_rules, votes.has_default),
            *(votes.rows, votes.rules, votes.labels, task.roles, *self.draws.test_by_fold),
        )

    def _drawn_settings(self) -> list[dict[str, Any]]:
        seeds = range(1, self.settings.seeds + 1)
        return [drawn for s in seeds if (drawn := drawn_settings(self.settings.end_model, s))]

    def _facts(self) -> TaskFacts:
        task, votes = self.task, self.task.train.votes.without_default()
        return TaskFacts(
            name=task.name,
            kind=task.kind,
            classes=list(task.classes),
            rows={"train": len(task.train), "valid": len(task.valid), "test": len(task.test)},
            folds=None if task.folds is None else len(self.draws.test_by_fold),
            rules=votes.n_rules,
            coverage=len(np.unique(task.train.rows.owners(votes.rows))) / len(task.train),
        )

    def _budget_units(self) -> dict[int, dict[str, int]]:
        """Each budget's cost in the kind's other units, as a mean over seeds."""
        costs: dict[int, list[dict[str, int]]] = {}
        for job in (job for job in self.jobs if job.curve == "supervised"):
            [budget] = self.draws.labels_of(job).budgets
            if units := self._kind.units(budget.values, budget.offsets):
                costs.setdefault(job.sizes[0], []).append(units)
        return {
            size: {unit: round(sum(cost[unit] for cost in each) / len(each)) for unit in each[0]}
            for size, each in costs.items()
        }


def _turn(job: Job) -> tuple[int, int, bool, int]:
    """`auto` goes on from the paper's fits, so it follows them. Long jobs go first."""
    return job.seed, job.fold, job.curve in _READ_CLASS_NAMES, -len(job.sizes)


def _found(label_model: Any) -> Any:
    """Imported here, so that its code can travel to a cluster. `token-` is for tagging to read."""
    is_reference = isinstance(label_model, str) and not label_model.strip().startswith("token-")
    return PlugIn.of(label_model) if is_reference and is_plug_in(label_model) else label_model


def _first_warnings(records: Sequence[Record]) -> list[str]:
    """Jobs repeat a warning with other counts in it. Keep one of each wording."""
    by_wording: dict[str, str] = {}
    for message in (message for record in records for message in record.warnings):
        by_wording.setdefault("".join(filter(str.isalpha, message)), message)
    return list(by_wording.values())


def _hash_rows(rows: Rows) -> str:
    return digest(rows.for_models().frame.rows())
