"""`boxwrench reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from boxwrench.cli import fine_tuning, options, transfer

if TYPE_CHECKING:
    import polars as pl

    from boxwrench.study.experiment import ExperimentResults

_Entrant = Annotated[
    str | None,
    Option(
        metavar="MODULE:CLASS",
        help="Enter your own in the leaderboard. Join several with commas.",
    ),
]


def reproduce(
    experiments: Annotated[
        list[str] | None,
        Argument(
            metavar="[EXPERIMENT]...",
            help="Names such as figure-4 or table-2, or TOML files of your own. [default: all]",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder for pages and records. Run the same command again to resume. "
            "[default: runs/PROTOCOL]",
        ),
    ] = None,
    protocol: Annotated[
        str,
        Option(
            metavar="NAME",
            help="fast for the linear end model, or paper for fine-tuning. With paper, published "
            "votes under BOXWRENCH_DATA replace our rules.",
        ),
    ] = "fast",
    dry_run: Annotated[
        bool,
        Option(
            "--dry-run",
            help="Only list the studies and their cost. A study is ready if its data, encoder "
            "and extras are on this machine, and unchecked if it needs a download or a "
            "service, which a dry run never contacts. Finished runs in --out are not "
            "subtracted.",
        ),
    ] = False,
    names: Annotated[bool, Option("--list", help="List the experiments' names.")] = False,
    task: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Run only this task. Repeat it for several. An experiment's page then shows "
            "only those. The leaderboard also takes any other catalog task.",
        ),
    ] = None,
    label_model: _Entrant = None,
    recipe: _Entrant = None,
    end_model: _Entrant = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Replace every study's number of seeds.")
    ] = None,
    encoder: options.Encoder = None,
    max_steps: options.MaxSteps = None,
    translator: transfer.Translator = None,
    llm: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="The chat model, where a study needs one. BOXWRENCH_MAX_REQUESTS caps the "
            "requests.",
        ),
    ] = None,
    device: fine_tuning.Device = None,
    allow_cpu: Annotated[
        bool, Option("--allow-cpu", help="Fine-tune even without a GPU. --device cpu implies it.")
    ] = False,
    no_download: Annotated[
        bool, Option("--no-download", help="Skip datasets that are not on this machine.")
    ] = False,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> None:
    """Run the paper's experiments, the leaderboard, or a grid of your own.

    A study that lacks its data, a key or a GPU, or that fails, is listed as not run. The others go
    on, and the exit status stays 0.
    """
    from boxwrench.benchmark.experiment_file import bundled, read_experiment
    from boxwrench.cli.terminal import print_table, say
    from boxwrench.report.experiment import INDEX
    from boxwrench.workflows.experiments.options import Options
    from boxwrench.workflows.experiments.suite import Suite

    if names:
        titles = [[name, read_experiment(name).title] for name in bundled()]
        print_table(["experiment", "shows"], titles, text_columns=2)
        return
    chosen = Options(
        protocol=protocol,
        tasks=task or (),
        seeds=seeds,
        encoder=encoder,
        max_steps=max_steps,
        translator=translator,
        llm=llm,
        device=device,
        allow_cpu=allow_cpu,
        download=not no_download,
        jobs=jobs,
        cluster=cluster,
    )
    entrants = {"label_model": label_model, "recipe": recipe, "end_model": end_model}
    suite = Suite([] if experiments == ["all"] else experiments or [], chosen, entrants)
    if dry_run:
        _print_costs(suite.costs())
        return
    out = out or Path("runs", protocol)
    for results in suite.run(out):
        _print_results(results)
    say(f"Index: {out / INDEX}")


def _print_costs(costs: "pl.DataFrame") -> None:
    from boxwrench.cli.terminal import print_table, say

    notes: dict[str, int] = {}
    marks = {"not_run": "not run", "unchecked": "unchecked", "rules": "rules"}
    counts = ["fits", "shared_fits", *(["steps"] if costs["steps"].sum() else [])]
    rows = []
    for row in costs.iter_rows(named=True):
        marked = [
            f"{mark} [{notes.setdefault(row[column], len(notes) + 1)}]"
            for column, mark in marks.items()
            if row[column]
        ]
        remarks = "; ".join(filter(None, [*marked, row["also"]]))
        rows.append([row["experiment"], row["study"], remarks, *(f"{row[c]:,}" for c in counts)])
    header = ["experiment", "study", "remarks", *(name.replace("_", " ") for name in counts)]
    print_table(header, rows, text_columns=3)
    say()
    for note, number in notes.items():
        say(f"[{number}] {note}")
    tried = costs.filter(not_run="")
    ready = tried.filter(unchecked="").height
    n_steps = tried["steps"].sum()
    steps = f", of at most {n_steps:,} gradient steps" if n_steps else ""
    say(
        f"Of {costs.height} studies, {ready} ready, {tried.height - ready} unchecked and "
        f"{costs.height - tried.height} not run. The ready and the unchecked would make "
        f"{tried['fits'].sum():,} fits{steps}. "
        "Those that --out has records of are not repeated."
    )


def _print_results(results: "ExperimentResults") -> None:
    from boxwrench.cli.terminal import print_table, say
    from boxwrench.report import experiment_tables as tables
    from boxwrench.report import ranking

    say(f"{results.name}: {results.title}\n")
    if results.ranking:  # its page has each task's table
        header, *rows = ranking.rows(results.ranking)
        print_table(header, rows, text_columns=1)
        say("\n" + "\n".join([*ranking.notes(results.ranking), *tables.not_run(results)]) + "\n")
        return
    if facts := tables.facts_table(results):
        print_table(facts[0], facts[1:])
        say()
    for block in tables.blocks(results):
        header, *rows = block.table()
        print_table([block.title, *header[1:]], rows)
        say()
    for outcome in results.outcomes:
        if outcome.not_run:
            say(f"{outcome.title}: not run. {outcome.not_run} {outcome.error}".rstrip())
        elif outcome.verdict or outcome.rules:
            rules = f"Rules: {outcome.rules}." if outcome.rules else ""
            say(" ".join(filter(None, [f"{outcome.title}:", outcome.verdict, rules])))
    for line in tables.challenge(results):
        say(line)
    say()
