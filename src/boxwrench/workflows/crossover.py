"""The crossover study, from a task to its results and report."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import msgspec

from boxwrench import progress
from boxwrench.benchmark.published import published_curves
from boxwrench.end_models.base import make_settings
from boxwrench.errors import BoxwrenchError
from boxwrench.fitting.registry import split_recipes
from boxwrench.io.files import PathLike, check_own_files, guarding
from boxwrench.io.parallel import check_placement
from boxwrench.kinds import kind_named
from boxwrench.loading.source import TaskSource
from boxwrench.own_code import by_name
from boxwrench.report.study import REPORT_FILES, write_report
from boxwrench.rules import RulesSource
from boxwrench.services.chat import ChatModel
from boxwrench.study import elsewhere
from boxwrench.study.budgets import BudgetsSource, parse_budgets
from boxwrench.study.llm_baseline import SAMPLE_ROWS, label_budgets, score_chat_model
from boxwrench.study.records import RecordFolder
from boxwrench.study.results import Context, Results
from boxwrench.study.runner import Study
from boxwrench.study.scoring import score_study
from boxwrench.study.settings import DEFAULT_MARGIN, StudySettings
from boxwrench.task import Task
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.options import FitOptions, read_options
from boxwrench.workflows.reporting import RESULTS_FILE, write_results
from boxwrench.workflows.tasks import load


@checking_keywords
def crossover(
    task: TaskSource,
    *,
    rules: RulesSource | None = None,
    out: PathLike | None = None,
    shared: PathLike | None = None,
    budgets: BudgetsSource = None,
    per_class: BudgetsSource = None,
    budgets_from: str = "valid",
    seeds: int = 5,
    margin: float = DEFAULT_MARGIN,
    oracle: bool = False,
    active: bool = False,
    recipe: Any = "auto",
    label_model: Any = "majority",
    write_rows: PathLike | None = None,
    predictions: PathLike | Sequence[PathLike] | None = None,
    llm_baseline: str | None = None,
    llm_shots: int = 0,
    llm_rows: int = SAMPLE_ROWS,
    llm_labels: bool = False,
    max_requests: int | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    **options: Unpack[FitOptions],
) -> Results:
    """Find what the rules add to the model that `train` saves, in score and in clean labels.

    Printing the result gives the verdict. `help(type(results))` describes its fields.

    Args:
        task: A project's folder, a table, a frame, a catalog name, or a WRENCH folder or zip.
        rules: Rules that supply or replace the task's own, in any form that `load_rules` takes.
        out: A folder for results.json, the report, and the records from which a study resumes.
        shared: A folder for the records of several studies, so that none repeats another's runs.
        budgets: Numbers of clean labels, as counts (62) or shares of the validation split (0.25),
            so 1 is one label and 1.0 is all. By default 1/16, 1/8, 1/4, 1/2 and all of it.
        per_class: Budgets as numbers of labels for each class, in place of `budgets`. A rare class
            gives what it has.
        budgets_from: "valid"; "both", which goes on into gold training rows; or "train".
        seeds: How many times the clean labels are drawn.
        margin: The lead that counts as caught up.
        oracle: Also train on all gold training labels.
        active: Add curves in which labels are chosen as in a project, with the rules and without.
            They choose among the gold training rows or, if those are too few, the validation rows.
        recipe: "auto" runs what `train` does, with the rules and without, beside the paper's three
            curves. "tuned" adds the curve of a fine-tuned encoder. "paper" runs only the three, and
            so gives no `worth`. A recipe of your own adds its curve: see `boxwrench.plugins`. Give
            several as for `label_model`.
        label_model: A name, class or instance. A list of them, or a mapping from your own names to
            them, compares them on the same budgets and seeds.
        write_rows: A folder for the texts, the votes and each budget's labels, for a method that
            runs elsewhere.
        predictions: Tables of what such methods predict. Each adds a curve, named as its file is.
        llm_baseline: A chat model to score on a sample of the test rows.
        llm_shots: How many labelled rows the chat model is shown first.
        llm_rows: The size of that sample.
        llm_labels: Add the curve of an end model for which the chat model labels the budgets.
        max_requests: The most requests to send to the chat model.
        jobs: The number of local processes to run in.
        cluster: The address of a Dask scheduler to run on.
    """
    check_placement(jobs, cluster)
    if llm_baseline is None and (llm_shots, llm_rows, llm_labels) != (0, SAMPLE_ROWS, False):
        raise BoxwrenchError(
            "--llm-shots, --llm-rows and --llm-labels need a model: add --llm-baseline MODEL."
        )
    chat = None if llm_baseline is None else ChatModel(llm_baseline, max_requests)
    label_models = by_name(label_model, "label model")
    ours, own_recipes = split_recipes(recipe)
    files = [predictions] if isinstance(predictions, str | os.PathLike) else predictions or ()
    source, model = read_options(task, rules, options)
    settings = make_settings(
        StudySettings,
        end_model=model,
        label_models=tuple(label_models),
        budgets=parse_budgets(budgets),
        per_class=_counts(per_class),
        budgets_from=budgets_from,
        seeds=seeds,
        margin=margin,
        oracle=oracle,
        active=active,
        llm_labels=llm_labels,
        recipe=ours,
        own_recipes=(*own_recipes, *map(elsewhere.curve_name, files)),
    )
    if out is not None:
        check_own_files(out, RESULTS_FILE, *REPORT_FILES)
    loaded = load(source, for_study=True)
    model = model.for_task(loaded)
    settings = msgspec.structs.replace(settings, end_model=model)
    study = Study(loaded, settings, label_models, own_recipes, options.get("end_model"))
    with guarding(out and Path(out, "methods.csv")):
        brought = [elsewhere.read_predictions(study, file) for file in files]
    if write_rows is not None:
        elsewhere.write_rows(study, write_rows)
    baseline = score_chat_model(loaded, chat, model.metric, llm_shots, llm_rows) if chat else {}
    if chat and llm_labels:
        [line] = baseline.values()
        line.note += f". {label_budgets(study, chat)}"
    with tempfile.TemporaryDirectory(prefix="boxwrench-") as scratch:
        manifest, records = study.run(Path(shared or out or scratch), jobs, cluster)
    manifest.keys += [record.key for record in brought]
    records += brought
    _add_background(manifest.context, loaded)
    manifest.context.references |= baseline
    with progress.step("Estimating what the rules add"):
        results = score_study(manifest, records)
    if out is not None:
        RecordFolder(Path(out)).finish(manifest, records if shared else brought)
        write_results(results, Path(out))
        for name in REPORT_FILES:  # an earlier study here may have drawn more figures
            (Path(out) / name).unlink(missing_ok=True)
        write_report(results, Path(out))
    return results


def _counts(given: BudgetsSource) -> tuple[int, ...]:
    parsed = parse_budgets(given)
    if any(isinstance(count, float) for count in parsed):
        raise BoxwrenchError("--per-class takes whole numbers of labels, as in 5,50.")
    return tuple(map(int, parsed))


def _add_background(context: Context, task: Task) -> None:
    """What the report shows beside the runs: the rules' analysis, and the paper's curves."""
    context.analysis = kind_named(task.kind).analyze(task).to_dict()
    if published := published_curves(task.name, context.settings.metric):
        context.published = msgspec.to_builtins(published)
