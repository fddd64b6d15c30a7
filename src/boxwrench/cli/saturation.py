"""`boxwrench saturation`."""

from typing import Annotated, Any

from typer import Option

from boxwrench.cli import fine_tuning, options


@options.with_groups(
    options.end_model, fine_tuning.group, options.placement, options.classes, options.table
)
def saturation(
    task: options.TaskArgument,
    out: options.StudyFolder = None,
    test: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The test of a match: margin or welch. margin needs 95% confidence that the "
            "score is within --margin of the oracle's. welch, the paper's, needs only that "
            "it is not significantly worse.",
        ),
    ] = "margin",
    margin: options.Margin = 0.01,
    seeds: options.Seeds = 5,
    **shared: Any,
) -> None:
    """Find how many gold training labels do as well as all of them.

    It trains the oracle on all of them, and then bisects their share five times. It needs no rules.
    """
    from boxwrench.cli.terminal import print_table, say
    from boxwrench.workflows.saturation import SATURATION_FILE
    from boxwrench.workflows.saturation import saturation as run

    out = out or options.default_study_folder(task)
    found = run(task, out=out, test=test, margin=margin, seeds=seeds, **shared)
    trials = sorted(found.trials, key=lambda trial: trial.labels)
    judged = [(t, f"{t.p_value:.3f}", "yes" if t.matches else "no") for t in trials]
    print_table(
        ["gold labels", found.settings.metric, "p", "matches"],
        [
            [f"{point.labels:,}", f"{point.mean:.3f} ± {point.std:.3f}", *verdict]
            for point, *verdict in [*judged, (found.oracle, "", "oracle")]
        ],
        text_columns=0,
    )
    say(f"\n{found}\n\nResults: {out / SATURATION_FILE}")
