"""`boxwrench evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from boxwrench.cli import options
from boxwrench.cli.predict import ModelArgument, reading

_MOST_CLASSES = 20


@options.with_groups(reading)
def evaluate(
    model: ModelArgument,
    table: Annotated[Path, Argument(metavar="TABLE", help="Labelled rows, drawn at random.")],
    against: Annotated[
        Path | None, Option(metavar="MODEL", help="Compare with this model on the same rows.")
    ] = None,
    examples: Annotated[int, Option(metavar="N", min=0, help="How many errors to show.")] = 10,
    as_json: options.AsJson = False,
    html: options.Html = None,
    label_column: Annotated[
        str | None,
        Option(metavar="NAME", help="The label column. [default: as in training, else label]"),
    ] = None,
    **shared: Any,
) -> None:
    """Score a trained model on a labelled table.

    Rows whose labels it was trained on are left out, and counted.
    """
    from boxwrench.cli.analysis_text import print_sections
    from boxwrench.cli.terminal import print_json, say
    from boxwrench.progress import note
    from boxwrench.report import evaluation as report
    from boxwrench.workflows.evaluation import evaluate as run

    shared |= {"against": against, "examples": examples, "label_column": label_column}
    found = run(model, table, html=html, **shared)
    if as_json:
        print_json(found.to_dict())
    else:
        say(f"{report.summary(found)}\n")
        sections = report.overall_sections(found) + report.confidence_sections(found)
        print_sections(sections + report.class_sections(found, _MOST_CLASSES))
    if html:
        note(f"Wrote {html}.")
