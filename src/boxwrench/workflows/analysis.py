"""Analysing a task's rules."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from boxwrench.benchmark.catalog import is_catalog_name
from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike, refuse_to_replace
from boxwrench.io.tables import is_table
from boxwrench.kinds.tagging.analysis import EntityAnalysis, analyze_entities
from boxwrench.rules import RulesSource
from boxwrench.rules.analysis import Analysis, analyze_task
from boxwrench.task import Task
from boxwrench.workflows.tasks import TaskSource, load_task
from boxwrench.workflows.transfer import Transfer, inputs_of


def analyze(
    task: TaskSource,
    *,
    rules: RulesSource | None = None,
    split: str | None = None,
    rule: str | int | None = None,
    examples: int = 10,
    html: PathLike | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    split_column: str | None = None,
    encoding: str | None = None,
    transfer: Transfer | str | None = None,
) -> Analysis | EntityAnalysis:
    """Measure each rule, each class and the majority vote, and say what to do next.

    Args:
        task: A catalog name, a WRENCH folder or zip, a table, or a frame. See `load_task`, also
            for `rules` and the last five arguments.
        split: Measure everything on "development", "train", "valid" or "test". By default,
            labels come from the development rows if there are any, else from validation, and
            what needs no labels is measured on the pool.
        rule: A rule's name, or its number from 1, whose wrong rows go into `detail`.
        examples: How many uncovered rows to show, and how many wrong or tied ones.
        html: Also write the analysis as a page to this file.
    """
    if html is not None:
        refuse_to_replace(html, task, rules, *inputs_of(transfer))
    loaded = load_for_design(
        task,
        rules=rules,
        text_column=text_column,
        label_column=label_column,
        split_column=split_column,
        encoding=encoding,
        transfer=transfer,
    )
    if not loaded.train.votes.n_rules:
        raise BoxwrenchError(f"{loaded.name} has no rules to analyse. Give some with --rules.")
    analysis = analyzer_of(loaded)(loaded, split, rule=rule, examples=examples)
    if html is not None:
        from boxwrench.report.analysis import write_analysis_page

        write_analysis_page(analysis, loaded.name, html)
    return analysis


def analyzer_of(task: Task) -> Callable[..., Analysis | EntityAnalysis]:
    return analyze_entities if task.kind == "tagging" else analyze_task


def load_for_design(source: TaskSource, **options: Any) -> Task:
    """The task with nothing held out, and a table's `valid` rows apart from its `train` rows.

    Only where no other row has a label do the labelled `train` rows stand in for validation.
    """
    task = load_task(source, hold_out=False, **options)
    if not is_table(source) or is_catalog_name(source):
        return task
    in_pool = set(task.train.ids)
    apart = [row for row, row_id in enumerate(task.valid.ids) if row_id not in in_pool]
    return replace(task, valid=task.valid.take(apart)) if apart else task
