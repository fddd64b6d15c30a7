"""`boxwrench sample`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from boxwrench.cli import options
from boxwrench.errors import BoxwrenchError


@options.with_groups(options.classes, options.table)
def sample(
    task: options.TaskArgument,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="The new sheet, or the merged table. [default: development.csv]"
        ),
    ] = None,
    rules: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The rules file that records the rows. Recorded rows stay out of validation and "
            "test.",
        ),
    ] = None,
    size: options.Size = 250,
    seed: options.Seed = 0,
    with_labels: Annotated[
        bool, Option("--with-labels", help="Fill the sheet with the task's own labels.")
    ] = False,
    merge: Annotated[
        list[Path] | None,
        Option(
            metavar="SHEET",
            help="Merge a filled sheet into a copy of the table. Repeat it for several.",
        ),
    ] = None,
    verbatim: options.Verbatim = False,
    **shared: Any,
) -> None:
    """Draw rows to label and read while writing rules, or merge them back.

    This is for a plain table. A project has next and add.
    """
    from boxwrench.cli.terminal import say
    from boxwrench.io.tables import is_table
    from boxwrench.project.settings import is_project
    from boxwrench.workflows import sampling

    shared["rules"] = rules
    if merge:
        if out is None:
            raise BoxwrenchError("Name the merged copy of the table with --out.")
        merged = sampling.merge(task, merge, out=out, verbatim=verbatim, **shared)
        say(f"Wrote {out}: the table's {len(merged):,} rows, with the new labels.")
        return
    out = out or Path("development.csv")
    sheet = sampling.sample(task, out=out, size=size, seed=seed, with_labels=with_labels, **shared)
    say(
        f"Wrote {len(sheet):,} rows to {out}"
        + (f", and recorded them in {rules}." if rules else ".")
    )
    if is_project(task):
        say("Fill in its label column, then store the labels with `boxwrench add`.")
    if is_project(task) or not is_table(task):
        return
    if sheet["label"].null_count():
        say(f"Fill in its label column, then run this command with --merge {out} and a new --out.")
    if rules is None:
        say("These rows will score the rules. For rows to read while writing them, give --rules.")
