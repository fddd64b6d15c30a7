"""The routes that use a translator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.rules.classes import ClassIndex
from boxwrench.rules.ruleset import RuleSet
from boxwrench.task import Role, Rows, Split, Task
from boxwrench.transfer.parallel import with_same_classes
from boxwrench.votes import Ints, Votes

Translate = Callable[[Sequence[str]], list[str]]


def translated(rows: Rows, translate: Translate) -> Rows:
    """The rows with their text translated, and any other fields as they were."""
    if rows.form != "text":
        raise BoxwrenchError("Rows with entities cannot be translated: their positions are lost.")
    return Rows(rows.frame.with_columns(text=pl.Series(translate(rows.texts), dtype=pl.String)))


@dataclass(frozen=True, eq=False)
class _TranslatingRules(RuleSet):
    translate: Translate = field(kw_only=True)

    def _cast(
        self, rows: Rows, index: ClassIndex, may_add: bool, matched: tuple[Ints, Ints] | None = None
    ) -> Votes:
        # Any matches that were found before are of the untranslated texts.
        return super()._cast(translated(rows, self.translate), index, may_add)


def translate_then_apply(rules: RuleSet, translate: Translate) -> RuleSet:
    """Rules that read each row in translation. The row itself keeps its text."""
    return _TranslatingRules.copy_of(rules, translate=translate)


def translate_at_inference(task: Task, source: Task, rules: RuleSet, translate: Translate) -> Task:
    """Learn from `source`, in the rules' language, and score on `task`'s translated test rows."""
    task, source = with_same_classes(task, source)
    rows = translated(task.test.rows, translate)
    test = replace(task.test, rows=rows, votes=rules.apply(rows, task.classes))
    source = source.revoking(Role.TEST).without_unused()
    source = replace(source, name=task.name, metric=task.metric, row_folds=None)
    return source.extended(test, Role.TEST)


def augment(task: Task, source: Task, translate: Translate) -> Task:
    """Add `source`'s weakly labelled pool rows, translated into `task`'s language."""
    task, source = with_same_classes(task, source)
    voted = source.train.take(np.flatnonzero(source.train.votes.covered))
    return _with_more_pool(
        task, replace(voted, rows=translated(voted.rows, translate)), source.name
    )


def borrow(task: Task, foreign: Task, rules: RuleSet, translate: Translate) -> Task:
    """The reverse of `augment`: add `foreign`'s pool rows, translated into the rules' language."""
    task, foreign = with_same_classes(task, foreign)
    rows = translated(foreign.train.rows, translate)
    more = replace(foreign.train, rows=rows, votes=rules.apply(rows, task.classes))
    return _with_more_pool(task, more, foreign.name)


def _with_more_pool(task: Task, more: Split, origin: str) -> Task:
    # Two tables may hold the same message in two languages, once as a test row.
    held_out = {*task.valid.rows.fingerprints(), *task.test.rows.fingerprints()}
    more = more.take([i for i, mark in enumerate(more.rows.fingerprints()) if mark not in held_out])
    more = replace(more, ids=[f"{origin}:{row_id}" for row_id in more.ids])
    return task.extended(more, Role.POOL)
