"""`boxwrench export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from boxwrench.cli import options, transfer


def export(
    task: options.TaskArgument,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    rules: options.Rules = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    split_column: options.SplitColumn = None,
    encoding: options.Encoding = None,
    route: transfer.Route = None,
    translator: transfer.Translator = None,
    language: transfer.Language = None,
    other: transfer.Other = None,
) -> None:
    """Write a task and its votes in the WRENCH format."""
    from boxwrench.cli.terminal import say
    from boxwrench.workflows.export import export

    written = export(
        task,
        out=out,
        rules=rules,
        text_column=text_column,
        label_column=label_column,
        split_column=split_column,
        encoding=encoding,
        transfer=transfer.transfer_from(route, translator, language, other),
    )
    say(
        f"Wrote {out}: {len(written.train):,} train, {len(written.valid):,} valid and "
        f"{len(written.test):,} test rows, with {len(written.classes):,} classes and "
        f"{written.train.votes.n_rules:,} rules."
    )
