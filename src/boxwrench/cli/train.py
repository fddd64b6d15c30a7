"""`boxwrench train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from boxwrench.cli import fine_tuning, options, transfer

if TYPE_CHECKING:
    from boxwrench.model.saved import ModelCard


def train(
    task: options.TaskArgument,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to save the model in.")],
    rules: options.Rules = None,
    recipe: Annotated[
        str,
        Option(
            metavar="NAME", help="auto, which also learns from uncovered rows; or paper, for CFT."
        ),
    ] = "auto",
    label_model: options.LabelModel = "majority",
    end_model: options.EndModel = "linear",
    encoder: options.Encoder = None,
    metric: options.Metric = None,
    max_steps: options.MaxSteps = None,
    protocol: fine_tuning.Protocol = None,
    method: fine_tuning.Method = None,
    search: fine_tuning.Search = None,
    settings: fine_tuning.Settings = None,
    seed: options.Seed = 0,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    split_column: options.SplitColumn = None,
    encoding: options.Encoding = None,
    route: transfer.Route = None,
    translator: transfer.Translator = None,
    language: transfer.Language = None,
    other: transfer.Other = None,
) -> None:
    """Train a classifier on your rules and any clean labels."""
    from boxwrench.workflows.training import train as run

    model = run(
        task,
        rules=rules,
        out=out,
        recipe=recipe,
        label_model=label_model,
        end_model=end_model,
        encoder=encoder,
        metric=metric,
        max_steps=max_steps,
        end_model_options=fine_tuning.options_from(protocol, method, search, settings),
        seed=seed,
        text_column=text_column,
        label_column=label_column,
        split_column=split_column,
        encoding=encoding,
        transfer=transfer.transfer_from(route, translator, language, other),
    )
    _print_card(model.model_.card, out)


def _print_card(card: "ModelCard", out: Path) -> None:
    from boxwrench.cli.terminal import say
    from boxwrench.study.verdict import METRIC_NAMES

    facts = card.facts
    unit = "labelled document" if card.kind == "tagging" else "clean label"
    labels, rules, pool = (
        f"{facts[key]:,} {noun}{'s' * (facts[key] != 1)}"
        for key, noun in (("clean_labels", unit), ("rules", "rule"), ("pool_rows", "row"))
    )
    say(f"Trained on {labels}, and {rules} over a pool of {pool}.")
    if facts.get("share_cut"):
        limit, share = facts["token_limit"], facts["share_cut"]
        say(f"The encoder's limit of {limit} tokens cuts {share:.1%} of the texts.")
    for score in card.scores:
        say(
            f"Score, {score.method}: {METRIC_NAMES[score.metric]} {score.value:.3f} (95% interval: "
            f"{score.low:.3f} to {score.high:.3f}) on {score.rows:,} rows."
        )
    if not card.scores:
        say("Too few clean labels to score the model. `boxwrench sample` draws rows to label.")
    say(f"Saved the model in {out}.")
