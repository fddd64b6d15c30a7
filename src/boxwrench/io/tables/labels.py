"""A table's classes: those of its labels and of its rules together."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import polars as pl

from boxwrench.errors import BoxwrenchError, did_you_mean, listed, warn
from boxwrench.io.tables import Table
from boxwrench.io.tables.limits import MAX_CLASSES
from boxwrench.io.tables.table import column_key
from boxwrench.task import UNKNOWN, class_key
from boxwrench.votes import Ints

_MOST_WARNINGS = 10
_LIKELY_HEADERS = ("labels", "category", "class", "intent", "target")


def label_names(table: Table, labels: pl.Series, declared: Sequence[str] | None) -> list[str]:
    """The classes that the labels name, each in its commonest spelling."""
    counts = labels.drop_nulls().value_counts().sort("count", "label", descending=[True, False])
    names = merged(counts["label"].head(10 * MAX_CLASSES).to_list())
    if declared is not None:
        known = set(map(class_key, declared))
        if unknown := [name for name in names if class_key(name) not in known]:
            row = (labels == unknown[0]).arg_true()[0]
            raise BoxwrenchError(
                f"{table.place(row)}: the label {unknown[0]!r} is not one of the classes that the "
                f"rules declare.{did_you_mean(unknown[0], declared)} They are {listed(declared)}."
            )
    if len(names) > MAX_CLASSES:
        raise BoxwrenchError(
            f"{table.name} has over {MAX_CLASSES:,} different labels, which is the limit. "
            "If that column does not hold classes, choose another with --label-column."
        )
    if len(names) > max(100, 0.9 * labels.count()):
        warn(f"Nearly every label in {table.name} is different. Is --label-column the right one?")
    return names


def warn_of_unread_labels(table: Table, of_rules: Sequence[str]) -> None:
    """For a table without a label column: name another that seems to hold the classes."""
    ruled = set(map(class_key, of_rules))
    for column in table.frame:
        texts = column.drop_nulls() if column.dtype == pl.String else pl.Series(dtype=pl.String)
        values = texts.unique(maintain_order=True).head(1000)
        keys = set(map(class_key, values)) - {""}
        if column_key(column.name) in _LIKELY_HEADERS or 2 * len(keys & ruled) > len(keys):
            warn(
                f"{table.name} has no column 'label', so no row counts as labelled. If "
                f"{column.name!r} holds the labels, name it with --label-column."
            )
            return


def merged(*lists: Sequence[str]) -> list[str]:
    """Each class once, as it is first spelled, in alphabetical order."""
    spellings: dict[str, str] = {}
    for names in lists:
        for name in names:
            spellings.setdefault(class_key(name), name)
    return [spellings[key] for key in sorted(spellings)]


def label_indices(labels: pl.Series, classes: Sequence[str]) -> Ints:
    index = {class_key(name): position for position, name in enumerate(classes)}
    of_spelling = {name: index[class_key(name)] for name in labels.drop_nulls().unique()}
    indices = labels.replace_strict(of_spelling, default=UNKNOWN, return_dtype=pl.Int64)
    return indices.cast(pl.Int64).fill_null(UNKNOWN).to_numpy(writable=True)


def warn_of_mismatches(of_labels: Sequence[str], of_rules: Sequence[str]) -> None:
    """Where the labels seem to follow another convention than the rules."""
    labelled, ruled = set(map(class_key, of_labels)), set(map(class_key, of_rules))
    if "-1" in labelled - ruled:
        warn("The label -1 is read as a class. Where a row has no label, leave its cell empty.")
    if min(len(labelled), len(ruled)) > 1 and not labelled & ruled:
        warn(
            f"The labels ({listed(of_labels, 3)}) and the rules ({listed(of_rules, 3)}) have no "
            "class in common. If they mean the same classes, give them the same names."
        )
    warn_of_near_matches(of_labels, of_rules)


def warn_of_near_matches(of_labels: Sequence[str], of_rules: Sequence[str]) -> None:
    for one, other in islice(_near_matches(of_labels, of_rules), _MOST_WARNINGS):
        warn(f"{one!r} and {other!r} are two classes. If they are meant as one, mend the spelling.")


def _near_matches(of_labels: Sequence[str], of_rules: Sequence[str]) -> list[tuple[str, str]]:
    name_of = {class_key(name): name for name in merged(of_labels, of_rules)}
    labelled, ruled = set(map(class_key, of_labels)), set(map(class_key, of_rules))
    pairs = set(_one_slip_apart(list(name_of)))
    # A class with rules but no label, beside one with labels but no rule, needs less likeness.
    for key in sorted(ruled - labelled)[:100]:
        for close in difflib.get_close_matches(key, labelled - ruled, n=1, cutoff=0.8):
            pairs.add((min(key, close), max(key, close)))
    return [
        (name_of[one], name_of[other])
        for one, other in sorted(pairs)
        if _numbers(one) == _numbers(other) and not {one, other} <= labelled & ruled
    ]


def _one_slip_apart(keys: list[str]) -> Iterator[tuple[str, str]]:
    """Names that differ in punctuation or, unless they are short, by one slip of the finger."""
    alike = defaultdict(list)
    for key in keys:
        plain = unicodedata.normalize("NFKC", key)
        bare = re.sub(r"[\s_./-]", "", plain.removesuffix(".0"))[:100] if len(key) > 2 else plain
        slips = {bare[:at] + bare[at + 1 :] for at in range(len(bare))} if len(bare) > 4 else set()
        for form in {bare, bare.lstrip("0"), *slips}:
            alike[form].append(key)
    for group in alike.values():
        yield from combinations(sorted(group)[:5], 2)


def _numbers(key: str) -> list[str]:
    """Names such as "level 1" and "level 2" differ on purpose."""
    return re.findall(r"0*(\d+)", key.removesuffix(".0"))
