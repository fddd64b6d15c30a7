"""`boxwrench crossover`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from boxwrench.cli import fine_tuning, options, transfer


@options.with_groups(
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
    budgets: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="Numbers of clean labels, such as 62,125, or shares of the validation split. "
            "[default: 1/16,1/8,1/4,1/2,all]",
        ),
    ] = None,
    per_class: Annotated[
        str | None, Option(metavar="LIST", help="Budgets as labels for each class, such as 5,50.")
    ] = None,
    budgets_from: Annotated[
        str,
        Option(metavar="SPLIT", help="valid; both, to go on into gold training rows; or train."),
    ] = "valid",
    seeds: Annotated[int, Option(metavar="N", help="Draws of the clean labels.")] = 5,
    margin: Annotated[float, Option(metavar="X", help="The lead that counts as caught up.")] = 0.01,
    active: Annotated[
        bool, Option("--active", help="Add curves in which labels are chosen, as in a project.")
    ] = False,
    oracle: Annotated[
        bool, Option("--oracle", help="Also train on all gold training labels.")
    ] = False,
    recipe: Annotated[
        str,
        Option(
            metavar="NAME",
            help="auto, to compare what train saves with and without the rules; "
            "tuned, to add a fine-tuned encoder's curve; paper, for only the paper's curves; or "
            "add your own as package.module:Class.",
        ),
    ] = "auto",
    label_model: options.LabelModel = "majority",
    write_rows: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the rows and budgets, for a method that runs elsewhere."),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Score that method's predictions; repeat for several."),
    ] = None,
    llm_baseline: Annotated[
        str | None,
        Option(
            metavar="MODEL", help="Send a sample of test rows to this chat model, and score it."
        ),
    ] = None,
    llm_shots: Annotated[
        int, Option(metavar="N", min=0, help="Labelled rows to show the chat model first.")
    ] = 0,
    llm_rows: Annotated[int, Option(metavar="N", min=1, help="The size of that sample.")] = 250,
    llm_labels: Annotated[
        bool, Option("--llm-labels", help="Also train on its labels for the budgets' rows.")
    ] = False,
    max_requests: options.MaxRequests = None,
    **shared: Any,
) -> None:
    """Find what your rules add, in score and in clean labels.

    To compare label models or recipes on the same budgets and seeds, join their names with commas.
    """
    from boxwrench.cli.report import print_results
    from boxwrench.workflows.crossover import crossover as run

    out = out or options.default_study_folder(task)
    results = run(
        task,
        rules=rules,
        out=out,
        budgets=budgets,
        per_class=per_class,
        budgets_from=budgets_from,
        seeds=seeds,
        margin=margin,
        oracle=oracle,
        active=active,
        recipe=recipe,
        label_model=label_model,
        write_rows=write_rows,
        predictions=predictions or (),
        llm_baseline=llm_baseline,
        llm_shots=llm_shots,
        llm_rows=llm_rows,
        llm_labels=llm_labels,
        max_requests=max_requests,
        **shared,
    )
    print_results(results, out / "report.html")
