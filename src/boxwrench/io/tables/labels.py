"""A table's classes: those of its labels and of its rules together."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import islice

import polars as pl

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.tables import Table
from boxwrench.io.tables.table import column_key
from boxwrench.task import UNKNOWN, class_key
from boxwrench.votes import Ints

_MOST_WARNINGS = 10
_MOST_SUSPECTS = 100
_SHORTEST_WITH_A_SLIP = 5  # "time" and "timer", or "spam" and "scam", differ on purpose
_LIKELY_HEADERS = ("labels", "category", "class", "intent", "target")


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


def merged(*lists: Iterable[str]) -> list[str]:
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


def check_against_rules(name: str, counts: Counter[str], of_rules: Sequence[str]) -> None:
    """Without a class list, nothing else shows that a column holds ids or another set of names."""
    labelled, ruled = set(map(class_key, counts)), set(map(class_key, of_rules))
    if len(labelled - ruled) > max(100, 0.9 * counts.total()):
        raise BoxwrenchError(
            f"Nearly every label in {name} is different. If that column does not hold classes, "
            "choose another with --label-column. If it does, list them with --classes."
        )
    if min(len(labelled), len(ruled)) > 1 and not labelled & ruled:
        raise BoxwrenchError(
            f"The labels ({listed(counts, 3)}) and the rules ({listed(of_rules, 3)}) have no class "
            "in common. Give the same classes the same names, or list them all with --classes."
        )
    warn_of_near_matches(counts, of_rules)


def warn_of_near_matches(
    of_labels: Mapping[str, int] | Sequence[str], of_rules: Sequence[str]
) -> None:
    """`of_labels` may say how often each occurs: a slip of the finger is rare beside its class."""
    counts = Counter({class_key(name): count for name, count in Counter(of_labels).items()})
    name_of = {class_key(name): name for name in merged(of_labels, of_rules)}
    ruled = set(map(class_key, of_rules))
    suspects = sorted(name_of.keys() - (ruled & counts.keys()), key=lambda k: (counts[k], k))
    pairs = {tuple(sorted(pair)) for pair in _alike(suspects, list(name_of), counts)}
    for one, other in islice(sorted(pairs), _MOST_WARNINGS):
        warn(
            f"{name_of[one]!r} and {name_of[other]!r} are two classes. If they are meant as one, "
            "mend the spelling."
        )


def _alike(suspects: list[str], keys: list[str], counts: Counter[str]) -> Iterator[tuple[str, str]]:
    bare = {key: _without_punctuation(key) for key in keys}
    # Many classes are not written by hand, and comparing them all would be slow.
    for key in suspects[: _MOST_SUSPECTS * 100 // max(len(keys), 100)]:
        yield from ((key, other) for other in keys if other != key and bare[other] == bare[key])
        for other in set(get_close_matches(key, keys, cutoff=0.8)) - {key}:
            if counts[key] <= max(2, counts[other] / 5) and _is_a_slip(bare[key], bare[other]):
                yield key, other


def looks_misspelled(name: str, known: str) -> bool:
    one, other = (_without_punctuation(class_key(each)) for each in (name, known))
    return one == other or _is_a_slip(one, other)


def _without_punctuation(key: str) -> str:
    plain = unicodedata.normalize("NFKC", key)
    return (re.sub(r"[\s_./-]", "", plain) if re.search(r"[^\W\d]", plain) else plain).lstrip("0")


def _is_a_slip(one: str, other: str) -> bool:
    """One letter more, less, changed or moved. "level 1" and "level 2" differ on purpose."""
    shared = sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
    return (
        min(len(one), len(other)) >= _SHORTEST_WITH_A_SLIP
        and max(len(one), len(other)) - shared <= 1
        and re.findall(r"\d+", one) == re.findall(r"\d+", other)
    )
