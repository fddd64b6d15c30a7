"""`boxwrench crossover`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from boxwrench.cli import fine_tuning, options, transfer


def _study(
    budgets: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="Numbers of clean labels, such as 62,125. Shares of the validation split work "
            "too, as in 1/4,50%,all. [default: 1/16,1/8,1/4,1/2,all]",
        ),
    ] = None,
    per_class: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="Budgets as labels for each class. An example is 5,50. A rare class gives what "
            "it has.",
        ),
    ] = None,
    budgets_from: Annotated[
        str,
        Option(
            metavar="SPLIT",
            help="Where the labels come from: valid, train or both. With both, the default "
            "budgets go on doubling into the gold training rows.",
        ),
    ] = "valid",
    seeds: options.Seeds = 5,
    margin: options.Margin = 0.01,
    active: Annotated[
        bool, Option("--active", help="Add curves whose labels are chosen as in a project.")
    ] = False,
    oracle: Annotated[
        bool, Option("--oracle", help="Also train on all gold training labels.")
    ] = False,
    recipe: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Which curves to run. auto compares what train saves with the rules and "
            "without; tuned adds a fine-tuned encoder's curve; paper runs only the paper's "
            "three. Add your own as package.module:Class.",
        ),
    ] = "auto",
    label_model: options.LabelModel = "majority",
    write_rows: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Write the rows and budgets for an outside method. It gets rows.jsonl (row, "
            "text, any entities, votes, pool, test_fold), budgets.jsonl (seed, budget, "
            "fold, row, label) and classes.jsonl (name, in the order of the votes' "
            "indices).",
        ),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Score an outside method's predictions. Train it once for each seed, budget and "
            "fold, predict the rows with that test_fold, and write a table with seed, "
            "budget, row and prediction, a class's name. Repeat it for several methods.",
        ),
    ] = None,
) -> dict[str, Any]:
    return locals()


def _chat(
    llm_baseline: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="Score this chat model on a sample of test rows. Their texts are sent to it.",
        ),
    ] = None,
    llm_shots: Annotated[
        int, Option(metavar="N", min=0, help="How many labelled rows it sees first.")
    ] = 0,
    llm_rows: Annotated[int, Option(metavar="N", min=1, help="The sample's size.")] = 250,
    llm_labels: Annotated[
        bool,
        Option("--llm-labels", help="Also train on its labels. It labels the rows of each budget."),
    ] = False,
    max_requests: options.MaxRequests = None,
) -> dict[str, Any]:
    return locals()


@options.with_groups(
    _study,
    _chat,
    options.end_model,
    fine_tuning.group,
    options.placement,
    options.classes,
    options.table,
    transfer.group,
)
def crossover(
    task: options.TaskArgument,
    rules: options.Rules = None,
    out: options.StudyFolder = None,
    **shared: Any,
) -> None:
    """Measure what your rules add, in score and in clean labels.

    It trains with the rules and without on growing numbers of clean labels, prints a verdict, and
    writes a report. To compare label models or recipes on the same budgets and seeds, join their
    names with commas.
    """
    from boxwrench.cli.report import print_results
    from boxwrench.workflows.crossover import crossover as run

    out = out or options.default_study_folder(task)
    results = run(task, rules=rules, out=out, **shared)
    print_results(results, out / "report.html")
