"""The seven vote sets on which label models are compared, read from a folder of datasets."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from boxwrench.io.wrench import read_wrench
from boxwrench.task import Rows, Split, Task
from boxwrench.votes import Votes


def keyword_votes(texts: list[str], rules_file: Path, classes: tuple[str, ...]) -> Votes:
    """Each published rule votes where all of its substrings are in the lower-cased text."""
    lowered = pl.Series(texts).str.to_lowercase()
    columns = []
    for rule in json.loads(rules_file.read_text(encoding="utf-8")):
        found = [lowered.str.contains(part, literal=True).to_numpy() for part in rule["all"]]
        columns.append(np.where(np.all(found, axis=0), classes.index(rule["label"]), -1))
    return Votes.from_dense(np.column_stack(columns))


def _keyword_task(
    name: str, classes: tuple[str, ...], parts: list[tuple[list[str], list[int]]], rules_file: Path
) -> Task:
    train, valid, test = (
        Split(
            Rows.from_texts(texts),
            np.array(labels),
            keyword_votes(texts, rules_file, classes),
            [str(row) for row in range(len(texts))],
        )
        for texts, labels in parts
    )
    return Task.of_splits(name, classes, train, valid, test)


def _massive18(data: Path) -> Task:
    frame = pl.read_ndjson(data / "massive/en-US.jsonl")
    classes = tuple(sorted(frame["scenario"].unique()))
    splits = [frame.filter(partition=name) for name in ("train", "dev", "test")]
    parts = [(s["utt"].to_list(), [classes.index(name) for name in s["scenario"]]) for s in splits]
    return _keyword_task("MASSIVE18", classes, parts, data / "published-lfs/massive18.json")


def vote_sets(data: Path) -> Iterator[Task]:
    yield read_wrench(data / "claude9.zip", "Claude9")
    for name in ("ChemProt", "TREC", "YouTube"):
        yield read_wrench(data / "wrench" / name.lower(), name)
    yield (bank := read_wrench(data / "banking77-votes.zip", "Banking77, inferred"))
    parts = [(s.rows.texts, s.labels.tolist()) for s in (bank.train, bank.valid, bank.test)]
    rules_file = data / "published-lfs/banking77-gpt4o.json"
    yield _keyword_task("Banking77, GPT-4o", bank.classes, parts, rules_file)
    yield _massive18(data)
