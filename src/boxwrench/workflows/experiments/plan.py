"""Before anything runs: each study's final settings, its mistakes, what it lacks, and its cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from boxwrench.benchmark.catalog import look_up
from boxwrench.benchmark.experiment_file import Experiment, StudySpec
from boxwrench.benchmark.published import published_curves
from boxwrench.benchmark.published_votes import with_published_votes
from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.own import OwnLearner
from boxwrench.end_models.registry import check_settings
from boxwrench.end_models.schedule import read_schedule
from boxwrench.errors import BoxwrenchError, blaming
from boxwrench.fitting.own import OwnRecipe
from boxwrench.fitting.registry import split_recipes
from boxwrench.io.cache import digest
from boxwrench.kinds import kind_named
from boxwrench.loading.transfer import TRANSLATING, Transfer
from boxwrench.metrics import check_metric
from boxwrench.own_code import by_name, is_plug_in
from boxwrench.study.budgets import parse_budgets
from boxwrench.study.llm_baseline import SAMPLE_ROWS
from boxwrench.study.plan import Job, plan_jobs
from boxwrench.study.saturation import BISECTIONS
from boxwrench.study.settings import StudySettings
from boxwrench.study.verdict import CURVE_NAMES
from boxwrench.workflows.experiments import needs
from boxwrench.workflows.experiments.checks import check_choices, check_curves, check_ranking
from boxwrench.workflows.experiments.options import Options, under
from boxwrench.workflows.experiments.survey import Survey, survey

LEFT_OUT = "Left out by --task."
FACTS = {
    "tasks": ("classes", "train", "valid", "test"),
    "analyze": ("rules", "coverage", "precision"),
    "saturation": ("gold_labels", "oracle", "labels_to_match"),
}

_COMMAND_OF_LLM = {"baseline": "crossover", "labels": "crossover", "rules": "analyze"}


@dataclass(frozen=True, kw_only=True)
class Planned:
    """`shared` counts the fits that an earlier study makes too; `fits` and `steps` the rest."""

    spec: StudySpec
    lacks: str
    unchecked: str = ""  # what it needs, and only running it can show to work
    fits: int = 0
    shared: int = 0
    steps: int = 0
    extras: str = ""


def plan_experiments(experiments: Sequence[Experiment], options: Options) -> list[list[Planned]]:
    """Nothing is downloaded, sent or trained. A mistake in any study stops them all."""
    named = {study.panel for each in experiments for study in each.studies}
    named |= {study.task for each in experiments for study in each.studies}
    check_choices("task in these experiments", options.tasks, sorted(named))
    planner = _Planner(options)
    return [list(planner.plan(experiment)) for experiment in experiments]


def transfer_of(spec: StudySpec, translator: str | None) -> Transfer | None:
    if spec.transfer is None:
        return None
    return Transfer(spec.transfer, translator=translator if spec.transfer in TRANSLATING else None)


class _Planner:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._counted: set[str] = set()
        self._survey = cache(survey)

    def plan(self, experiment: Experiment) -> Iterator[Planned]:
        with blaming(experiment.source):
            check_choices("fact", experiment.facts, FACTS.get(experiment.command, ()))
            check_choices("curve", filter(None, [experiment.challenger]), list(CURVE_NAMES))
            if experiment.rank:
                check_ranking(experiment)
        for spec in experiment.studies:
            with blaming(", ".join(filter(None, [experiment.source, spec.panel, spec.name]))):
                planned = self._plan(experiment, spec)
            yield planned

    def _plan(self, experiment: Experiment, spec: StudySpec) -> Planned:
        command, options = experiment.command, self._options
        is_left_out = bool(options.tasks) and not {spec.task, spec.panel} & set(options.tasks)
        spec = under(options, spec)
        if options.protocol == "paper" and command in ("crossover", "analyze"):
            spec = with_published_votes(spec)
        task = self._survey(spec.task, spec.rules, spec.text_column, spec.label_column)
        settings, kind = _settings(spec, task), kind_named(task.kind)
        published = [entry.metric for entry in experiment.published if entry.is_for(spec)]
        for metric in filter(None, (settings.metric, *experiment.metrics, *published)):
            check_metric(metric, kind.metrics(task.classes))
        if spec.compare_with and not published_curves(spec.compare_with):
            raise BoxwrenchError(f"the paper has no curves for {spec.compare_with!r}.")
        if spec.llm and _COMMAND_OF_LLM[spec.llm] != command:
            raise BoxwrenchError(
                'llm is "baseline" or "labels" for crossover, "rules" for analyze.'
            )
        if command != "crossover" and (spec.label_model, spec.recipe) != ("majority", "paper"):
            raise BoxwrenchError(f"`label_model` and `recipe` are for crossover, not {command}.")
        transfer_of(spec, "any")
        jobs: list[Job] = []
        if command == "crossover":
            uses_labels = {
                name: kind.make_label_model(name, len(task.classes), 0).uses_labels
                for name in by_name(spec.label_model, "label model")
            }
            outline = task.outline(settings)
            if experiment.rank:
                outline = outline._replace(has_development=False)
            jobs = plan_jobs(outline, settings, uses_labels)
            drawn = (*CURVE_NAMES, *settings.own_recipes)
            check_curves(experiment, spec, [job for job in jobs if job.curve in drawn])
        elif command == "saturation":  # the sizes depend on the scores: only their number is known
            runs = np.ndindex(BISECTIONS + 1, spec.seeds, task.outline(settings).n_folds)
            jobs = [Job(curve="oracle", seed=s, fold=f, sizes=(size,)) for size, s, f in runs]
        lacks = LEFT_OUT if is_left_out else needs.lacking(options, spec, trains=bool(jobs))
        inputs = (spec.task, spec.rules, spec.transfer, spec.text_column, settings.end_model)
        drops_development = experiment.rank and task.has_development
        draw = (bool(spec.per_class), spec.budgets_from == "train", drops_development)
        keyed = {digest(inputs, draw, job): job for job in jobs}
        new = [job for key, job in keyed.items() if key not in self._counted]
        self._counted.update(() if lacks else keyed)
        fits = sum(sum(_stages(job)) for job in new)
        return Planned(
            spec=spec,
            lacks=lacks,
            unchecked="" if lacks else ", ".join(needs.unchecked(options, spec, bool(jobs))),
            fits=fits,
            shared=sum(sum(_stages(job)) for job in jobs) - fits,
            steps=sum(_steps(job, settings.end_model) for job in new),
            extras=", ".join(_extras(spec, task)),
        )


def _settings(spec: StudySpec, task: Survey) -> StudySettings:
    model = EndModelSettings(
        name=spec.end_model or "linear",
        encoder=spec.encoder,
        metric=spec.metric or task.metric,
        max_steps=spec.max_steps,
        options=spec.end_model_options,
    )
    if is_plug_in(model.name):
        OwnLearner(model.name, model, len(task.classes))
    else:  # a lack of PyTorch is no mistake in the file
        (read_schedule if model.name == "transformer" else check_settings)(model)
    ours, own = split_recipes(spec.recipe)
    same = ("per_class", "budgets_from", "seeds", "margin", "oracle")
    return StudySettings(
        end_model=model,
        llm_labels=spec.llm == "labels",
        recipe=ours,
        own_recipes=tuple(OwnRecipe(choice, task.kind).name for choice in own.values()),
        budgets=parse_budgets(spec.budgets),
        **{name: getattr(spec, name) for name in same},
    )


def _stages(job: Job) -> tuple[int, int]:
    """How often the job trains on a whole pool, and how often on a budget."""
    if job.curve == "oracle":
        return 1, 0
    return int(job.curve == "weak"), len(job.sizes) * (2 if job.equal_cost else 1)


def _steps(job: Job, model: EndModelSettings) -> int:
    """The most gradient steps of a transformer; early stopping makes them fewer."""
    if model.name != "transformer":
        return 0
    schedule, (on_pool, on_budget) = read_schedule(model, job.seed), _stages(job)
    refined = on_budget * (job.curve == "weak" and schedule.method != "plain")
    return (
        on_pool * schedule.weak_steps
        + refined * schedule.refine_steps
        + on_budget * schedule.clean_steps
    )


def _extras(spec: StudySpec, task: Survey) -> Iterator[str]:
    if needs.needs_files(spec) and look_up(spec.task)[1].url:
        yield "a download"
    if spec.transfer in TRANSLATING:
        yield f"up to {sum(task.sizes):,} translations"
    if spec.llm == "baseline":
        yield f"{min(SAMPLE_ROWS, task.sizes[-1])} chat requests"
    elif spec.llm == "labels":
        yield f"{min(SAMPLE_ROWS, task.sizes[-1])} chat requests, and one for each budgeted row"
    elif spec.llm:
        yield "chat requests for one round of rules"
