"""Before anything runs: each study's final settings, its mistakes, what it lacks, and its cost."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
import numpy as np

from boxwrench.benchmark.catalog import is_catalog_name, look_up
from boxwrench.benchmark.download import is_at_hand
from boxwrench.benchmark.experiment_file import Experiment, StudySpec
from boxwrench.benchmark.published import published_curves
from boxwrench.benchmark.published_votes import with_published_votes
from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.own import OwnLearner
from boxwrench.end_models.registry import check_settings
from boxwrench.end_models.schedule import read_schedule
from boxwrench.errors import BoxwrenchError, blaming, did_you_mean, listed, require
from boxwrench.fitting.own import OwnRecipe
from boxwrench.fitting.registry import split_recipes
from boxwrench.io.cache import digest
from boxwrench.io.parallel import check_placement
from boxwrench.kinds import kind_named
from boxwrench.loading.transfer import TRANSLATING, Transfer
from boxwrench.metrics import check_metric
from boxwrench.own_code import by_name, is_plug_in
from boxwrench.study.budgets import parse_budgets
from boxwrench.study.llm_baseline import SAMPLE_ROWS
from boxwrench.study.plan import Job, plan_jobs
from boxwrench.study.ranking import OPPONENTS
from boxwrench.study.saturation import BISECTIONS
from boxwrench.study.settings import StudySettings
from boxwrench.study.verdict import CURVE_NAMES
from boxwrench.workflows.experiments import needs
from boxwrench.workflows.experiments.survey import Survey, survey

PROTOCOLS = ("fast", "paper")
LEFT_OUT = "Left out by --task."
FACTS = {
    "tasks": ("classes", "train", "valid", "test"),
    "analyze": ("rules", "coverage", "precision"),
    "saturation": ("gold_labels", "oracle", "labels_to_match"),
}

_COMMAND_OF_LLM = {"baseline": "crossover", "labels": "crossover", "rules": "analyze"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `reproduce` that bear on every study."""

    protocol: str = "fast"
    tasks: Sequence[str] = ()
    seeds: int | None = None
    encoder: str | None = None
    max_steps: int | None = None
    translator: str | None = None
    llm: str | None = None
    device: str | None = None
    allow_cpu: bool = False
    download: bool = True
    jobs: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        check_placement(self.jobs, self.cluster)
        _check_choices("protocol", [self.protocol], PROTOCOLS)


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
    _check_choices("task in these experiments", options.tasks, sorted(named))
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
            _check_choices("fact", experiment.facts, FACTS.get(experiment.command, ()))
            _check_choices("curve", filter(None, [experiment.challenger]), list(CURVE_NAMES))
            if experiment.rank:
                _check_ranking(experiment)
        for spec in experiment.studies:
            with blaming(", ".join(filter(None, [experiment.source, spec.panel, spec.name]))):
                planned = self._plan(experiment, spec)
            yield planned

    def _plan(self, experiment: Experiment, spec: StudySpec) -> Planned:
        command, options = experiment.command, self._options
        is_left_out = bool(options.tasks) and not {spec.task, spec.panel} & set(options.tasks)
        spec = _under(options, spec)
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
            _check_curves(experiment, spec, [job for job in jobs if job.curve in drawn])
        elif command == "saturation":  # the sizes depend on the scores: only their number is known
            runs = np.ndindex(BISECTIONS + 1, spec.seeds, task.outline(settings).n_folds)
            jobs = [Job(curve="oracle", seed=s, fold=f, sizes=(size,)) for size, s, f in runs]
        lacks = LEFT_OUT if is_left_out else self._lacks(spec, trains=bool(jobs))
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
            unchecked="" if lacks else ", ".join(self._unchecked(spec, trains=bool(jobs))),
            fits=fits,
            shared=sum(sum(_stages(job)) for job in jobs) - fits,
            steps=sum(_steps(job, settings.end_model) for job in new),
            extras=", ".join(_extras(spec, task)),
        )

    def _lacks(self, spec: StudySpec, trains: bool) -> str:
        options = self._options
        if _needs_files(spec):
            if look_up(spec.task)[1].url is None:
                return "Needs your own copy of the data, under BOXWRENCH_DATA."
            if not options.download:
                return "Needs a download of the data."
        if spec.transfer in TRANSLATING and options.translator is None:
            return "Needs a translator: --translator deepl, with a key, or local."
        if spec.llm and not (options.llm and os.environ.get("OPENAI_BASE_URL")):
            return "Needs a chat model: --llm MODEL, with OPENAI_BASE_URL and its key."
        fine_tunes = trains and spec.end_model == "transformer"
        is_here = fine_tunes and not options.cluster
        names_device = "device" in spec.end_model_options
        if is_here and not (options.allow_cpu or names_device or _has_gpu()):
            return "Needs a GPU and the [torch] extra; or --allow-cpu, which is slow."
        try:
            if spec.transfer in TRANSLATING and options.translator:
                needs.check_translator(options.translator)
            if spec.llm and options.llm:
                needs.check_chat_model(options.llm)
            if trains and options.cluster:
                needs.check_extra("dask")
            if fine_tunes:
                needs.check_extra("torch")
            if is_here and names_device:
                needs.check_device(spec.end_model_options["device"])
        except BoxwrenchError as error:
            return str(error)
        return ""

    def _unchecked(self, spec: StudySpec, trains: bool) -> Iterator[str]:
        if _needs_files(spec):
            yield "the data's download"
        if trains or spec.llm == "rules" or spec.transfer == "encoder":
            yield from (f"the encoder {name}" for name in needs.encoders_not_at_hand(spec))
        if spec.transfer in TRANSLATING:
            yield "the translator"
        if spec.llm:
            yield "the chat model"
        if trains and self._options.cluster:
            yield "the cluster"


