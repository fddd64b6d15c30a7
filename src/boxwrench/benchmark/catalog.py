"""The benchmark's tasks by name, such as `banking77` or `massive18:zh-CN`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from boxwrench.benchmark.download import locate
from boxwrench.benchmark.entries import FOLDER, Corpus, Entry, catalog
from boxwrench.benchmark.readers import READERS
from boxwrench.errors import BoxwrenchError, did_you_mean, warn
from boxwrench.rules.transfer_parallel import copy_votes, refine_votes
from boxwrench.task import Task


def is_catalog_name(name: object) -> bool:
    return isinstance(name, str) and name.partition(":")[0] in catalog().tasks


def load_catalog_task(name: str, rules: Any = None) -> Task:
    """The task with its votes, or with those of `rules` in their place.

    In another locale than the first, the task's own rules vote on the parallel rows that they can
    read (the oracle route). Rules that are given run on the locale's text.
    """
    entry, corpus, locale = look_up(name)
    if coarse := entry.coarse:
        source = load_catalog_task(":".join([coarse.task, *name.split(":")[1:]]), rules)
        task = read_catalog_task(name)
        parents = [fine.partition(coarse.separator)[0] for fine in task.classes]
        return refine_votes(source, task, parents, seed=0 if coarse.vote == "random" else None)
    if rules is None and entry.rules and locale and locale != corpus.locales[0]:
        return copy_votes(load_catalog_task(name.partition(":")[0]), read_catalog_task(name))
    task = read_catalog_task(name)
    rules = own_rules(name) if rules is None else rules
    if rules is None:
        return task
    from boxwrench.rules import load_rules

    return load_rules(rules).apply_to(task)


def read_catalog_task(name: str) -> Task:
    """The task as its corpus has it: with the corpus's votes, if there are any."""
    entry, corpus, locale = look_up(name)
    if locale:
        corpus = corpus.in_locale(locale)
    if entry.label:
        corpus = msgspec.structs.replace(corpus, fields={**corpus.fields, "label": entry.label})
    task = READERS[corpus.reader](corpus, locate(corpus))
    return replace(task, name=name, metric=entry.metric)


def own_rules(name: str) -> Path | None:
    """The rules file that comes with the task, unless it has only votes."""
    entry = look_up(name)[0]
    if entry.rules and not (FOLDER / entry.rules).exists():
        warn(f"The rules of {name} are missing, so it has only its corpus's votes.")
        return None
    return FOLDER / entry.rules if entry.rules else None


def look_up(name: str) -> tuple[Entry, Corpus, str | None]:
    """A name's entry, its corpus and, if the corpus has locales, the one that is meant."""
    tasks = catalog().tasks
    base, colon, asked = name.partition(":")
    if base not in tasks:
        raise BoxwrenchError(
            f"The catalog has no task {base!r}.{did_you_mean(base, tasks)} "
            "`boxwrench tasks` lists them."
        )
    corpus = catalog().corpora[tasks[base].corpus]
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
