"""`boxwrench report`, and a study's results in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from boxwrench.study.results import Results


def report(
    studies: Annotated[list[Path], Argument(metavar="DIR...", help="Folders of finished studies.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write. [default: the first DIR]")
    ] = None,
) -> None:
    """Redraw a study's report, or compare several studies.

    It trains nothing. Several studies give comparison.html, .svg and .png, with the curves overlaid
    and, where the test rows are the same, each study's paired differences from the first.
    """
    from boxwrench.cli.terminal import print_table, say
    from boxwrench.workflows.reporting import compare, redraw

    if len(studies) == 1:
        print_results(*redraw(studies[0], out))
        return
    comparison = compare(*studies, out=out)
    for name, headline in comparison.headlines.items():
        say(f"{name}: {headline}")
    for title, (header, *rows) in comparison.differences.items():
        say(f"\n{title}, with 95% intervals")
        print_table(header, rows, text_columns=0)
    for reason in comparison.unpaired:
        say(reason)
    say(f"\nReport: {comparison.page}")


def print_results(results: "Results", page: Path) -> None:
    from boxwrench.cli.terminal import print_share_cut, print_table, say
    from boxwrench.errors import counted
    from boxwrench.metrics import METRIC_NAMES
    from boxwrench.report import methods, study_tables
    from boxwrench.study.verdict import summary

    def table(title: str, rows: list[list[str]], text_columns: int = 0) -> None:
        say(f"\n{title}")
        print_table(rows[0], rows[1:], text_columns)

    seeds = counted(results.settings.seeds, "seed")
    say(f"{results.task.name}: test {METRIC_NAMES[results.metric]}, mean ± std of {seeds}")
    if worth := results.worth:
        table("The model that `train` saves", study_tables.worth_table(results, worth))
    if active := results.active_worth:
        table("The same, where labels are chosen", study_tables.worth_table(results, active))
    table("The paper's comparison", study_tables.curve_table(results))
    say(
        "Weak learns from the rules, and CFT then from the clean labels too.\n"
        "Lead is the better of the two, minus supervised.\n"
    )
    for name, score, note in study_tables.reference_lines(results):
        say(f"{name}: {score}. {note}".rstrip(". "))
    print_share_cut(results.features)
    if results.variants:
        table("Label models", study_tables.label_model_table(results), text_columns=1)
    if results.settings.further_recipes:
        table("Every method", methods.score_rows(results), text_columns=1)
    if results.methods and (results.settings.further_recipes or results.variants):
        table(methods.difference_title(results), methods.difference_rows(results), text_columns=1)
    say("\n" + "\n".join(summary(results)) + f"\n\nReport: {page}")
