"""The corpora with several classes a row: as published, or as one table with `text` and `label`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from boxwrench.benchmark.entries import Corpus
from boxwrench.errors import BoxwrenchError
from boxwrench.io.wrench import SPLITS
from boxwrench.kinds.multi_label.reading import set_indices
from boxwrench.task import JOINER, NONE, Rows, Split, Task
from boxwrench.votes import Votes

# NLU++ is published as 20 folds and no splits. These are the first of validation and of test.
_FIRST_FOLDS = (10, 14)


class _Utterance(msgspec.Struct):
    text: str
    intents: list[str] = []


class _Intent(msgspec.Struct):
    description: str


class _Ontology(msgspec.Struct):
    intents: dict[str, _Intent]


def read_nlupp(corpus: Corpus, source: Path) -> Task:
    """A row's id is its fold and its place in it, as in "3:41"."""
    with _as_published(source):
        frame, descriptions = _nlupp_table(source) if source.is_file() else _nlupp(corpus, source)
        split = np.array(SPLITS)[np.digitize(frame["fold"].cast(pl.Int64), _FIRST_FOLDS)]
        ids = pl.format("{}:{}", "fold", pl.int_range(pl.len()).over("fold"))
        return _task_of(frame.with_columns(id=ids, split=split), descriptions)


def _nlupp(corpus: Corpus, folder: Path) -> tuple[pl.DataFrame, dict[str, str]]:
    ontology, *folds = ((folder / name).read_bytes() for name in corpus.files)
    rows = [
        {"text": row.text, "label": JOINER.join(row.intents) or NONE, "fold": fold}
        for fold, content in enumerate(folds)
        for row in msgspec.json.decode(content, type=list[_Utterance])
    ]
    intents = msgspec.json.decode(ontology, type=_Ontology).intents
    return pl.DataFrame(rows), {name: intent.description for name, intent in intents.items()}


def _nlupp_table(table: Path) -> tuple[pl.DataFrame, dict[str, str]]:
    classes = table.with_stem(f"{table.stem}-classes")
    descriptions = pl.read_csv(classes, columns=["name", "description"], infer_schema=False)
    return pl.read_csv(table, infer_schema=False), dict(descriptions.rows())


def read_goemotions(corpus: Corpus, source: Path) -> Task:
    with _as_published(source):
        frame = pl.read_csv(source, infer_schema=False) if source.is_file() else _goemotions(source)
        splits = pl.col("split").replace({"dev": "valid", "validation": "valid"})
        return _task_of(frame.with_columns(splits, id=pl.int_range(pl.len()).over("split")), {})


def _goemotions(folder: Path) -> pl.DataFrame:
    """A file for each split, whose labels are line numbers of emotions.txt."""
    emotions = (folder / "emotions.txt").read_text(encoding="utf-8").split()
    named = pl.element().replace_strict({str(index): name for index, name in enumerate(emotions)})
    schema = dict.fromkeys(("text", "label", "comment"), pl.String)
    frame = pl.concat(
        pl.read_csv(
            folder / f"{split}.tsv", separator="\t", has_header=False, schema=schema
        ).with_columns(split=pl.lit(split))
        for split in ("train", "dev", "test")
    )
    return frame.with_columns(pl.col("label").str.split(",").list.eval(named).list.join(JOINER))


@contextmanager
def _as_published(source: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, msgspec.DecodeError, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise BoxwrenchError(f"{source} is not the data as published: {cause}") from error


def _task_of(frame: pl.DataFrame, descriptions: Mapping[str, str]) -> Task:
    frame = frame.select("id", "text", "label", "split").cast(pl.String)
    if frame.null_count().sum_horizontal().item() or set(frame["split"]) != set(SPLITS):
        raise ValueError("rows, or some of their fields, are missing.")
    names = {name for cell in frame["label"].unique() for name in cell.split(JOINER)}
    classes = tuple(sorted(names - {NONE}))
    splits = (
        Split(
            Rows(rows.select("text")),
            set_indices(rows["label"], classes),
            Votes.empty(len(rows)),
            rows["id"].to_list(),
        )
        for rows in (frame.filter(split=name) for name in SPLITS)
    )
    described = {name: descriptions.get(name, "") for name in classes} if descriptions else {}
    return Task.of_splits("", classes, *splits, kind="multi_label", descriptions=described)
