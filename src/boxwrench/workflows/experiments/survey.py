"""What a plan needs to know of a task. The catalog tells it without any download."""

from dataclasses import dataclass

from boxwrench.benchmark.catalog import is_catalog_name, look_up, own_rules
from boxwrench.benchmark.published_votes import rules_source
from boxwrench.rules import load_rules
from boxwrench.study.budgets import budget_sizes
from boxwrench.study.draws import Draws
from boxwrench.study.plan import Outline
from boxwrench.study.settings import StudySettings
from boxwrench.task import Task
from boxwrench.workflows.tasks import load_task


@dataclass(frozen=True)
class Survey:
    """`sizes` counts the train, valid and test rows. `task` is None for one from the catalog."""

    kind: str
    metric: str
    classes: tuple[str, ...]
    sizes: tuple[int, ...]
    has_development: bool = False
    has_names: bool = False
    task: Task | None = None

    def outline(self, settings: StudySettings) -> Outline:
        if self.task is not None:
            return Draws(self.task, settings).outline
        n_gold, n_valid, _ = self.sizes
        budgets = sorted(count * len(self.classes) for count in settings.per_class)
        budgets = budgets or budget_sizes(settings, n_valid, n_gold)
        return Outline(self.kind, budgets, 1, n_gold, self.has_development, self.has_names)


def survey(
    name: str, rules: str | None, text_column: tuple[str, ...], label_column: str | None
) -> Survey:
    given = rules_source(rules)
    if not is_catalog_name(name) or text_column or label_column:
        task = load_task(name, rules=given, text_column=text_column, label_column=label_column)
        sizes = len(task.train), len(task.valid), len(task.test)
        return Survey(task.kind, task.metric, task.classes, sizes, task=task)
    entry, source = look_up(name)[0], given or own_rules(name)
    return Survey(
        entry.kind,
        entry.metric,
        classes=tuple(map(str, range(entry.classes))),
        sizes=tuple(entry.sizes),
        has_development=source is not None and bool(load_rules(source).development),
        has_names=entry.form == "text",
    )
