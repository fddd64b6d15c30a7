"""`boxwrench init`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from boxwrench.cli import options


@options.with_groups(options.classes, options.table)
def init(
    table: Annotated[
        str, Argument(metavar="TABLE", help="A table of texts, or a catalog task such as example.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The project's folder.")] = Path(),
    rules: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Start from these rules. [default: one for each class, made from its name]",
        ),
    ] = None,
    drawn: options.Drawn = "chosen",
    encoder: options.Encoder = None,
    metric: options.Metric = None,
    **shared: Any,
) -> None:
    """Start a project, which keeps your labels and rules.

    It writes boxwrench.toml, labels.sqlite, rules.toml and NEXT.md. It never replaces a file, and
    only reads the table.
    """
    from boxwrench.cli.terminal import say
    from boxwrench.project.settings import STORE_FILE, is_project
    from boxwrench.workflows import starter
    from boxwrench.workflows.project import Project

    shared |= {"drawn": drawn, "encoder": encoder, "metric": metric}
    rules_file, steps = starter.init(table, out=out, rules=rules, **shared)
    say(f"Wrote {rules_file} and {steps}.")
    if is_project(out) and (labels := len(Project(out).labelled())):
        say(f"Stored the labels of {labels:,} texts in {out / STORE_FILE}.")
        if drawn != "random":
            say("They train the model. They would score it too with --drawn random.")
    say(f"\n{steps.read_text(encoding='utf-8').rstrip()}")
