"""`boxwrench saturation`."""

from typing import Annotated

from typer import Option

from boxwrench.cli import fine_tuning, options


def saturation(
    task: options.TaskArgument,
    out: options.StudyFolder = None,
    test: Annotated[
        str,
        Option(metavar="NAME", help="margin: surely close to the oracle; welch: not surely worse."),
    ] = "margin",
    margin: Annotated[float, Option(metavar="X", help="The gap that counts as close.")] = 0.01,
    seeds: Annotated[int, Option(metavar="N", help="Draws of the gold labels.")] = 5,
    metric: options.Metric = None,
    end_model: options.EndModel = "linear",
    encoder: options.Encoder = None,
    max_steps: options.MaxSteps = None,
    protocol: fine_tuning.Protocol = None,
    search: fine_tuning.Search = None,
    settings: fine_tuning.Settings = None,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    split_column: options.SplitColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Find how many gold training labels do as well as all of them."""
    from boxwrench.cli.terminal import print_table, say
    from boxwrench.workflows.saturation import SATURATION_FILE
    from boxwrench.workflows.saturation import saturation as run

    out = out or options.default_study_folder(task)
    found = run(
        task,
        out=out,
        test=test,
        margin=margin,
        seeds=seeds,
        metric=metric,
        end_model=end_model,
        encoder=encoder,
        max_steps=max_steps,
        end_model_options=fine_tuning.options_from(protocol, None, search, settings),
        jobs=jobs,
        cluster=cluster,
        text_column=text_column,
        label_column=label_column,
        split_column=split_column,
        encoding=encoding,
    )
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
