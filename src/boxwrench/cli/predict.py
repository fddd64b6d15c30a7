"""`boxwrench predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from boxwrench.cli import options

ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A folder that train made.")]
TrainedTextColumn = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="The text column. Repeat the option to join several. [default: as in training]",
    ),
]


def decisions(
    precision: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Add accepted, where at least this share of accepted rows is right. That holds "
            "with 90% confidence, on texts like the labelled ones.",
        ),
    ] = None,
    calibration: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="Labelled real traffic that sets the threshold for --precision. [default: the "
            "training labels, cross-validated]",
        ),
    ] = None,
    novelty: Annotated[
        bool,
        Option(
            "--novelty",
            help="Add novelty, which is high for an off-topic text. It runs from 0 to 1.",
        ),
    ] = False,
    top: Annotated[
        int | None, Option(metavar="N", min=1, help="Add the N likeliest classes.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words and rules behind each answer.")
    ] = False,
) -> dict[str, Any]:
    return locals()


def reading(
    text_column: TrainedTextColumn = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> dict[str, Any]:
    return locals()


@options.with_groups(decisions, reading, options.writing, options.placement)
def predict(
    model: ModelArgument,
    table: Annotated[Path, Argument(metavar="TABLE", help="The rows to classify.")],
    out: options.NewTable,
    **shared: Any,
) -> None:
    """Classify a table of any size with a trained model.

    Adds the columns prediction and confidence. A tagger's prediction is a list of spans.
    """
    from boxwrench.cli.label import print_guarded
    from boxwrench.cli.terminal import say
    from boxwrench.workflows.prediction import predict as run

    written = run(model, table, out=out, **shared)
    say(f"Wrote {written.rows:,} rows to {out}.")
    print_guarded(written.guarded)
