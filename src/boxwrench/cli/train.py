"""`boxwrench train`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from boxwrench.cli import fine_tuning, options, transfer

if TYPE_CHECKING:
    from boxwrench.model.saved import ModelCard


@options.with_groups(
    options.end_model, fine_tuning.group, options.classes, options.table, transfer.group
)
def train(
    task: options.TaskArgument,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to save the model in.")],
    rules: options.Rules = None,
    recipe: Annotated[
        str,
        Option(
            metavar="NAME",
            help="How to train: auto, tuned, paper, or package.module:Class. auto learns from "
            "rules, labels and unlabelled text together. tuned then fine-tunes the encoder, "
            "and needs the [torch] extra. paper trains on the covered rows, and then on the "
            "clean labels.",
        ),
    ] = "auto",
    label_model: options.LabelModel = "majority",
    keep_texts: Annotated[
        bool,
        Option(
            "--keep-texts",
            help="Keep the labelled texts in the model. predict --explain then shows the nearest.",
        ),
    ] = False,
    seed: options.Seed = 0,
    **shared: Any,
) -> None:
    """Train a classifier on your rules and any clean labels.

    It prints a score from labels that the model had not learned from, and saves a folder for
    predict, evaluate and serve.
    """
    with _long_lived():
        from boxwrench.project.settings import is_project
        from boxwrench.workflows.training import train_and_save

    chosen = {"recipe": recipe, "label_model": label_model, "keep_texts": keep_texts, "seed": seed}
    _print_card(train_and_save(task, rules, out, shared, **chosen).card, out, is_project(task))


@contextmanager
def _long_lived() -> Iterator[None]:
    """Searching the libraries' objects for garbage takes a second, as they load and at exit."""
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()
        gc.enable()


def _print_card(card: "ModelCard", out: Path, of_project: bool) -> None:
    from boxwrench.cli.terminal import print_share_cut, say
    from boxwrench.errors import counted
    from boxwrench.kinds import predictor_named
    from boxwrench.metrics import METRIC_NAMES

    facts = card.facts
    unit = predictor_named(card.kind).unit
    labels, rules = counted(facts["clean_labels"], unit), counted(facts["rules"], "rule")
    say(f"Trained on {labels}, and {rules} over a pool of {counted(facts['pool_rows'], 'row')}.")
    if read := facts.get("rules_read"):
        say(f"The model holds {read:,} of the rules, and reads their votes on new text.")
    elif facts["rules"] and not facts["pool_rows"]:
        say("The rules played no part: they label the rows that lack a label, and there are none.")
    print_share_cut(facts)
    for score in card.scores:
        say(
            f"Score, {score.method}: {METRIC_NAMES[score.metric]} {score.value:.3f} (95% interval: "
            f"{score.low:.3f} to {score.high:.3f}) on {score.rows:,} rows."
        )
    if not card.scores and of_project:
        say(
            "No score yet: too few labelled rows were drawn at random. `boxwrench next` draws some."
        )
    elif not card.scores and facts["development_labels"]:
        say(
            "No score: the rules flatter the rows that were read to write them, and too few others "
            "have a label. `boxwrench sample`, without --rules and with a new --seed, draws some."
        )
    elif not card.scores:
        say("Too few clean labels to score the model. `boxwrench sample` draws rows to label.")
    say(f"Saved the model in {out}.")
