"""`boxwrench predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from boxwrench.cli import options


@options.with_groups(options.placement)
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A folder from `boxwrench train`.")],
    table: Annotated[Path, Argument(metavar="TABLE", help="The rows to classify.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="Where to write; its ending sets the format.")
    ],
    text_column: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="The text column; repeat to join. [default: as in training]"),
    ] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    prefix: options.Prefix = "",
    verbatim: options.Verbatim = False,
    **shared: Any,
) -> None:
    """Classify a table of any size with a trained model.

    Adds the columns prediction and confidence. A tagger's prediction is a list of spans.
    """
    from boxwrench.cli.label import print_guarded
    from boxwrench.cli.terminal import say
    from boxwrench.workflows.prediction import predict as run

    written = run(
        model,
        table,
        out=out,
        text_column=text_column,
        encoding=encoding,
        sheet=sheet,
        prefix=prefix,
        verbatim=verbatim,
        **shared,
    )
    say(f"Wrote {written.rows:,} rows to {out}.")
    print_guarded(written.guarded)
