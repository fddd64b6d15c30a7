"""The rows that an analysis scores, and those that it shows as examples."""

import sys
from collections.abc import Mapping, Sequence

import numpy as np

from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.rules.analysis.base import Example, RuleDetail
from boxwrench.rules.analysis.records import RuleStatistics
from boxwrench.rules.excerpts import excerpt, places_matched
from boxwrench.rules.patterns import Pattern
from boxwrench.rules.views import shortened, shown_texts
from boxwrench.task import Split, Task, label_texts
from boxwrench.votes import Ints

SPLITS = ("development", "train", "valid", "test")
NO_PATTERNS: Mapping[str, Pattern] = {}
MOST_WRONG = 100  # of one rule's mistakes, unless more examples are asked for
_EXAMPLE_CHARACTERS = 600


def choose_rows(task: Task, name: str | None) -> tuple[str, Split, Split]:
    """A split's name, its rows, and the rows on which to measure what needs no labels.

    Unasked, labels are those of development, else of validation, else none. The other rows are
    then the pool and, if that is small, all but test.
    """
    if name is not None:
        split = _split_named(task, name)
        return name, split, split
    name = "development" if task.development else "valid"
    if not (split := getattr(task, name)):
        pool = task.train.without_labels()
        return "train", pool, pool
    few = len(task.train) < max(len(task.valid), len(split))
    parts = [task.train, task.valid, task.development] if few else [task.train]
    return name, split, Split.concat([part for part in parts if part]).without_labels()


def _split_named(task: Task, name: str) -> Split:
    if name not in SPLITS:
        raise BoxwrenchError(
            f"There is no split {name!r}.{did_you_mean(name, SPLITS)} Use {listed(SPLITS)}."
        )
    if not (split := getattr(task, name)):
        hint = " Draw some with `boxwrench sample`." if name == "development" else ""
        raise BoxwrenchError(f"{task.name} has no {name} rows.{hint}")
    return split


def examples_of(
    split: Split,
    rows: Ints,
    classes: Sequence[str],
    most: int,
    marked: Mapping[str, Pattern] = NO_PATTERNS,
) -> list[Example]:
    """A fixed random few of these rows. One stays among them until it leaves `rows`."""
    order = np.random.default_rng(0).random(len(split))[rows].argsort()
    some = split.take(np.sort(rows[order[: max(most, 0)]]))
    votes, examples = some.votes.without_default().as_cast, []
    labels = label_texts(some.labels, classes)
    for row, text in enumerate(shown_texts(some.rows, sys.maxsize)):
        fired = [votes.rule_names[rule] for rule in np.unique(votes.rules[votes.rows == row])]
        [places] = places_matched([marked[name] for name in fired if name in marked], [text])
        text, places = (
            excerpt(text, places) if places else (shortened(text, _EXAMPLE_CHARACTERS), [])
        )
        examples.append(
            Example(
                id=str(some.ids[row]), text=text, label=labels[row], rules=fired, matches=places
            )
        )
    return examples


def rule_detail(
    rule: RuleStatistics,
    pool: Split,
    labelled: Split,
    wrong: Ints,
    classes: Sequence[str],
    most: int,
    patterns: Mapping[str, Pattern],
) -> RuleDetail[RuleStatistics]:
    """The rule, with the labelled rows that it gets `wrong` and some of its matches in the pool."""
    cast = pool.votes.as_cast
    matches = np.unique(cast.rows[cast.rules == cast.rule_names.index(rule.name)])
    own = {name: pattern for name, pattern in patterns.items() if name == rule.name}
    return RuleDetail(
        rule=rule,
        wrong=examples_of(labelled, wrong, classes, max(most, MOST_WRONG), own),
        matches=examples_of(pool, matches, classes, most, own),
    )


def find_rule(wanted: str | int, names: Sequence[str]) -> int:
    if wanted in names:
        return names.index(wanted)
    typed = str(wanted)
    if typed.isdecimal() and len(typed) < 10 and 1 <= int(typed) <= len(names):
        return int(typed) - 1
    alike = [name for name in names if typed.casefold() in name.casefold()]
    if len(alike) == 1:
        return names.index(alike[0])
    hint = f" It could be {listed(alike)}." if alike else did_you_mean(typed, names)
    raise BoxwrenchError(
        f"No rule is named {typed!r}.{hint} Give a name, or a number from 1 to {len(names)}."
    )
