"""The vote sets on which label models are compared, read from a folder of datasets."""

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


def development_sets(data: Path) -> Iterator[Task]:
    """The seven that `auto` was developed on."""
    yield read_wrench(data / "claude9.zip", "Claude9")
    for name in ("ChemProt", "TREC", "YouTube"):
        yield read_wrench(data / "wrench" / name.lower(), name)
    yield (bank := read_wrench(data / "banking77-votes.zip", "Banking77, inferred"))
    parts = [(s.rows.texts, s.labels.tolist()) for s in (bank.train, bank.valid, bank.test)]
    rules_file = data / "published-lfs/banking77-gpt4o.json"
    yield _keyword_task("Banking77, GPT-4o", bank.classes, parts, rules_file)
    yield _massive18(data)


def held_out_sets(data: Path) -> Iterator[Task]:
    """Votes and labels without text. To stay held out, they must inform no change to `auto`."""
    for name, n_scored in (("IMDb", 2_500), ("Yelp", 3_800), ("CDR", 2_500)):
        with np.load(data / "votes" / f"{name.lower()}.npz") as arrays:
            votes, labels = Votes.from_dense(arrays["votes"]), arrays["labels"].astype(np.int64)
        order = np.arange(len(labels))
        whole = Split(Rows.from_texts([""] * len(labels)), labels, votes, list(map(str, order)))
        if name == "CDR":  # its file does not tell the published splits apart
            order = np.random.default_rng(0).permutation(order)
        train, valid, test = map(whole.take, np.split(order, [-2 * n_scored, -n_scored]))
        yield Task.of_splits(name, ("0", "1"), train, valid, test)


VOTE_SETS = {"development": development_sets, "held-out": held_out_sets}
