"""A user's list of classes, with or without descriptions."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.io.tables import Columns, is_frame, is_table, read_table
from boxwrench.io.tables.cells import as_names, column_from_python
from boxwrench.io.tables.label_cells import label_type
from boxwrench.io.tables.table import numbered
from boxwrench.kinds import kind_named
from boxwrench.rules import RuleSet
from boxwrench.task import Task, class_key

# A table or frame with `name` and `description`, names joined by commas, a list, or a mapping.
ClassesSource = Any


def read_classes(source: ClassesSource) -> dict[str, str]:
    """Each class's name, with its description or an empty one."""
    if is_frame(source) or isinstance(source, os.PathLike) or _names_a_file(source):
        pairs = _from_table(source)
    elif isinstance(source, Mapping):
        pairs = list(zip(_as_text(source), _as_text(source.values()), strict=True))
    elif isinstance(source, Iterable):
        names = _as_text(source.split(",") if isinstance(source, str) else source)
        # Numbers in `y` are indices, and a set's order changes from one process to the next.
        pairs = [(name, "") for name in (sorted(names) if isinstance(source, Set) else names)]
    else:
        raise BoxwrenchError(f"`classes` takes the classes' names, not {source!r}.")
    for key, count in Counter(class_key(name) for name, _ in pairs).items():
        if not key:
            raise BoxwrenchError("--classes has a blank name.")
        if count > 1:
            raise BoxwrenchError(f"--classes has {key!r} twice.")
    if not pairs:
        raise BoxwrenchError("--classes names no class.")
    return {name.strip(): text.strip() for name, text in pairs}


def type_of_names(source: ClassesSource) -> type:
    """What predictions should be where no label says: numbers, if the classes were given so."""
    if not isinstance(source, Mapping | Set | list | tuple | range | np.ndarray):
        return str
    return label_type(
        numbered("classes", column_from_python("label", source).to_frame()), Columns()
    )


def declaring(rules: RuleSet | None, classes: Mapping[str, str]) -> RuleSet:
    """The rules, or none, with these classes declared. Rules that declare them keep their order."""
    if rules is not None and rules.declared_classes is not None:
        _require_same(list(classes), rules.declared_classes, "the rules")
        return rules
    return replace(RuleSet(()) if rules is None else rules, declared_classes=tuple(classes))


def described(task: Task, classes: Mapping[str, str]) -> Task:
    _require_same(list(classes), kind_named(task.kind).scored_classes(task.classes), task.name)
    return replace(task, descriptions={class_key(name): text for name, text in classes.items()})


def _as_text(cells: Iterable[Any]) -> list[str]:
    """As a table's cells would be read: None and NaN are blank, and 3.0 is 3."""
    return as_names(column_from_python("classes", list(cells))).fill_null("").to_list()


def _names_a_file(source: object) -> bool:
    if not isinstance(source, str):
        return False
    # Unlike Path.is_file, it accepts a list of names that is too long for a path.
    return os.path.isfile(source) or ("," not in source and is_table(source))  # noqa: PTH113


def _from_table(source: Any) -> list[tuple[str, str]]:
    if not is_frame(source) and not is_table(source):
        raise BoxwrenchError(
            f"{Path(source)} is not a table. --classes takes a table with the column name and, "
            "if you like, description; or names joined by commas."
        )
    table = read_table(source).without_empty_rows()
    if (header := table.find("name")) is None:
        raise BoxwrenchError(
            f"{table.name} needs the column name, and may have description. It has "
            f"{listed(table.frame.columns)}."
        )
    names = as_names(table.frame[header]).fill_null("")
    if (blank := names.str.strip_chars() == "").any():
        raise BoxwrenchError(f"{table.place(blank.arg_true()[0])}: the class has no name.")
    texts = pl.Series([""] * len(table))
    if described_in := table.find("description"):
        texts = table.strings(described_in).fill_null("")
    return list(zip(names, texts, strict=True))


def _require_same(given: Sequence[str], known: Sequence[str], owner: str) -> None:
    given_keys, known_keys = set(map(class_key, given)), set(map(class_key, known))
    if extra := [name for name in given if class_key(name) not in known_keys]:
        raise BoxwrenchError(
            f"--classes has {listed(extra)}, which the classes of {owner} do not include."
            f"{did_you_mean(extra[0], known)}"
        )
    if lacking := [name for name in known if class_key(name) not in given_keys]:
        raise BoxwrenchError(f"--classes lacks {listed(lacking)}, from the classes of {owner}.")
