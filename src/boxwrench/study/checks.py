"""What makes a study impossible, and what weakens its answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from boxwrench.bootstrap import SAME_ROWS
from boxwrench.errors import BoxwrenchError, listed
from boxwrench.folds import text_groups
from boxwrench.kinds import kind_named
from boxwrench.study.settings import StudySettings
from boxwrench.task import Task
from boxwrench.votes import Floats

_FEW_TEST_ROWS = 100
_MUCH_CUT = 0.1


def require_study(task: Task, with_rules: bool = True) -> None:
    if with_rules and not task.train.votes.n_rules:
        raise BoxwrenchError(f"{task.name} has no rules or weak labels. Give some with --rules.")
    if not len(task.valid) or not len(task.test):
        missing = "validation" if not len(task.valid) else "test"
        raise BoxwrenchError(
            f"{task.name} has no labelled {missing} rows. A study needs clean labels to spend and "
            "to score on, besides any that were read to write the rules: `boxwrench sample`, "
            "without --rules and with a new --seed, draws rows to label."
        )
    if len(task.classes) < 2:
        raise BoxwrenchError(
            f"{task.name} has only the class {listed(task.classes)}: two at least."
        )
    if task.folds is not None and len(np.unique(task.folds)) < 2:
        raise BoxwrenchError(f"{task.name} has too few distinct labelled rows to cross-validate.")
    if with_rules and not task.train.votes.covered.any():
        raise BoxwrenchError(
            f"No rule fires on any of the {len(task.train):,} training rows of {task.name}, so "
            "there is nothing for the weak model to learn from."
        )


def weaknesses(
    task: Task, settings: StudySettings, features: dict[str, Any], overlaps: Floats
) -> Iterator[str]:
    yield from _overlaps(task)
    yield from kind_named(task.kind).weaknesses(task, settings.metric)
    if len(task.test) < _FEW_TEST_ROWS:
        yield f"Only {len(task.test)} rows are scored, so every score is rough."
    if settings.seeds == 1:
        yield "With one seed, the intervals leave out how scores vary with the rows labelled."
    elif overlaps.min() >= SAME_ROWS:
        yield (
            "All seeds get much the same rows, so the intervals leave out how scores vary "
            "with the rows labelled. Add smaller budgets, as in --budgets 1/4,1/2,all."
        )
    if features.get("share_cut", 0) > _MUCH_CUT:
        yield (
            f"The encoder reads only {features['token_limit']} tokens of a text, which cuts "
            f"{features['share_cut']:.0%} of the texts."
        )


def _overlaps(task: Task) -> Iterator[str]:
    tested = text_groups(task.test.rows)
    others = {"training": task.train} | ({"validation": task.valid} if task.folds is None else {})
    for name, split in others.items():
        if count := np.isin(tested, text_groups(split.rows)).sum():
            share = f" ({count / len(tested):.1%})" if 1000 * count >= len(tested) else ""
            yield (
                f"{count:,} of the {len(tested):,} test texts{share} "
                f"{'is' if count == 1 else 'are'} also in the {name} split, which can flatter the "
                "scores."
            )
