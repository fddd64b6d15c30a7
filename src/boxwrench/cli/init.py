"""`boxwrench init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boxwrench.cli import options


def init(
    table: Annotated[str, Argument(metavar="TABLE", help="A table of texts.")],
    out: Annotated[Path, Option(metavar="DIR", help="The project's folder.")] = Path(),
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="Start from these rules, such as a keyword table.")
    ] = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    split_column: options.SplitColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Start a project: a rules file to edit, and the next commands."""
    from boxwrench.cli.terminal import say
    from boxwrench.workflows import project

    rules_file, steps = project.init(
        table,
        out=out,
        rules=rules,
        text_column=text_column,
        label_column=label_column,
        split_column=split_column,
        encoding=encoding,
    )
    say(f"Wrote {rules_file} and {steps}.\n\n{steps.read_text(encoding='utf-8').rstrip()}")
