"""`boxwrench suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from boxwrench.cli import options
from boxwrench.errors import listed

if TYPE_CHECKING:
    from boxwrench.suggestion.evidence import Suggestion

_RULES_SHOWN = 10


def _search(
    labels: Annotated[
        int | None,
        Option(
            metavar="N",
            min=0,
            help="Read at most N labels. 0 uses the class names alone. A label that was read can "
            "no longer score a model, so a project's random labels are never read. "
            "[default: half of a table's]",
        ),
    ] = None,
    min_precision: Annotated[
        float,
        Option(
            metavar="SHARE",
            help="A rule's least estimated precision. Raise it for fewer, more precise rules.",
        ),
    ] = 0.55,
    max_rules: Annotated[int, Option(metavar="N", min=1, help="The most rules to add.")] = 400,
    encoder: options.Encoder = None,
    seed: options.Seed = 0,
) -> dict[str, Any]:
    return locals()


def _chat(
    llm: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="Have this chat model write the rules. Labelled texts are sent to it.",
        ),
    ] = None,
    rounds: Annotated[int, Option(metavar="N", min=1, help="How often to ask it.")] = 3,
    drop_bad_rules: Annotated[
        bool,
        Option(
            "--filter/--no-filter", help="Drop its silent and imprecise rules. [default: filter]"
        ),
    ] = True,
    domain: Annotated[
        str, Option(metavar="TEXT", help="What it is an expert in. An example is 'bank queries'.")
    ] = "texts",
    max_requests: options.MaxRequests = None,
) -> dict[str, Any]:
    return locals()


@options.with_groups(_search, _chat, options.classes, options.table)
def suggest(
    task: options.TaskArgument,
    out: Annotated[Path, Option(metavar="FILE", help="The new .toml file to write.")],
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="Rules to add to. [default: a project's own]")
    ] = None,
    **shared: Any,
) -> None:
    """Write rules from class names, a few labels and the unlabelled text."""
    from boxwrench.project.settings import is_project
    from boxwrench.workflows import suggesting

    suggestion = suggesting.suggest(task, rules=rules, out=out, **shared)
    _print_summary(suggestion, out)
    if not is_project(task):  # which never gives up a label that scores
        _print_labels_left(suggestion)


def _print_summary(suggestion: "Suggestion", out: Path) -> None:
    from boxwrench.cli.terminal import print_table, say

    if suggestion.evidence:
        print_table(
            ["first rules", "fires", "adds", "estimated precision", "right on labels"],
            [
                [
                    name,
                    f"{fires:,}",
                    f"{adds:,}",
                    f"{p:.2f}" if p else "",
                    f"{right}/{right + wrong}",
                ]
                for name, fires, adds, right, wrong, p in suggestion.evidence[:_RULES_SHOWN]
            ],
        )
        say()
    before = f", up from {suggestion.coverage_before:.1%}" if suggestion.coverage_before else ""
    say(
        f"Wrote {len(suggestion.evidence):,} new rules to {out}. "
        f"Coverage of {suggestion.rows:,} distinct rows: {suggestion.coverage:.1%}{before}."
    )
    if suggestion.rules.default is not None:
        say(f"The other rows get the default class, {suggestion.rules.default!r}.")
    if suggestion.classes_without_rule:
        say(f"No rule votes for {listed(suggestion.classes_without_rule)}.")


def _print_labels_left(suggestion: "Suggestion") -> None:
    from boxwrench.cli.terminal import say
    from boxwrench.fitting.base import FEWEST_TO_SCORE

    if suggestion.labels_read:
        say(
            f"The {suggestion.labels_read:,} labels that were read are now development rows, "
            "which train a model but never score it."
        )
    if suggestion.labels_unread >= FEWEST_TO_SCORE:
        say(
            f"{suggestion.labels_unread:,} labels were left unread, for `train` and `crossover` to "
            "score on. --labels N sets how many are read."
        )
    elif suggestion.labels_read:
        say(
            f"Fewer than {FEWEST_TO_SCORE} labels are left unread, so `train` can score only on "
            "rows marked test. Label more rows, or read fewer with --labels N."
        )
