"""`boxwrench analyze`."""

from typing import Annotated, Any

from typer import Option

from boxwrench.cli import options, transfer


@options.with_groups(options.classes, options.table, transfer.group)
def analyze(
    task: options.TaskArgument,
    rules: options.Rules = None,
    split: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The split to measure on. Choose development, train, valid or test. [default: "
            "the labels of development, else of valid, and coverage on the pool]",
        ),
    ] = None,
    rule: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Show one rule's wrong rows. Give its name, or its number from 1."
        ),
    ] = None,
    overall: Annotated[
        bool,
        Option(
            "--overall",
            help="Print only the overall scores. No rule or row is shown, so the rows stay unseen.",
        ),
    ] = False,
    examples: Annotated[
        int, Option(metavar="N", min=0, help="How many rows to show of each kind.")
    ] = 10,
    as_json: options.AsJson = False,
    html: options.Html = None,
    **shared: Any,
) -> None:
    """Measure each rule and class, and say what to do next."""
    from boxwrench.cli.analysis_text import print_sections
    from boxwrench.cli.terminal import print_json
    from boxwrench.progress import note
    from boxwrench.workflows.analysis import analyze as run

    analysis = run(
        task, rules=rules, split=split, rule=rule, examples=examples, html=html, **shared
    )
    if as_json:
        fields = analysis.to_dict()
        hidden = ("rules", "classes", "advice", "uncovered", "errors", "detail") if overall else ()
        print_json({key: fields[key] for key in fields if key not in hidden})
    else:
        print_sections([analysis.summary()] if overall else analysis.terminal_sections())
    if html:
        note(f"Wrote {html}.")
