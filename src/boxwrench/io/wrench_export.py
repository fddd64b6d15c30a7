"""Writing a task in the WRENCH format."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from boxwrench.io.tables.cells import to_json
from boxwrench.task import Split, Task

_FILES = ("train.json", "valid.json", "test.json", "label.json", "meta.json", "rule_names.json")
_VOTES_AT_ONCE = 1_000_000
Entries = Callable[[Split], Iterator[dict[str, Any]]]  # the JSON object of each row


def write_classified(task: Task, folder: Path) -> None:
    """The three splits, the classes, and the names of the rules, which WRENCH ignores."""
    write_splits(task, folder, _classified_rows)
    write_object(folder / "label.json", enumerate(task.classes))
    write_object(folder / "rule_names.json", enumerate(task.whole.votes.rule_names))


def write_splits(task: Task, folder: Path, entries: Entries) -> None:
    for name, split in {"train": task.train, "valid": task.valid, "test": task.test}.items():
        write_object(folder / f"{name}.json", _rows(split, entries))


def exported_files(folder: Path) -> list[str]:
    """An export has one of two files that are only its own, and writes a member a line."""
    heads = {}
    for name in _FILES:
        if (folder / name).is_file():
            with (folder / name).open(errors="replace", encoding="ascii") as file:
                heads[name] = file.read(20)
    ours = [name for name, head in heads.items() if head.startswith(('{\n"', "{\n}"))]
    is_export = "rule_names.json" in ours or heads.get("meta.json", "").startswith('{\n"entity_ty')
    return ours if is_export else []


def write_object(path: Path, members: Iterable[tuple[Any, Any]]) -> None:
    # ASCII, because WRENCH opens its files in the system's encoding.
    with path.open("w", encoding="ascii") as file:
        file.write("{")
        for index, (key, value) in enumerate(members):
            compact = json.dumps(value, separators=(",", ":"))
            file.write(f"{',' if index else ''}\n{json.dumps(str(key))}: {compact}")
        file.write("\n}\n")


def _rows(split: Split, entries: Entries) -> Iterator[tuple[str, dict[str, Any]]]:
    targets_a_row = len(split.labels) // max(len(split), 1)
    step = max(_VOTES_AT_ONCE // max(split.votes.n_rules * targets_a_row, 1), 1)
    for start in range(0, len(split), step):
        part = split.take(np.arange(start, min(start + step, len(split))))
        yield from zip(part.ids, entries(part), strict=True)


def _classified_rows(split: Split) -> Iterator[dict[str, Any]]:
    fields = json.loads(to_json(split.rows.frame.to_dicts()))
    votes = split.votes.to_dense().tolist()
    for data, label, weak_labels in zip(fields, split.labels.tolist(), votes, strict=True):
        yield {"label": label, "weak_labels": weak_labels, "data": data}
