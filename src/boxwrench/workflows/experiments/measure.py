"""One study of an experiment, run by the command that it names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from boxwrench.benchmark.catalog import is_catalog_name, own_rules, read_catalog_task
from boxwrench.benchmark.experiment_file import THE_PAPER, Experiment, StudySpec
from boxwrench.benchmark.published import PublishedCurves, published_curves
from boxwrench.benchmark.published_votes import rules_source
from boxwrench.errors import BoxwrenchError, counted, warn
from boxwrench.io.cache import digest
from boxwrench.rules import RuleSet, load_rules
from boxwrench.study.experiment import Curve, Outcome
from boxwrench.study.records import RecordFolder
from boxwrench.study.results import Crossover, Point, Results
from boxwrench.study.scoring import crossover_of
from boxwrench.study.verdict import crossover_line, unit_of, verdict
from boxwrench.workflows.analysis import analyze
from boxwrench.workflows.crossover import crossover
from boxwrench.workflows.experiments.options import Options
from boxwrench.workflows.experiments.plan import FACTS, Planned, transfer_of
from boxwrench.workflows.saturation import saturation
from boxwrench.workflows.suggesting import suggest
from boxwrench.workflows.tasks import load_task

STUDIES = "studies"

_OF_SATURATION = ("seeds", "metric", "margin", "end_model", "encoder", "max_steps")
_OF_CROSSOVER = (
    *_OF_SATURATION,
    *("rules", "label_model", "recipe", "budgets", "per_class", "budgets_from", "oracle"),
)


class Bench:
    """Runs studies into one folder. Those that several experiments have run once."""

    def __init__(self, out: Path, options: Options) -> None:
        self._out, self._options = out, options
        self._finished: dict[Path, Results] = {}

    def measure(self, experiment: Experiment, planned: Planned) -> Outcome:
        spec = planned.spec
        outcome = Outcome(panel=spec.panel, name=spec.name, task=spec.task, not_run=planned.lacks)
        if planned.lacks:
            return outcome
        if experiment.command in ("crossover", "analyze"):
            outcome.rules = _whose_rules(spec, self._options.llm)
        try:
            if experiment.command == "crossover":
                self._add_curves(outcome, experiment, spec)
            else:
                self._add_facts(outcome, experiment, spec)
        except BoxwrenchError as error:  # such as a download, a key or a quota
            outcome.not_run, outcome.error = "It stopped with an error.", str(error)
        return outcome

    def _add_curves(self, outcome: Outcome, experiment: Experiment, spec: StudySpec) -> None:
        arguments = _arguments(spec, _OF_CROSSOVER)
        arguments["rules"] = rules_source(spec.rules)
        arguments["llm_baseline"] = self._options.llm if spec.llm else None
        arguments["transfer"] = transfer_of(spec, self._options.translator)
        if spec.llm == "labels":
            arguments["llm_labels"] = True
        folder = self._folder(spec, arguments | ({"rank": True} if experiment.rank else {}))
        if folder not in self._finished:
            if experiment.rank:
                arguments["rules"] = _without_development(arguments["rules"], spec.task)
            self._finished[folder] = crossover(
                spec.task, out=folder, shared=self._out, **arguments, **self._placement
            )
        results = self._finished[folder]
        if experiment.rank and results.development_labels:
            raise BoxwrenchError(
                f"{spec.task} has {counted(results.development_labels, 'chosen label')}, which "
                "only some methods train on, so a ranking would be unfair. Rank on a table of "
                "random labels."
            )
        shown = spec.curves or [c for c in results.curves if c != "supervised_equal_cost"]
        shown = [name for name in shown if name in results.curves]
        rivals = ("weak", "cft") if experiment.challenger else ()
        for metric in experiment.metrics or [results.metric]:
            paper = _papers_curves(spec, results, metric)
            published = _published(experiment, spec, paper, metric, results.metric)
            outcome.curves += [_curve(name, metric, results.curves[name]) for name in shown]
            outcome.curves += [
                curve
                for curve in published
                if curve.name in (*shown, *rivals) and len(curve.mean) == len(results.budgets)
            ]
            if paper:
                outcome.published_with = f"{paper.end_model} and {paper.rules}"
        task, settings = results.task, results.settings
        outcome.rules += f"; {task.rules:,}, which cover {task.coverage:.0%} of the pool"
        encoder = results.features.get("encoder") or "none"
        outcome.model = f"{_model(spec, encoder)}, label model {settings.label_models[0]}"
        outcome.budgets, outcome.unit = results.budgets, unit_of(results)
        outcome.metric, outcome.worth = results.metric, results.worth
        outcome.crossover, outcome.verdict = _verdict(results, shown, folder)
        outcome.references = {
            name: line for name, line in results.references.items() if name != "largest_class"
        }
        outcome.report = (folder / "report.html").relative_to(self._out).as_posix()
        outcome.warnings, outcome.seconds = results.warnings, results.seconds

    def _add_facts(self, outcome: Outcome, experiment: Experiment, spec: StudySpec) -> None:
        command = experiment.command
        found: tuple[float | None, ...]
        if command == "tasks":
            is_known = is_catalog_name(spec.task)
            task = (
                read_catalog_task(spec.task) if is_known else load_task(spec.task, **_columns(spec))
            )
            found = (len(task.classes), len(task.train), len(task.valid), len(task.test))
        elif command == "analyze":
            found = self._analyze(spec)
        else:
            arguments = _arguments(spec, _OF_SATURATION)
            folder = self._folder(spec, arguments)
            point = saturation(spec.task, out=folder, **arguments, **self._placement)
            found = (point.oracle.labels, point.oracle.mean, point.labels)
            points = [*sorted(point.trials, key=lambda trial: trial.labels), point.oracle]
            outcome.budgets, outcome.unit = [each.labels for each in points], "gold labels"
            outcome.curves = [_curve("supervised", point.settings.metric, points)]
            outcome.model, outcome.verdict = _model(spec, spec.encoder or "default"), str(point)
        shown = experiment.facts or FACTS[command]
        facts = dict(zip(FACTS[command], found, strict=True))
        outcome.facts = {name: value for name in shown if (value := facts[name]) is not None}
        for entry in experiment.published:
            outcome.published_facts |= entry.facts if entry.is_for(spec) else {}

    def _analyze(self, spec: StudySpec) -> tuple[int, float, float | None]:
        rules = rules_source(spec.rules)
        if spec.llm:  # as the paper does: one round, and no rule is dropped
            asked: dict[str, Any] = {"llm": self._options.llm, "rounds": 1, "drop_bad_rules": False}
            rules = suggest(spec.task, **asked, **_columns(spec)).rules
        transfer = transfer_of(spec, self._options.translator)
        found = analyze(spec.task, rules=rules, split="test", transfer=transfer, **_columns(spec))
        return len(found.rules), found.coverage, found.precision

    @property
    def _placement(self) -> dict[str, Any]:
        return {"jobs": self._options.jobs, "cluster": self._options.cluster}

    def _folder(self, spec: StudySpec, arguments: dict[str, Any]) -> Path:
        name = re.sub(r"[^\w-]+", "-", Path(spec.task).stem)[:40]
        return self._out / STUDIES / f"{name}-{digest(spec.task, arguments)[:8]}"


def _verdict(results: Results, shown: list[str], folder: Path) -> tuple[Crossover | None, str]:
    """From the curves that the experiment shows, and no others."""
    found, sentences = None, []
    if (worth := results.worth) and {worth.curve, worth.opponent} <= set(shown):
        sentences.append(verdict(results, worth)[0])
    if "supervised" in shown and (rivals := [name for name in ("weak", "cft") if name in shown]):
        found = results.crossover
        if len(rivals) == 1:
            found = crossover_of(*RecordFolder(folder).read_all(), rivals)
        sentences.append(crossover_line(found, results, rivals))
    return found, " ".join(sentences)


def _without_development(rules: Any, task: str) -> RuleSet | None:
    """Only our recipes train on the rows that were read to write rules: unfair in a ranking."""
    rules = rules or (own_rules(task) if is_catalog_name(task) else None)
    return None if rules is None else replace(load_rules(rules), development=())


def _columns(spec: StudySpec) -> dict[str, Any]:
    return {"text_column": spec.text_column or None, "label_column": spec.label_column}


def _arguments(spec: StudySpec, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(spec, name) for name in (*names, "end_model_options")} | _columns(spec)


def _whose_rules(spec: StudySpec, llm: str | None) -> str:
    if spec.rules_by:
        whose = spec.rules_by
    elif spec.llm == "rules":
        whose = f"written by {llm}"
    elif spec.rules:
        whose = f"those of {Path(spec.rules).name}"
    elif is_catalog_name(spec.task) and own_rules(spec.task):
        whose = "boxwrench's own, model-written"
    else:
        whose = "those that come with the data"
    return f"{whose}, by the route {spec.transfer}" if spec.transfer else whose


def _model(spec: StudySpec, encoder: str) -> str:
    options = spec.end_model_options | {"max_steps": spec.max_steps}
    chosen = [f"{name} {value}" for name, value in options.items() if value is not None]
    seeds = counted(spec.seeds, "seed")
    return ", ".join([f"{spec.end_model}, encoder {encoder}", *chosen, seeds])


def _curve(name: str, metric: str, points: list[Point]) -> Curve:
    scores = np.array([point.metrics.get(metric, point.scores) for point in points])
    mean, std = scores.mean(axis=1).round(6).tolist(), scores.std(axis=1).round(6).tolist()
    return Curve(name=name, metric=metric, mean=mean, std=std, scores=scores.round(6).tolist())


def _papers_curves(spec: StudySpec, results: Results, metric: str) -> PublishedCurves | None:
    """They fit a study on the paper's budgets, in the rules' own language."""
    paper = published_curves(spec.compare_with or spec.task, metric)
    if paper is None or spec.budgets or spec.transfer or spec.budgets_from != "valid":
        return None
    sizes = [point.labels for point in paper.curves["cft"]]
    if spec.per_class:
        asked = [count * len(results.task.classes) for count in sorted(spec.per_class)]
        return paper if asked == sizes else None
    fits = len(sizes) == len(results.budgets) and np.allclose(results.budgets, sizes, rtol=0.1)
    if spec.compare_with and not fits:
        warn(f"{spec.panel}: the paper's curves are left out, as its budgets were {sizes}.")
    return paper if fits else None


def _published(
    experiment: Experiment, spec: StudySpec, paper: PublishedCurves | None, metric: str, own: str
) -> Iterator[Curve]:
    """The paper's curves, unless the file replaces them, and then the file's values."""
    given = [e for e in experiment.published if e.is_for(spec) and (e.metric or own) == metric]
    for name, points in paper.curves.items() if paper else ():
        if not any(entry.curve == name and entry.by == THE_PAPER for entry in given):
            mean, std = [p.mean for p in points], [p.std for p in points]
            yield Curve(name=name, metric=metric, mean=mean, std=std, by=THE_PAPER)
    for entry in given:
        mean, std = list(entry.mean), list(entry.std)
        yield Curve(name=entry.curve, metric=metric, mean=mean, std=std, by=entry.by)
