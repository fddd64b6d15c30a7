"""Analysing a task's rules."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike, check_page, guarding
from boxwrench.kinds import kind_named
from boxwrench.kinds.tagging.analysis import EntityAnalysis
from boxwrench.loading.source import ReadingOptions, Source, TaskSource
from boxwrench.progress import note
from boxwrench.project.live import Live
from boxwrench.project.settings import is_project
from boxwrench.rules import Pattern, RulesSource, load_rules
from boxwrench.rules.analysis import Analysis
from boxwrench.task import Role, Task
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.tasks import apart_from_pool, load


@checking_keywords
def analyze(
    task: TaskSource,
    *,
    rules: RulesSource | None = None,
    split: str | None = None,
    rule: str | int | None = None,
    examples: int = 10,
    html: PathLike | None = None,
    **reading: Unpack[ReadingOptions],
) -> Analysis | EntityAnalysis:
    """Measure each rule, each class and the majority vote, and say what to do next.

    Args:
        task: A project's folder, a table, a frame, a catalog name, or a WRENCH folder or zip.
        rules: Rules that supply or replace the task's own, in any form that `load_rules` takes.
        split: Measure everything on "development", "train", "valid" or "test". By default, labels
            come from the development rows if there are any, else from validation, and what needs no
            labels is measured on the pool.
        rule: A rule's name, or its number from 1, whose wrong rows go into `detail`.
        examples: How many uncovered rows to show, and how many wrong or tied ones.
        html: Also write the analysis as a page to this file.
    """
    if rules is None and is_project(task):
        rules = Live(Path(str(task))).rules()
    source = Source.of(task, rules, **reading)
    patterns = {}
    with guarding(html):
        if rules is not None and source.transfer is None:  # else they match some other text
            written = load_rules(rules)
            patterns = {each.name: each for each in written.rules if isinstance(each, Pattern)}
            source = replace(source, rules=written)
        loaded = load_for_design(source)
    if not loaded.train.votes.n_rules:
        raise BoxwrenchError(f"{loaded.name} has no rules to analyse. Give some with --rules.")
    reads_valid = split == "valid" or not (split or loaded.development)
    if is_project(task) and reads_valid and loaded.valid:
        if rule is not None:
            raise BoxwrenchError(
                "--rule would show random rows, and a rule that is mended on them flatters the "
                "project's score. First label some rows that `boxwrench next` chooses."
            )
        note("These labels are random ones, which give the project's score, so no row is shown.")
        examples = 0
    elif is_project(task) and split in (None, "development") and loaded.development:
        note("Most of a project's labels are of hard rows, where rules do worse than on others.")
    analysis = kind_named(loaded.kind).analyze(
        loaded, split, rule=rule, examples=examples, patterns=patterns
    )
    if html is not None:
        from boxwrench.report.analysis import write_analysis_page

        check_page(html)
        write_analysis_page(analysis, loaded.name, html)
    return analysis


def load_for_design(source: Source) -> Task:
    """The task with nothing held out, and a table's `valid` rows apart from its `train` rows.

    Only where no other row has a label do the labelled `train` rows stand in for validation.
    """
    task = load(source)
    if is_project(source.data):
        return apart_from_pool(task)
    apart = task.revoking(Role.VALID, task.has(Role.POOL))
    return apart if apart.has(Role.VALID).any() else task
