"""Writing a task in the WRENCH format."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from boxwrench.errors import warn
from boxwrench.io.files import PathLike, atomic_folder
from boxwrench.io.tables.cells import to_json
from boxwrench.task import UNKNOWN, Split, Task

_FILES = ("train.json", "valid.json", "test.json", "label.json", "meta.json", "rule_names.json")
_VOTES_AT_ONCE = 1_000_000


def write_wrench(task: Task, path: PathLike) -> None:
    """Write the three splits, the classes, and the names of the rules, which WRENCH ignores."""
    with atomic_folder(path) as folder:
        for name, split in {"train": task.train, "valid": task.valid, "test": task.test}.items():
            _write_object(folder / f"{name}.json", _rows(split, task.classes))
        names = task.train.votes.rule_names
        if task.whole.rows.form == "tokens":
            if (task.train.labels == UNKNOWN).any():
                warn("WRENCH needs a tag for every token, so unlabelled training tokens get O.")
            types = [tag.removeprefix("B-") for tag in task.classes[1::2]]
            meta = {"entity_types": types, "lf": names, "lf_rec": names, "num_lf": len(names)}
            _write_object(folder / "meta.json", iter(meta.items()))
        else:
            _write_object(folder / "label.json", enumerate(task.classes))
            _write_object(folder / "rule_names.json", enumerate(names))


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


def _write_object(path: Path, members: Iterator[tuple[Any, Any]]) -> None:
    # ASCII, because WRENCH opens its files in the system's encoding.
    with path.open("w", encoding="ascii") as file:
        file.write("{")
        for index, (key, value) in enumerate(members):
            compact = json.dumps(value, separators=(",", ":"))
            file.write(f"{',' * bool(index)}\n{json.dumps(str(key))}: {compact}")
        file.write("\n}\n")


def _rows(split: Split, classes: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    targets_a_row = len(split.labels) // max(len(split), 1)
    step = max(_VOTES_AT_ONCE // max(split.votes.n_rules * targets_a_row, 1), 1)
    for start in range(0, len(split), step):
        part = split.take(np.arange(start, min(start + step, len(split))))
        rows = _tagged_rows(part, classes) if part.rows.form == "tokens" else _classified_rows(part)
        yield from zip(part.ids, rows, strict=True)


def _classified_rows(split: Split) -> Iterator[dict[str, Any]]:
    fields = json.loads(to_json(split.rows.frame.to_dicts()))
    votes = split.votes.to_dense().tolist()
    for data, label, weak_labels in zip(fields, split.labels.tolist(), votes, strict=True):
        yield {"label": label, "weak_labels": weak_labels, "data": data}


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
