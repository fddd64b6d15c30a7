"""`boxwrench predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from boxwrench.cli import options

ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A folder from `boxwrench train`.")]
TrainedTextColumn = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="The text column; repeat to join. [default: as in training]"),
]


def decisions(
    precision: Annotated[
        float | None,
        Option(metavar="P", help="Add accepted: at least this share of accepted rows is right."),
    ] = None,
    calibration: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="Labelled real traffic that sets the threshold for --precision. "
            "[default: the training labels, cross-validated]",
        ),
    ] = None,
    novelty: Annotated[
        bool, Option("--novelty", help="Add novelty, from 0 to 1: high for an off-topic text.")
    ] = False,
    top: Annotated[
        int | None, Option(metavar="N", min=1, help="Add the N likeliest classes.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words behind each answer, and the rules that fire.")
    ] = False,
) -> dict[str, Any]:
    return {
        "precision": precision,
        "calibration": calibration,
        "novelty": novelty,
        "top": top,
        "explain": explain,
    }


@options.with_groups(decisions, options.placement)
def predict(
    model: ModelArgument,
    table: Annotated[Path, Argument(metavar="TABLE", help="The rows to classify.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="Where to write; its ending sets the format.")
    ],
    text_column: TrainedTextColumn = None,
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
