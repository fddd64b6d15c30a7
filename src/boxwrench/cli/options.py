"""Arguments and options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

TaskArgument = Annotated[
    str, Argument(metavar="TASK", help="A catalog name, a WRENCH folder or zip, or a table.")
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
EndModel = Annotated[str, Option(metavar="NAME", help="linear or transformer.")]
Metric = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="accuracy, macro_f1, micro_f1, weighted_f1, binary_f1 or entity_f1. "
        "[default: the task's own, else accuracy]",
    ),
]
MaxSteps = Annotated[
    int | None, Option(metavar="N", min=1, help="The most steps of any one training stage.")
]


def default_study_folder(task: str) -> Path:
    path = Path(task).resolve()
    return Path("runs", re.sub(r"[^\w.-]+", "-", path.name if path.is_dir() else path.stem))
