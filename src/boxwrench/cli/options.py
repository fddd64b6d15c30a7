"""Arguments and options that several commands share."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Command = Callable[..., None]

TaskArgument = Annotated[
    str,
    Argument(metavar="TASK", help="A project, a table, a catalog name, or a WRENCH folder or zip."),
]
ProjectArgument = Annotated[Path, Argument(metavar="PROJECT", help="A folder that init made.")]
Drawn = Annotated[
    str,
    Option(
        metavar="random|chosen",
        help="How the table's labelled rows were picked. Only random ones give the score.",
    ),
]
Rules = Annotated[
    Path | None, Option(metavar="FILE", help="Rules that supply or replace the task's own.")
]
TextColumn = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A table's text column; repeat to join several. [default: text]"),
]
LabelColumn = Annotated[
    str | None, Option(metavar="NAME", help="A table's label column. [default: label]")
]
SplitColumn = Annotated[
    str | None, Option(metavar="NAME", help="A table's split column. [default: split]")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="A table's text encoding. [default: detected]")
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="A workbook's sheet. [default: the one that fits]")
]
Classes = Annotated[
    str | None,
    Option(
        metavar="A,B|FILE",
        help="The classes: names joined by commas, or a table with name and description.",
    ),
]
MultiLabel = Annotated[
    bool, Option("--multi-label", help="A row may have several classes, joined by |, or (none).")
]
LabelModel = Annotated[
    str,
    Option(
        metavar="NAME",
        help="majority, weighted, dawid-skene, snorkel, snorkel-search, flyingsquid, ibcc, ebcc, "
        "auto, hmm and token-majority (tagging), or your own as package.module:Class. A study "
        "compares a,b,c.",
    ),
]
Encoder = Annotated[
    str | None,
    Option(metavar="NAME", help="A Hugging Face model or a folder; 'none' works offline."),
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seed of the random draws.")]
Prefix = Annotated[str, Option(metavar="TEXT", help="Put this before the added columns' names.")]
Verbatim = Annotated[
    bool, Option("--verbatim", help="In CSV, do not guard cells that would run as formulas.")
]
StudyFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where results go, and a study resumes. [default: runs/TASK]"),
]
Jobs = Annotated[int, Option(metavar="N", min=1, help="Local processes to use.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
MaxRequests = Annotated[
    int | None, Option(metavar="N", min=0, help="The most requests to send to a chat model.")
]
EndModel = Annotated[
    str,
    Option(metavar="NAME", help="linear, transformer, or a classifier as package.module:Class."),
]
Metric = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="accuracy, macro_f1, micro_f1, weighted_f1, binary_f1 or entity_f1. "
        "[default: the task's own, else accuracy; micro_f1 with --multi-label]",
    ),
]
MaxSteps = Annotated[
    int | None, Option(metavar="N", min=1, help="The most steps of any one training stage.")
]


def table(
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    split_column: SplitColumn = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> dict[str, Any]:
    return {
        "text_column": text_column,
        "label_column": label_column,
        "split_column": split_column,
        "encoding": encoding,
        "sheet": sheet,
    }


def classes(classes: Classes = None, multi_label: MultiLabel = False) -> dict[str, Any]:
    return {"classes": classes, "multi_label": multi_label}


def placement(jobs: Jobs = 1, cluster: Cluster = None) -> dict[str, Any]:
    return {"jobs": jobs, "cluster": cluster}


def end_model(
    end_model: EndModel = "linear",
    encoder: Encoder = None,
    metric: Metric = None,
    max_steps: MaxSteps = None,
) -> dict[str, Any]:
    return {"end_model": end_model, "encoder": encoder, "metric": metric, "max_steps": max_steps}


def with_groups(*groups: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Give a command each group's parameters as options, and what they return as `**shared`."""
    names = [list(inspect.signature(group).parameters) for group in groups]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def expanded(**given: Any) -> None:
            shared: dict[str, Any] = {}
            for group, own in zip(groups, names, strict=True):
                shared |= group(**{name: given.pop(name) for name in own})
            command(**given, **shared)

        parameters = [
            parameter
            for function in (command, *groups)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        vars(expanded)["__signature__"] = inspect.Signature(parameters)
        expanded.__annotations__ = {each.name: each.annotation for each in parameters}
        return expanded

    return decorate


def default_study_folder(task: str) -> Path:
    path = Path(task).resolve()
    return Path("runs", re.sub(r"[^\w.-]+", "-", path.name if path.is_dir() else path.stem))
