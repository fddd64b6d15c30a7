"""`boxwrench label`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from boxwrench.cli import options, transfer

if TYPE_CHECKING:
    from boxwrench.kinds.label_summary import LabelSummary

_CLASSES_SHOWN = 12


@options.with_groups(
    options.writing, options.placement, options.classes, options.table, transfer.group
)
def label(
    table: Annotated[
        Path,
        Argument(
            metavar="TABLE",
            help="A CSV, TSV, JSON Lines, JSON, xlsx or Parquet file, a folder of Parquet files, "
            "or a project.",
        ),
    ],
    out: options.NewTable,
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="The rules to apply. [default: a project's own]")
    ] = None,
    label_model: options.LabelModel = "majority",
    seed: options.Seed = 0,
    **shared: Any,
) -> None:
    """Label a table of any size with rules.

    Adds the columns weak_label, weak_confidence, tied and rules_fired.
    """
    from boxwrench.workflows import labelling

    summary = labelling.label(
        table, rules=rules, out=out, label_model=label_model, seed=seed, **shared
    )
    _print_summary(summary, out)


def _print_summary(summary: "LabelSummary", out: Path) -> None:
    from boxwrench.cli.terminal import print_table, say

    classes = sorted(summary.by_class.items(), key=lambda pair: (-pair[1], pair[0]))
    lines, rest = classes[:_CLASSES_SHOWN], classes[_CLASSES_SHOWN:]
    lines += rest if len(rest) < 2 else [(f"({len(rest):,} more classes)", sum(n for _, n in rest))]
    lines += [("(tied)", summary.tied), ("(voted against)", summary.opposed)]
    labelled = summary.tied + summary.opposed + summary.by_class.total() - summary.surplus
    unit, total = ("spans", labelled) if summary.counts_spans else ("rows", summary.rows)
    lines += [("(no rule fires)", total - labelled)]
    print_table(
        ["weak_label", unit, "share"],
        [[name, f"{count:,}", f"{count / total:.1%}"] for name, count in lines if count],
    )
    say()
    say(f"Coverage {summary.covered / summary.rows:.1%}. Wrote {summary.rows:,} rows to {out}.")
    print_guarded(summary.guarded)


def print_guarded(cells: int) -> None:
    from boxwrench.cli.terminal import say
    from boxwrench.io.tables.writing import guard_notice

    if cells:
        say(guard_notice(cells))
