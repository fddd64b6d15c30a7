"""`boxwrench next`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from boxwrench.cli.options import ProjectArgument, Size
from boxwrench.errors import BoxwrenchError


def next_rows(
    project: ProjectArgument,
    out: Annotated[
        Path,
        Option(
            metavar="SHEET", help="The new sheet. An .xlsx file has a drop-down of the classes."
        ),
    ],
    size: Size = 25,
    random_share: Annotated[
        float,
        Option(
            metavar="SHARE",
            min=0,
            max=1,
            help="The share drawn at random. Only those rows give the score.",
        ),
    ] = 0.2,
    suspects: Annotated[
        bool, Option("--suspects", help="Write the labels that are likely wrong instead.")
    ] = False,
    waiting: Annotated[
        bool, Option("--waiting", help="Write the rows of unreturned sheets instead.")
    ] = False,
    context: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also show this column. Repeat it for several."),
    ] = None,
) -> None:
    """Write a sheet of the rows that are most worth labelling.

    No text is offered twice. Label the hard rows too, as leaving them blank flatters the score.
    """
    from boxwrench.cli.terminal import say
    from boxwrench.workflows.project import Project

    if suspects and waiting:
        raise BoxwrenchError("Give --suspects or --waiting, not both.")
    opened, doing = Project(project), "Fill in its label column"
    if suspects:
        sheet = opened.suspects(size, out=out, context=context or ())
        doing = "In its label column, mend each label or repeat it"
    elif waiting:
        sheet = opened.waiting(out=out, context=context or ())
    else:
        sheet = opened.next(size, random_share, out=out, context=context or ())
    say(f"Wrote {len(sheet):,} rows to {out}. {doing}, and then run:")
    say(f"  {shlex.join(['boxwrench', 'add', str(project), str(out)])}")
