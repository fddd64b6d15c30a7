"""`boxwrench init`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from boxwrench.cli import options


@options.with_groups(options.classes, options.table)
def init(
    table: Annotated[str, Argument(metavar="TABLE", help="A table of texts.")],
    out: Annotated[Path, Option(metavar="DIR", help="The project's folder.")] = Path(),
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="Start from these rules, such as a keyword table.")
    ] = None,
    **shared: Any,
) -> None:
    """Start a project: a rules file to edit, and the next commands."""
    from boxwrench.cli.terminal import say
    from boxwrench.workflows import project

    rules_file, steps = project.init(table, out=out, rules=rules, **shared)
    say(f"Wrote {rules_file} and {steps}.\n\n{steps.read_text(encoding='utf-8').rstrip()}")
