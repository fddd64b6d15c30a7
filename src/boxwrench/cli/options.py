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
        help="How the table's labelled rows were picked. All of them train the model, but "
        "only random ones score it.",
    ),
]
Rules = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Rules that supply or replace the task's own. A .toml or .py file, or a table "
        "of labels and keywords.",
    ),
]
TextColumn = Annotated[
    list[str] | None,
    Option(
        metavar="NAME", help="The text column. Repeat the option to join several. [default: text]"
    ),
]
LabelColumn = Annotated[
    str | None, Option(metavar="NAME", help="The label column. [default: label]")
]
SplitColumn = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The column that marks rows as train, valid or test. [default: split]"
    ),
]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The text encoding. Give a name such as cp1252. [default: detected]"
    ),
]
Sheet = Annotated[
    str | None,
    Option(metavar="NAME", help="A workbook's sheet. [default: the one with the text column]"),
]
Classes = Annotated[
    str | None,
    Option(
        metavar="A,B|FILE",
        help="Class names joined by commas, or a table of them. The table has the column "
        "name and, if you like, description.",
    ),
]
MultiLabel = Annotated[
    bool,
    Option(
        "--multi-label",
        help="A row may have several classes. A label cell joins them with |, and (none) "
        "means no class.",
    ),
]
LabelModel = Annotated[
    str,
    Option(
        metavar="NAME",
        help="What merges the votes. Choose majority, auto, weighted, dawid-skene, snorkel, "
        "snorkel-search, flyingsquid, ibcc or ebcc; for tagging also hmm or "
        "token-majority; or your own as package.module:Class. A study compares several, "
        "joined by commas.",
    ),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The sentence encoder: a Hugging Face model, a folder, or none. With none, the "
        "model reads only n-grams and needs no download. [default: chosen by the texts' "
        "language]",
    ),
]
Seed = Annotated[int, Option(metavar="N", min=0, help="The random seed.")]
Prefix = Annotated[str, Option(metavar="TEXT", help="Put this before the added columns' names.")]
Verbatim = Annotated[
    bool,
    Option(
        "--verbatim",
        help="In CSV, do not guard cells that would run as formulas. Use it when a program "
        "reads the file, and not a spreadsheet.",
    ),
]
StudyFolder = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="The study's folder. Run the same command again to resume. [default: runs/TASK]",
    ),
]
NewTable = Annotated[
    Path,
    Option(
        metavar="FILE",
        help="The table to write. Its ending sets the format: .csv, .tsv, .jsonl, .json, .parquet "
        "or .xlsx.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write a web page.")]
Size = Annotated[int, Option("--size", "-n", metavar="N", min=1, help="How many rows to draw.")]
Seeds = Annotated[int, Option(metavar="N", help="How many times to draw the labels.")]
Margin = Annotated[float, Option(metavar="X", help="The gap in score that counts as closed.")]
Jobs = Annotated[int, Option(metavar="N", min=1, help="The number of local processes.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
MaxRequests = Annotated[
    int | None, Option(metavar="N", min=0, help="The most requests to send to a chat model.")
]
EndModel = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The classifier: linear, transformer, or package.module:Class. Any scikit-learn "
        "classifier will do. A transformer needs the [torch] extra.",
    ),
]
Metric = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="What to tune for and score by. Choose accuracy, macro_f1, micro_f1, "
        "weighted_f1, binary_f1 (of the second of two classes) or entity_f1. [default: "
        "the task's own, else accuracy; micro_f1 with --multi-label]",
    ),
]
MaxSteps = Annotated[
    int | None, Option(metavar="N", min=1, help="The most steps of any training stage.")
]


def table(
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    split_column: SplitColumn = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> dict[str, Any]:
    return locals()


def classes(classes: Classes = None, multi_label: MultiLabel = False) -> dict[str, Any]:
    return locals()


def writing(prefix: Prefix = "", verbatim: Verbatim = False) -> dict[str, Any]:
    return locals()


def placement(jobs: Jobs = 1, cluster: Cluster = None) -> dict[str, Any]:
    return locals()


def end_model(
    end_model: EndModel = "linear",
    encoder: Encoder = None,
    metric: Metric = None,
    max_steps: MaxSteps = None,
) -> dict[str, Any]:
    return locals()


def with_groups(*groups: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Give a command each group's parameters as options, and what they return as `**shared`.

    A group that returns `locals()` passes its options on under their own names.
    """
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
