"""`boxwrench export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from boxwrench.cli import options, transfer


@options.with_groups(options.classes, options.table, transfer.group)
def export(
    task: options.TaskArgument,
    out: Annotated[
        Path,
        Option(
            metavar="DIR", help="The folder to write. It must be new, empty, or an earlier export."
        ),
    ],
    rules: options.Rules = None,
    **shared: Any,
) -> None:
    """Write a task and its votes in the WRENCH format."""
    from boxwrench.cli.terminal import say
    from boxwrench.workflows.export import export

    written = export(task, out=out, rules=rules, **shared)
    say(
        f"Wrote {out}: {len(written.train):,} train, {len(written.valid):,} valid and "
        f"{len(written.test):,} test rows, with {len(written.classes):,} classes and "
        f"{written.train.votes.n_rules:,} rules."
    )
