"""`boxwrench add`, and the other commands that change or read a project's labels."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from boxwrench.cli.options import Drawn, NewTable, ProjectArgument
from boxwrench.errors import BoxwrenchError, listed

By = Annotated[
    str | None, Option(metavar="NAME", help="Who made the change. [default: your login]")
]


def add(
    project: ProjectArgument,
    sheet: Annotated[
        Path, Argument(metavar="SHEET", help="A filled sheet, or a table of texts and labels.")
    ],
    by: By = None,
    drawn: Drawn = "chosen",
) -> None:
    """Store the labels of a sheet.

    A sheet may be sorted, filled in part, and added again later. On any error, nothing is added.
    """
    from boxwrench.cli.terminal import say
    from boxwrench.workflows.project import Project

    opened = Project(project)
    how: Any = drawn
    added = opened.add(sheet, by=by, drawn=how)
    say(
        f"Labels: {added.new:,} new, {added.changed:,} changed, {added.same:,} as before. "
        f"The project has {len(opened.labelled()):,}."
    )
    if added.new_classes:
        say(f"New classes: {listed(added.new_classes, 30)}.")


def undo(project: ProjectArgument, by: By = None) -> None:
    """Take back a project's latest change.

    A change is a sheet that was drawn or added, a label, or a class that was added or renamed.
    """
    from boxwrench.cli.terminal import say
    from boxwrench.workflows.project import Project

    say(f"Undid {Project(project).undo(by=by)}.")


def classes(
    project: ProjectArgument,
    add: Annotated[str | None, Option(metavar="NAME", help="Add this class.")] = None,
    description: Annotated[str, Option(metavar="TEXT", help="What the added class means.")] = "",
    rename: Annotated[
        tuple[str, str] | None,
        Option(
            metavar="OLD NEW",
            help="Rename a class, or merge it into NEW. Labels, rules and sheets with the old "
            "name still work.",
        ),
    ] = None,
    by: By = None,
) -> None:
    """List a project's classes, or add, rename or merge one."""
    from collections import Counter

    from boxwrench.cli.terminal import print_table
    from boxwrench.workflows.project import Project

    if description and add is None:
        raise BoxwrenchError("--description needs the class: --add NAME, which may exist.")
    opened = Project(project)
    if add is not None:
        opened.add_class(add, description, by)
    if rename is not None:
        opened.rename_class(*rename, by)
    counts = Counter(name for label in opened.labelled().values() for name in label.names)
    lines = [[name, text, f"{counts[name]:,}"] for name, text in opened.classes().items()]
    print_table(["class", "description", "labels"], lines, text_columns=2)


def labels(
    project: ProjectArgument,
    out: NewTable,
    whole_table: Annotated[
        bool, Option("--whole-table", help="Write a labelled copy of the table.")
    ] = False,
) -> None:
    """Write a project's labels as a table.

    It also has who gave each label, when, and how its row was drawn.
    """
    from boxwrench.cli.terminal import say
    from boxwrench.workflows.project import Project

    written = Project(project).export(out, whole_table=whole_table)
    say(f"Wrote {len(written):,} rows to {out}.")
