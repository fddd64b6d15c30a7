"""What makes a study impossible, and what weakens its answer."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.study.sampling_check import unlike_pool
from boxwrench.study.settings import StudySettings
from boxwrench.task import Rows, Split, Task

_SKEWED = 0.75
_FEW_TEST_ROWS = 100
_MUCH_CUT = 0.1
_FEW_VOTES = 30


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


def weaknesses(task: Task, settings: StudySettings, features: dict[str, Any]) -> Iterator[str]:
    yield from _overlaps(task)
    if task.kind == "classification":
        yield from _class_weaknesses(task, settings.metric)
        if unlike := unlike_pool(task.train.without_labels(), task.valid):
            yield unlike
    if len(task.test) < _FEW_TEST_ROWS:
        yield f"Only {len(task.test)} rows are scored, so every score is rough."
    if settings.seeds == 1:
        yield "With one seed, the intervals leave out the luck of which rows were labelled."
    if features.get("share_cut", 0) > _MUCH_CUT:
        yield (
            f"The encoder reads only the first {features['token_limit']} tokens, which cuts "
            f"{features['share_cut']:.0%} of the texts."
        )


def _texts(split: Split) -> list[str]:
    return Rows(split.rows.frame.select("text")).fingerprints()


def _overlaps(task: Task) -> Iterator[str]:
    tested = _texts(task.test)
    others = {"training": task.train} | ({"validation": task.valid} if task.folds is None else {})
    for name, split in others.items():
        seen = set(_texts(split))
        if count := sum(text in seen for text in tested):
            share = f" ({count / len(tested):.1%})" if 1000 * count >= len(tested) else ""
            yield (
                f"{count:,} of the {len(tested):,} test texts{share} "
                f"{'is' if count == 1 else 'are'} also in the {name} split, which can flatter the "
                "scores."
            )


def _class_weaknesses(task: Task, metric: str) -> Iterator[str]:
    splits = {"validation split": task.valid, "test split": task.test}
    for name, split in (splits if task.folds is None else {"labelled rows": task.valid}).items():
        if absent := _absent(task.classes, split.labels):
            yield f"No row of the {name} has {absent}."
    if absent := _absent(task.classes, task.train.votes.labels):
        yield f"No rule votes for {absent}, which only clean labels can teach."
    yield from _useless_votes(task.valid, len(task.classes))
    counts = np.bincount(task.test.labels)
    if metric in ("accuracy", "micro_f1", "weighted_f1") and counts.max() >= _SKEWED * counts.sum():
        yield (
            f"The task is very skewed: {counts.max() / counts.sum():.0%} of the test rows are "
            f"{task.classes[counts.argmax()]!r}, so {metric} says little. Try --metric macro_f1."
        )


def _useless_votes(labelled: Split, n_classes: int) -> Iterator[str]:
    votes = labelled.votes.without_default()
    if votes.shares.sum() < _FEW_VOTES:
        return
    right = np.average(votes.labels == labelled.labels[votes.rows], weights=votes.shares)
    class_shares = np.bincount(labelled.labels, minlength=n_classes) / len(labelled)
    chance = np.average(class_shares[votes.labels], weights=votes.shares)
    if right - chance < 0.05 * (1 - chance):
        yield (
            f"The rules' votes are right {right:.0%} of the time on the labelled rows, where "
            f"chance would give {chance:.0%}. Do rules and labels number the classes alike?"
        )


def _absent(classes: Sequence[str], labels: Any) -> str:
    names = [classes[label] for label in np.setdiff1d(np.arange(len(classes)), labels)]
    if len(names) > 1:
        return f"the {len(names):,} classes {listed(names, most=5)}"
    return f"the class {listed(names)}" if names else ""
