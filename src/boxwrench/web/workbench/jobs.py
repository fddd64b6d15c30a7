"""What the worker process does with its `Project`."""

from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from boxwrench.project import corpus, tasks
from boxwrench.project.preview import summarise
from boxwrench.project.records import Row
from boxwrench.rules import RuleSet
from boxwrench.web.workbench.worker import Job
from boxwrench.workflows.project import Project

_CHOSEN_AHEAD = 30  # enough to label on while the next fit runs
_SUSPECTS = 10
_FORMATS_KEPT = (".xlsx", ".parquet", ".jsonl", ".tsv")


class Voted(NamedTuple):
    ids: pl.Series
    cast: corpus.Cast


class Fit(NamedTuple):
    chosen: list[Row]
    predictions: pl.DataFrame


def votes(project: Project) -> Voted:
    now = project.live.now()
    return Voted(corpus.distinct(now).ids, corpus.cast(now))


def fit(project: Project) -> Fit:
    return Fit(project.choose(_CHOSEN_AHEAD, random_share=0), project.predictions())


def status(project: Project) -> dict[str, Any]:
    found = project.status()
    doubted = project.suspects(_SUSPECTS).filter(pl.col("label") != pl.col("suggestion"))
    several = project.settings.multi_label
    suspects = [
        {
            "id": row["id"],
            "text": row["text"],
            "names": tasks.names_in(row["label"], several),
            "suggestion": tasks.names_in(row["suggestion"], several),
        }
        for row in doubted.iter_rows(named=True)
    ]
    return {"status": found, "suspects": suspects}


def suggest(project: Project) -> list[dict[str, Any]]:
    from boxwrench.workflows import suggesting

    seen = corpus.Corpus(now := project.live.now(), corpus.cast(now))
    found = suggesting.suggest(project.folder)
    new = found.rules.rules[len(found.rules) - len(found.evidence) :]
    counts = summarise(seen, corpus.Cast.of(now, RuleSet(()), *new))
    return [
        msgspec.structs.asdict(each) | {"table": _unnamed(msgspec.to_builtins(rule))}
        for rule, each in zip(new, counts, strict=True)
    ]


def _unnamed(table: dict[str, Any]) -> dict[str, Any]:
    return {"label": table["label"]} | {key: table[key] for key in table if key != "name"}


def save_model(project: Project) -> str:
    project.train(out := _unused(project.folder / "model"))
    return str(out)


def save_table(project: Project) -> str:
    ending = Path(project.settings.table).suffix.lower()
    name = f"labelled{ending if ending in _FORMATS_KEPT else '.csv'}"
    project.export(out := _unused(project.folder / name))
    return str(out)


def _unused(path: Path) -> Path:
    """The page names no path, so it must replace nothing: model, then model-2, and so on."""
    names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(name for name in names if not (name.exists() or name.is_symlink()))


JOBS = {
    "votes": Job("Running the rules", votes),
    "fit": Job("Fitting", fit),
    "status": Job("Scoring", status),
    "suggest": Job("Looking for rules", suggest),
    "model": Job("Saving the model", save_model),
    "table": Job("Saving the table", save_table),
}
ASKED_BY_PAGE = ("status", "suggest", "model", "table")
