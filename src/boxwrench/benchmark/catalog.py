"""The benchmark's tasks by name, such as `banking77` or `massive18:zh-CN`."""

from dataclasses import replace
from pathlib import Path

import msgspec

from boxwrench.benchmark.download import locate
from boxwrench.benchmark.entries import CATALOG, FOLDER, Corpus, Entry
from boxwrench.benchmark.readers import READERS
from boxwrench.errors import BoxwrenchError, did_you_mean
from boxwrench.kinds import kind_named
from boxwrench.rules import RuleSet, RulesSource, load_rules
from boxwrench.task import Task
from boxwrench.transfer.parallel import oracle


def is_catalog_name(name: object) -> bool:
    return isinstance(name, str) and name.partition(":")[0] in CATALOG.tasks


def load_catalog_task(name: str, rules: RulesSource | None = None) -> Task:
    """The task with its votes, or with those of `rules` in their place.

    In another locale than the first, the task's own rules vote on the parallel rows that they can
    read (the oracle route). Rules that are given run on the locale's text.
    """
    task = read_catalog_task(name)
    if rules is None and (original := original_of(name)):
        return oracle(task, load_catalog_task(original))
    found = catalog_rules(name, task.classes, rules)
    if found is None:
        return task
    return kind_named(task.kind).rules_for(task, found).apply_to(task, fixed_classes=True)


def read_catalog_task(name: str) -> Task:
    """The task as its corpus has it: with the corpus's votes, if there are any."""
    entry, corpus, locale = look_up(name)
    if locale:
        corpus = corpus.in_locale(locale)
    if entry.label:
        corpus = msgspec.structs.replace(corpus, fields={**corpus.fields, "label": entry.label})
    task = READERS[corpus.reader](corpus, locate(corpus))
    return replace(task, name=name, metric=entry.metric)


def catalog_rules(
    name: str, classes: tuple[str, ...], rules: RulesSource | None = None
) -> RuleSet | None:
    """The given rules or else the task's own, made to vote for its `classes` if they are coarse."""
    source = own_rules(name) if rules is None else rules
    if source is None:
        return None
    if (coarse := look_up(name)[0].coarse) is None:
        return load_rules(source)
    groups: dict[str, list[str]] = {}
    for fine in classes:
        groups.setdefault(fine.partition(coarse.separator)[0], []).append(fine)
    return load_rules(source).refined(groups, coarse.vote)


def original_of(name: str) -> str | None:
    """For a task in a further locale, the name of the same task in its rules' language."""
    _, corpus, locale = look_up(name)
    return name.partition(":")[0] if locale in corpus.locales[1:] else None


def own_rules(name: str) -> Path | None:
    """The rules file that comes with the task, unless it has only votes."""
    entry = look_up(name)[0]
    if entry.coarse:
        return own_rules(entry.coarse.task)
    return FOLDER / entry.rules if entry.rules else None


def look_up(name: str) -> tuple[Entry, Corpus, str | None]:
    """A name's entry, its corpus and, if the corpus has locales, the one that is meant."""
    tasks = CATALOG.tasks
    base, colon, asked = name.partition(":")
    if base not in tasks:
        raise BoxwrenchError(
            f"The catalog has no task {base!r}.{did_you_mean(base, tasks)} "
            "`boxwrench tasks` lists them."
        )
    corpus = CATALOG.corpora[tasks[base].corpus]
    if colon and not corpus.locales:
        raise BoxwrenchError(f"The task {base} has no locales: leave out ':{asked}'.")
    locale = _locale(asked, corpus.locales) if colon else next(iter(corpus.locales), None)
    return tasks[base], corpus, locale


def _locale(asked: str, locales: tuple[str, ...]) -> str:
    key = asked.replace("_", "-").lower()
    matches = [known for known in locales if key in (known.lower(), known.partition("-")[0])]
    if len(matches) != 1:
        raise BoxwrenchError(
            f"{asked!r} does not name one locale. Choose from {', '.join(matches or locales)}."
        )
    return matches[0]
