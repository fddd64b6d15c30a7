"""WRENCH's tagging format, with a BIO tag for each token and rule, or with spans of tokens."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from boxwrench.errors import BoxwrenchError, blaming, listed, warn
from boxwrench.io.files import PathLike
from boxwrench.io.wrench import SPLITS, WrenchSource
from boxwrench.io.wrench_export import write_object, write_splits
from boxwrench.kinds.tagging.io.spans import (
    Span,
    TypeIndex,
    as_entities,
    checked_spans,
    holds_tags,
    parsed_spans,
    spans_of_tags,
)
from boxwrench.kinds.tagging.tags import METRIC, tag_names, type_names, votes_of_entities
from boxwrench.kinds.tagging.tokens import rows_of_tokens
from boxwrench.task import UNKNOWN, Split, Task


def is_wrench_tagging(source: WrenchSource) -> bool:
    return source.has("meta.json") and not source.has("label.json")


def read_wrench_tagging(path: PathLike, name: str | None = None) -> Task:
    """The task, with the votes of the rules in `lf_rec`, or of all where there is no such list."""
    source = WrenchSource(path)
    reader = _SplitReader(source)
    train, valid, test = (reader.read(split) for split in SPLITS)
    classes = tag_names(reader.types.names)
    return Task.of_splits(
        name or source.name, classes, train, valid, test, metric=METRIC, kind="tagging"
    )


def _names(meta: dict[str, Any], key: str, default: list[str] | None = None) -> list[str]:
    names = meta.get(key, default)
    if not (isinstance(names, list) and all(isinstance(n, str) and n.strip() for n in names)):
        raise BoxwrenchError(f'"{key}" must be a list of names.')
    if len(set(names)) < len(names):
        raise BoxwrenchError(f'"{key}" holds a name twice.')
    return names


class _SplitReader:
    def __init__(self, source: WrenchSource) -> None:
        self._source = source
        meta = source.read("meta.json")
        with blaming(source.place("meta.json")):
            self.types = TypeIndex(_names(meta, "entity_types"))
            self._all_rules = _names(meta, "lf", [])
            used = _names(meta, "lf_rec", self._all_rules)
            if not self.types.names:
                raise BoxwrenchError('"entity_types" is empty.')
            if unknown := set(used) - set(self._all_rules):
                raise BoxwrenchError(f'"lf_rec" has {listed(sorted(unknown))}, and "lf" has not.')
        self._columns = {name: self._all_rules.index(name) for name in used}

    def read(self, split: str) -> Split:
        ids, documents, unlabelled, gold = [], [], [], []
        marked: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
        origin = 0
        for row_id, place, row in self._source.rows(split):
            with blaming(place):
                tokens = _tokens(row["data"])
                spans = _gold(row, len(tokens), required=split != "train")
                gold += self.types.numbered(spans or (), origin)
                for name, own in self._votes(row.get("weak_labels", []), len(tokens)).items():
                    with blaming(f"rule {name!r}"):
                        marked[name] += self.types.numbered(own, origin)
            ids.append(row_id)
            documents.append(tokens)
            unlabelled.append(spans is None)
            origin += len(tokens)
        if split == "train" and not ids:
            raise BoxwrenchError(f"{self._source.place('train.json')} has no rows.")
        rows = rows_of_tokens(documents)
        labels = as_entities(gold).tags(origin)
        labels[rows.targets_of(np.flatnonzero(unlabelled))] = UNKNOWN
        by_rule = {name: as_entities(marked[name]) for name in self._columns}
        return Split(rows, labels, votes_of_entities(by_rule, origin), ids)

    def _votes(self, weak: Any, n_tokens: int) -> dict[str, list[Span]]:
        if not (isinstance(weak, list) and all(isinstance(cells, list) for cells in weak)):
            raise BoxwrenchError('"weak_labels" must be a list of lists.')
        by_token = any(map(holds_tags, weak)) or not (weak or n_tokens)
        for width in set(map(len, weak)) if by_token else [len(weak)]:
            if width != len(self._all_rules):
                raise BoxwrenchError(
                    f'"weak_labels" has the votes of {width} rules, but "lf" in meta.json names '
                    f"{len(self._all_rules)}."
                )
        spans = {}
        for name, column in self._columns.items():
            with blaming(f"rule {name!r}"):
                spans[name] = (
                    spans_of_tags([cells[column] for cells in weak], n_tokens)
                    if by_token
                    else checked_spans(parsed_spans(weak[column]), n_tokens, "tokens")
                )
        return spans


def _tokens(data: dict[str, Any]) -> list[str]:
    tokens = data.get("text")
    if not (isinstance(tokens, list) and all(isinstance(token, str) for token in tokens)):
        raise BoxwrenchError(
            '"data" needs "text", a list of tokens: with meta.json and no label.json, this is a '
            "tagging task."
        )
    return tokens


def _gold(row: dict[str, Any], n_tokens: int, required: bool) -> list[Span] | None:
    given = row.get("label", row.get("labels"))
    if given is None:
        if required:
            raise BoxwrenchError("no label. Only training rows may go without one.")
        return None
    if holds_tags(given):
        return spans_of_tags(given, n_tokens)
    return checked_spans(parsed_spans(given), n_tokens, "tokens")


def write_tagged(task: Task, folder: Path) -> None:
    if (task.train.labels == UNKNOWN).any():
        warn("WRENCH needs a tag for every token, so unlabelled training tokens get O.")
    write_splits(task, folder, partial(_tagged_rows, classes=task.classes))
    types, names = type_names(task.classes), task.whole.votes.rule_names
    meta = {"entity_types": types, "lf": names, "lf_rec": names, "num_lf": len(names)}
    write_object(folder / "meta.json", meta.items())


def _tagged_rows(split: Split, classes: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    # WRENCH has no tag for abstaining or for an unknown label: index −1 becomes "O".
    tags = np.array([*classes, classes[0]], dtype=object)
    labels, votes = tags[split.labels], tags[split.votes.to_dense()]
    for row, tokens in enumerate(split.rows.frame["tokens"].to_list()):
        own = slice(*split.rows.offsets[row : row + 2])
        yield {
            "label": labels[own].tolist(),
            "weak_labels": votes[own].tolist(),
            "data": {"text": tokens, "len": len(tokens)},
        }
