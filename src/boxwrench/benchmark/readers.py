"""From a corpus's files to a task, in each layout that corpora are published in."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from boxwrench.benchmark import multi_label
from boxwrench.benchmark.entries import Corpus
from boxwrench.errors import BoxwrenchError
from boxwrench.io.wrench import SPLITS, read_wrench
from boxwrench.kinds.tagging.io.wrench import read_wrench_tagging
from boxwrench.task import Rows, Split, Task
from boxwrench.votes import Votes


def _wrench(corpus: Corpus, folder: Path) -> Task:
    zips = [folder / name for name in corpus.files if name.endswith(".zip")]
    return read_wrench(zips[0] if zips else folder)


def _records(corpus: Corpus, folder: Path) -> Task:
    """CSV or JSON Lines: a file for each split, named after it, or one with a split column."""
    frames = [_read_frame(folder / name, corpus.fields) for name in corpus.files]
    task = _task_of(pl.concat(frames), corpus)
    if not (len(task.train) and len(task.valid) and len(task.test)):
        names = " and ".join(corpus.files)
        raise BoxwrenchError(f"{folder / names}: rows are missing from the data as published.")
    return task


def _read_frame(path: Path, fields: dict[str, str]) -> pl.DataFrame:
    """The columns id, text, label and split. A file without ids or splits has defaults."""
    defaults = {"id": pl.int_range(pl.len()), "split": pl.lit(path.stem)}
    columns = defaults | {name: pl.col(source) for name, source in fields.items()}
    try:
        # Types are not inferred: the first rows of a field need not be like the rest.
        if path.suffix == ".jsonl":
            frame = pl.read_ndjson(path, schema=dict.fromkeys(fields.values(), pl.String))
        else:
            frame = pl.read_csv(path, infer_schema=False)
        frame = frame.select(**columns).cast(pl.String)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise BoxwrenchError(f"{path} is not the file as published: {cause}") from error
    if frame.null_count().sum_horizontal().item():
        raise BoxwrenchError(f"{path} is not the file as published: some rows lack a field.")
    return frame


def _task_of(frame: pl.DataFrame, corpus: Corpus) -> Task:
    classes = tuple(sorted(frame["label"].unique(), key=str.lower))
    frame = frame.with_columns(pl.col("split").replace("dev", "valid"))
    train, valid, test = (_split_of(frame.filter(split=name), classes) for name in SPLITS)
    if draw := corpus.validation:
        # The legacy generator, because that is what defines the published split.
        drawn = np.random.RandomState(draw.seed).permutation(len(train))[: draw.rows]
        train, valid = train.take(np.setdiff1d(np.arange(len(train)), drawn)), train.take(drawn)
    return Task.of_splits("", classes, train, valid, test)


def _split_of(frame: pl.DataFrame, classes: tuple[str, ...]) -> Split:
    labels = frame["label"].cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)
    return Split(Rows(frame.select("text")), labels, Votes.empty(len(frame)), frame["id"].to_list())


READERS: dict[str, Callable[[Corpus, Path], Task]] = {
    "wrench": _wrench,
    "records": _records,
    "wrench-tagging": lambda corpus, folder: read_wrench_tagging(folder),
    "nlupp": multi_label.read_nlupp,
    "goemotions": multi_label.read_goemotions,
}
