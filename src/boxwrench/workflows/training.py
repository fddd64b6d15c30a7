"""Training a model on a task, and predicting with it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from boxwrench.io.files import PathLike, refuse_to_replace
from boxwrench.io.tables import Columns, TableSource
from boxwrench.io.tables.streaming import add_columns, check_output
from boxwrench.kinds.tagging.reading import table_source
from boxwrench.model.saved import SavedModel, check_model_folder
from boxwrench.rules import RulesSource
from boxwrench.workflows.estimator import WeakClassifier
from boxwrench.workflows.tasks import TaskSource, load_task
from boxwrench.workflows.transfer import Transfer, inputs_of


def train(
    task: TaskSource,
    *,
    rules: RulesSource | None = None,
    out: PathLike | None = None,
    recipe: str = "auto",
    label_model: Any = "majority",
    end_model: str = "linear",
    encoder: str | None = None,
    metric: str | None = None,
    max_steps: int | None = None,
    end_model_options: Mapping[str, Any] | None = None,
    seed: int = 0,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    split_column: str | None = None,
    encoding: str | None = None,
    transfer: Transfer | str | None = None,
) -> WeakClassifier:
    """Train a classifier on the rules' votes and on every clean label that is not marked test.

    A benchmark's gold training labels stay hidden. The model's `scores_` estimate how good it is.

    Args:
        task: A catalog name, a WRENCH folder or zip, a table, or a frame. See `load_task`, also
            for `rules` and the last five arguments.
        out: A folder to save the model in.
        recipe: "auto" learns from rules, clean labels and unlabelled text together. "paper" trains
            on the covered rows and then on the clean labels, as taggers and transformers always do.
        label_model: A name, a class or an instance.
        end_model: "linear" or "transformer".
        encoder: A Hugging Face model or a folder; "none" for n-grams alone.
        metric: What the model is tuned for and scored by. By default the task's own, or accuracy.
        max_steps: The most steps of any one training stage.
        end_model_options: The transformer's settings.
    """
    if out is not None:
        refuse_to_replace(out, task, rules, encoder, *inputs_of(transfer))
        check_model_folder(out)
    loaded = load_task(
        task,
        rules=rules,
        text_column=text_column,
        label_column=label_column,
        split_column=split_column,
        encoding=encoding,
        transfer=transfer,
        hold_out=False,
    )
    model = WeakClassifier(
        rules,
        recipe=recipe,
        label_model=label_model,
        end_model=end_model,
        encoder=encoder,
        metric=metric,
        max_steps=max_steps,
        end_model_options=end_model_options,
        text_column=text_column,
        seed=seed,
    )
    model._learn(loaded, Columns.named(text_column, label_column, split_column), {}, scored=True)
    if out is not None:
        model.save(out)
    return model


def predict(
    model: WeakClassifier | PathLike,
    table: TableSource,
    *,
    out: PathLike | None = None,
    text_column: str | Sequence[str] | None = None,
    encoding: str | None = None,
    prefix: str = "",
    verbatim: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
) -> Any:
    """Add `prediction` and `confidence` to a table or frame, with a model or its folder.

    Without `out`, returns a frame of the same kind, in the same order and with the same index (a
    Polars frame for a file). With `out`, streams the table to that file and returns counts.
    The text columns are those that the model was trained on, unless `text_column` names others.
    """
    if isinstance(model, WeakClassifier):
        saved = model.model_
    else:
        saved = SavedModel.load(model)
        check_output(out, *(f"{model}/{name}" for name in ("model.json", *saved.card.files)))
    columns = Columns.named(text_column or saved.card.columns.text)
    check_output(out, table)
    return add_columns(
        table_source(table, encoding),
        partial(saved.annotate, columns=columns),
        columns=columns,
        out=out,
        prefix=prefix,
        encoding=encoding,
        verbatim=verbatim,
        description="Predicting",
        jobs=jobs,
        cluster=cluster,
    )
