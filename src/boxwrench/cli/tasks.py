"""`boxwrench tasks`."""

from typing import Annotated, Any

from typer import Argument

from boxwrench.cli.options import AsJson


def tasks(
    name: Annotated[
        str | None,
        Argument(metavar="[TASK]", help="Show this task's source, citation and rules file."),
    ] = None,
    json: AsJson = False,
) -> None:
    """List the benchmark's tasks, with their sizes and licences.

    Nothing is downloaded.
    """
    from boxwrench.benchmark.catalog import look_up
    from boxwrench.cli.terminal import say
    from boxwrench.workflows import catalog

    found = catalog.tasks()
    if name is not None:
        look_up(name)
        found = found.filter(task=name.partition(":")[0])
    if json:
        say(found.write_json())
    elif name is None:
        _print_list(found.to_dicts())
    else:
        _print_details(found.row(0, named=True))


def _print_list(rows: list[dict[str, Any]]) -> None:
    from boxwrench.cli.terminal import print_table, say

    counts = ["classes", "train", "valid", "test"]
    lines = [
        [
            row["task"] + ("[:LOCALE]" if row["locales"] else ""),
            row["licence"],
            *(f"{row[count]:,}" for count in counts),
            f"{row['imbalance']:.1f}" if row["imbalance"] else "?",
        ]
        for row in rows
    ]
    print_table(["task", "licence", *counts, "imbalance"], lines, text_columns=2)
    say("\nImbalance: the largest class over the smallest. `boxwrench tasks TASK` tells more.")


def _print_details(row: dict[str, Any]) -> None:
    from boxwrench.benchmark.catalog import own_rules
    from boxwrench.cli.terminal import say

    facts = {
        "rows": "{train:,} train, {valid:,} valid, {test:,} test".format(**row),
        "classes": row["classes"],
        "imbalance": row["imbalance"],
        "metric": row["metric"],
        "rules": own_rules(row["task"]) or "none, but the data has their votes",
        "locales": ", ".join(row["locales"]),
        "source": row["source"],
        "licence": row["licence"],
        "cite": row["citation"],
    }
    say(f"{row['task']}: {row['about']}")
    for fact, value in facts.items():
        if value:
            say(f"  {fact:<11}{value}")
