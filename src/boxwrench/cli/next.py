"""`boxwrench next`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from boxwrench.cli.options import ProjectArgument
from boxwrench.errors import BoxwrenchError


def next_rows(
    project: ProjectArgument,
    out: Annotated[
        Path, Option(metavar="SHEET", help="The new sheet. An xlsx has a drop-down of classes.")
    ],
    size: Annotated[int, Option("--size", "-n", metavar="N", min=1, help="Rows to draw.")] = 25,
    random_share: Annotated[
        float,
        Option(metavar="SHARE", min=0, max=1, help="The share drawn at random, to give the score."),
    ] = 0.2,
    suspects: Annotated[
        bool, Option("--suspects", help="Give labels that are likely wrong instead.")
    ] = False,
    waiting: Annotated[
        bool, Option("--waiting", help="Give the rows that are out on earlier sheets instead.")
    ] = False,
    context: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also show this column; repeatable.")
    ] = None,
) -> None:
    """Choose the rows that are most worth labelling, and write them to a sheet."""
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
