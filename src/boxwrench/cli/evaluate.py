"""`boxwrench evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boxwrench.cli import options
from boxwrench.cli.predict import ModelArgument, TrainedTextColumn

_MOST_CLASSES = 20


def evaluate(
    model: ModelArgument,
    table: Annotated[Path, Argument(metavar="TABLE", help="Labelled rows, drawn at random.")],
    against: Annotated[
        Path | None, Option(metavar="MODEL", help="Compare with this model on the same rows.")
    ] = None,
    examples: Annotated[int, Option(metavar="N", min=0, help="How many errors to show.")] = 10,
    as_json: options.AsJson = False,
    html: options.Html = None,
    text_column: TrainedTextColumn = None,
    label_column: Annotated[
        str | None,
        Option(metavar="NAME", help="The label column. [default: as in training, else label]"),
    ] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Score a trained model on a labelled table.

    Rows whose labels it was trained on are left out, and counted.
    """
    from boxwrench.cli.analysis_text import print_sections
    from boxwrench.cli.terminal import say
    from boxwrench.progress import note
    from boxwrench.report import evaluation as report
    from boxwrench.workflows.evaluation import evaluate as run

    found = run(
        model,
        table,
        against=against,
        html=html,
        examples=examples,
        text_column=text_column,
        label_column=label_column,
        encoding=encoding,
        sheet=sheet,
    )
    if as_json:
        print(json.dumps(found.to_dict(), indent=2))
    else:
        say(f"{report.summary(found)}\n")
        sections = report.overall_sections(found) + report.confidence_sections(found)
        print_sections(sections + report.class_sections(found, _MOST_CLASSES))
    if html:
        note(f"Wrote {html}.")
