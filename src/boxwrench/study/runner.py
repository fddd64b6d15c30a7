"""Running a study: the shared work once, then whichever jobs have no record yet."""

import inspect
import pickle
import platform
import sys
import uuid
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np

from boxwrench import __version__, progress
from boxwrench.end_models.schedule import drawn_settings
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.cache import digest
from boxwrench.io.parallel import spread
from boxwrench.metrics import check_metric
from boxwrench.study import checks
from boxwrench.study.jobs import (
    AUTO_CURVES,
    Job,
    Shared,
    Unlabelled,
    name_inputs,
    run_job,
    suits_auto,
    weakly_label,
)
from boxwrench.study.kinds import kind_named
from boxwrench.study.plan import Layout, plan_jobs
from boxwrench.study.records import Manifest, Record, RecordFolder
from boxwrench.study.results import Context, TaskFacts
from boxwrench.study.settings import StudySettings
from boxwrench.task import Rows, Task

_PACKAGES = ("numpy", "scipy", "polars", "onnxruntime", "tokenizers")
_MODEL_FIELDS = ("text", "span1", "span2", "entity1", "entity2", "tokens")


class Study:
    """Making one checks the task and the settings, and plans the jobs. Nothing slow runs yet."""

    def __init__(
        self, task: Task, settings: StudySettings, label_models: Mapping[str, Any]
    ) -> None:
        checks.require_study(task, with_rules=bool(label_models))
        if settings.recipe == "auto" and not suits_auto(task, settings.end_model):
            raise BoxwrenchError(
                "--recipe auto is for classification with the linear end model. Leave it out for "
                "tagging, and with --end-model transformer."
            )
        self.task, self.settings = task, settings
        self._kind, self._label_models = kind_named(task.kind), dict(label_models)
        check_metric(settings.metric, self._kind.metrics(task.classes))
        made = {
            name: self._kind.make_label_model(choice, len(task.classes), 0)
            for name, choice in label_models.items()
        }
        self._model_hashes = {name: _hash_label_model(model) for name, model in made.items()}
        self.layout = Layout.of(task)
        uses_labels = {name: model.uses_labels for name, model in made.items()}
        self.jobs = plan_jobs(self.layout, settings, uses_labels)

    def run(
        self, folder: Path, jobs: int = 1, cluster: str | None = None
    ) -> tuple[Manifest, list[Record]]:
        _, features = self._shared
        warnings = list(checks.weaknesses(self.task, self.settings, features))
        for message in warnings:
            warn(message)
        records = self.run_jobs(self.jobs, folder, jobs, cluster)
        for message in _first_warnings(records):
            warnings.append(message)
            warn(message)
        test = self.layout.whole.take(self.layout.test)
        context = Context(
            task=self._facts(),
            settings=self.settings,
            data_hash=digest(self._inputs_hash, self.layout.whole.labels, self.task.classes),
            versions=_versions(self.settings),
            features=features,
            drawn_settings=self._drawn_settings(),
            development_labels=len(self.layout.development),
            budget_units=self._budget_units(),
            warnings=warnings,
        )
        manifest = Manifest(
            context=context,
            keys=[record.key for record in records],
            gold=test.labels.tolist(),
            offsets=test.rows.offsets.tolist(),
            test_hash=digest(_hash_rows(test.rows), [self.task.classes[i] for i in test.labels]),
        )
        return manifest, records

    def run_jobs(
        self, planned: Sequence[Job], folder: Path, jobs: int, cluster: str | None
    ) -> list[Record]:
        shared, features = self._shared
        common = digest(__version__, self._inputs_hash, self.settings.end_model, features)
        keyed = {digest(common, job, *self._also_depends_on(job)): job for job in planned}
        return _run_missing(shared, keyed, RecordFolder(folder), jobs, cluster)

    def _also_depends_on(self, job: Job) -> list[Any]:
        label_model = self._model_hashes.get(job.label_model or "")
        return [label_model, self.task.classes] if job.curve in AUTO_CURVES else [label_model]

    @cached_property
    def _shared(self) -> tuple[Shared, dict[str, Any]]:
        rows, n_classes = self.layout.whole.rows, len(self.task.classes)
        learner = self._kind.make_learner(self.settings.end_model, n_classes, rows.form)
        featurizer = learner.fit_featurizer(rows.take(self.layout.never_tested))
        inputs = featurizer.transform(rows)
        shared = Shared(
            self._kind,
            n_classes,
            learner,
            self._label_models,
            Unlabelled(inputs, self.layout.whole.votes, rows.offsets),
            self.layout.pool,
            self.layout.test_by_fold,
            name_inputs(featurizer, self.task) if self.settings.recipe == "auto" else None,
        )
        return shared, featurizer.describe(inputs)

    def _drawn_settings(self) -> list[dict[str, Any]]:
        seeds = range(1, self.settings.seeds + 1)
        return [drawn for s in seeds if (drawn := drawn_settings(self.settings.end_model, s))]

    @cached_property
    def _inputs_hash(self) -> str:
        layout, votes = self.layout, self.layout.whole.votes
        return digest(
            _hash_rows(layout.whole.rows),
            (len(self.task.classes), votes.n_rules, votes.has_default),
            *(votes.rows, votes.rules, votes.labels, layout.pool, *layout.test_by_fold),
        )

    def _facts(self) -> TaskFacts:
        task, votes = self.task, self.task.train.votes.without_default()
        rows_of_targets = np.repeat(np.arange(len(task.train)), np.diff(task.train.rows.offsets))
        return TaskFacts(
            name=task.name,
            kind=task.kind,
            classes=list(task.classes),
            rows={"train": len(task.train), "valid": len(task.valid), "test": len(task.test)},
            folds=None if task.folds is None else len(self.layout.test_by_fold),
            rules=votes.n_rules,
            coverage=len(np.unique(rows_of_targets[votes.rows])) / len(task.train),
        )

    def _budget_units(self) -> dict[int, dict[str, int]]:
        """Each budget's cost in the kind's other units, as a mean over seeds."""
        costs: dict[int, list[dict[str, int]]] = {}
        for [budget] in (job.budgets for job in self.jobs if job.curve == "supervised"):
            offsets = self.layout.whole.rows.take(budget.rows).offsets
            if units := self._kind.units(np.array(budget.labels), offsets):
                costs.setdefault(budget.size, []).append(units)
        return {
            size: {unit: round(sum(cost[unit] for cost in each) / len(each)) for unit in each[0]}
            for size, each in costs.items()
        }