def _under(options: Options, spec: StudySpec) -> StudySpec:
    """The study as the protocol and the command's own options change it."""
    # The default method, spelt out, would keep the study from sharing another's records.
    own = {k: v for k, v in spec.end_model_options.items() if (k, v) != ("method", "plain")}
    changes: dict[str, Any] = {"end_model": spec.end_model or "linear", "end_model_options": own}
    if options.protocol == "paper" and spec.end_model in (None, "transformer"):
        changes = {
            "end_model": spec.end_model or "transformer",
            "encoder": spec.paper_encoder or (None if spec.encoder == "none" else spec.encoder),
            "end_model_options": own | {"protocol": "paper"},
        }
    if options.device and changes["end_model"] == "transformer":
        changes["end_model_options"] |= {"device": options.device}
    given = {"seeds": options.seeds, "encoder": options.encoder, "max_steps": options.max_steps}
    if given["encoder"] == "none" and changes["end_model"] == "transformer":
        del given["encoder"]
    changes |= {name: value for name, value in given.items() if value is not None}
    return msgspec.structs.replace(spec, **changes)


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


def _check_choices(what: str, given: Any, known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            choices = f" Choose from {listed(known)}." if known else ""
            hint = did_you_mean(name, known) or choices
            raise BoxwrenchError(f"There is no {what} called {name!r}.{hint}")


def _check_ranking(experiment: Experiment) -> None:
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


def _check_curves(experiment: Experiment, spec: StudySpec, jobs: list[Job]) -> None:
    drawn = sorted({job.curve for job in jobs} | {"cft"})
    _check_choices("curve of this study", spec.curves, drawn)
    budgets = {size for job in jobs for size in job.sizes}
    for entry in experiment.published:
        _check_choices("curve", [entry.curve], list(CURVE_NAMES))
        if entry.is_for(spec) and len(entry.mean) != len(spec.per_class or budgets):
            raise BoxwrenchError(f"the published {entry.curve} needs one mean for each budget.")


def _needs_files(spec: StudySpec) -> bool:
    if not is_catalog_name(spec.task):
        return False
    _, corpus, locale = look_up(spec.task)
    return not is_at_hand(corpus.in_locale(locale) if locale else corpus)


@cache
def _has_gpu() -> bool:
    try:
        torch = require("torch", "torch")
    except BoxwrenchError:
        return False
    return bool(torch.cuda.is_available() or torch.backends.mps.is_available())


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
    if _needs_files(spec) and look_up(spec.task)[1].url:
        yield "a download"
    if spec.transfer in TRANSLATING:
        yield f"up to {sum(task.sizes):,} translations"
    if spec.llm == "baseline":
        yield f"{min(SAMPLE_ROWS, task.sizes[-1])} chat requests"
    elif spec.llm == "labels":
        yield f"{min(SAMPLE_ROWS, task.sizes[-1])} chat requests, and one for each budgeted row"
    elif spec.llm:
        yield "chat requests for one round of rules"