def _run_missing(
    shared: Shared, keyed: dict[str, Job], folder: RecordFolder, jobs: int, cluster: str | None
) -> list[Record]:
    records = {key: record for key in keyed if (record := folder.find(key))}
    missing = [(key, job) for key, job in keyed.items() if key not in records]
    if missing:
        if records:
            progress.note(f"Resuming: {len(records)} of {len(keyed)} jobs are already done.")
        _announce_duration(shared, [job for _, job in missing])
        work = partial(run_job, shared)
        with (
            progress.step("Training", sum(len(job.budgets) for _, job in missing)) as advance,
            spread(work, missing, jobs=jobs, cluster=cluster, ordered=False) as finished,
        ):
            for record in finished:
                folder.add(record)
                records[record.key] = record
                advance(len(keyed[record.key].budgets))
    return [records[key] for key in keyed]


def _announce_duration(shared: Shared, jobs: Sequence[Job]) -> None:
    budget = max((job.stop_on or job.budgets[-1] for job in jobs), key=lambda one: one.size)
    pool = clean = budget.labelled(shared.rows).examples(shared.n_classes)
    if any(job.label_model for job in jobs):
        model = shared.kind.make_label_model("majority", shared.n_classes, 0)
        with catch_warnings(action="ignore"):
            pool = weakly_label(shared.kind, model, shared.rows.take(shared.pool), [])
    if estimate := shared.learner.estimate_seconds(pool, clean):
        weak, supervised = estimate
        seconds = sum(
            weak if j.stop_on else weak * bool(j.label_model) + supervised * len(j.budgets)
            for j in jobs
        )
        minutes = f"{seconds / 60:.0f} minutes" if seconds > 120 else "a minute or two"
        duration = f"{seconds / 3600:.1f} hours" if seconds > 5400 else minutes
        progress.note(f"Estimated duration on one machine like this: {duration}.")


def _first_warnings(records: Sequence[Record]) -> list[str]:
    """Jobs repeat a warning with other counts in it. Keep one of each wording."""
    by_wording: dict[str, str] = {}
    for message in (message for record in records for message in record.warnings):
        by_wording.setdefault("".join(filter(str.isalpha, message)), message)
    return list(by_wording.values())


def _hash_rows(rows: Rows) -> str:
    fields = ["text"] if rows.form == "text" else [f for f in _MODEL_FIELDS if f in rows.frame]
    return digest(rows.frame.select(fields).rows())


def _hash_label_model(model: Any) -> str:
    """Its settings and, so that an edit to a researcher's own model is noticed, its source."""
    import joblib

    try:
        stated = joblib.hash(model)
    except (pickle.PicklingError, TypeError, AttributeError):
        return uuid.uuid4().hex  # a lambda, say: nothing shows that it is the same as last time
    classes = dict.fromkeys(kind for part in _parts(model) for kind in type(part).__mro__)
    return digest(stated, *map(_source, classes))


def _parts(model: Any) -> Iterable[Any]:
    """It and its attributes, to any depth: wrappers may stand around a researcher's model."""
    found, waiting = {}, [model]
    while waiting:
        if id(part := waiting.pop()) not in found:
            found[id(part)] = part
            waiting += getattr(part, "__dict__", {}).values()
    return found.values()


def _source(kind: type) -> bytes | int | str:
    if kind.__module__.partition(".")[0] in sys.stdlib_module_names - {"__main__"}:
        return kind.__qualname__
    file = getattr(inspect.getmodule(kind), "__file__", None)
    return Path(file).read_bytes() if file and Path(file).is_file() else id(kind)


def _versions(settings: StudySettings) -> dict[str, str]:
    neural = ("torch", "transformers") if settings.end_model.name == "transformer" else ()
    ours = {"boxwrench": __version__, "python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in (*_PACKAGES, *neural)}
