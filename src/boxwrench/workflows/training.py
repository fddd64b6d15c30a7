"""Training a model on a task."""

from typing import TYPE_CHECKING, Any, Unpack

from boxwrench.end_models.registry import refuse_to_save
from boxwrench.fitting.training import train_model
from boxwrench.io.files import PathLike
from boxwrench.loading.source import TaskSource
from boxwrench.model.saved import SavedModel, check_model_folder
from boxwrench.own_code import is_plug_in
from boxwrench.rules import RulesSource
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.options import FitOptions, read_options
from boxwrench.workflows.tasks import load

if TYPE_CHECKING:
    from boxwrench.workflows.estimator import WeakClassifier


@checking_keywords
def train(
    task: TaskSource,
    *,
    rules: RulesSource | None = None,
    out: PathLike | None = None,
    recipe: Any = "auto",
    label_model: Any = "majority",
    keep_texts: bool = False,
    seed: int = 0,
    **options: Unpack[FitOptions],
) -> "WeakClassifier":
    """Train a classifier on the rules' votes and on every clean label that is not marked test.

    A benchmark's gold training labels stay hidden. The model's `scores_` estimate how good it is.

    Args:
        task: A project's folder, a table, a frame, a catalog name, or a WRENCH folder or zip.
        rules: Rules that supply or replace the task's own, in any form that `load_rules` takes.
        out: A folder to save the model in.
        recipe: "auto" learns from rules, clean labels and unlabelled text together. "tuned" then
            fine-tunes the encoder. "paper" trains on the covered rows and then on the clean labels,
            as transformers always do. Or your own: see `boxwrench.plugins`.
        label_model: What merges the votes: a name such as "majority" or "auto", a class, or an
            instance.
        keep_texts: Keep the labelled texts in the model, so that `explain` can show the nearest.
        seed: The seed of every random draw.
    """
    from boxwrench.workflows.estimator import WeakClassifier

    chosen = {"recipe": recipe, "label_model": label_model, "keep_texts": keep_texts, "seed": seed}
    saved = train_and_save(task, rules, out, options, **chosen)
    model = WeakClassifier(rules, **chosen)
    shared = {name: value for name, value in options.items() if name in model.get_params()}
    return model.set_params(**shared)._adopt(saved)


def train_and_save(
    task: TaskSource, rules: RulesSource | None, out: PathLike | None, options: Any, **chosen: Any
) -> SavedModel:
    """`train` without the estimator, and so without the second that scikit-learn takes to load."""
    source, settings = read_options(task, rules, options)
    end_model = options.get("end_model", "linear")
    if out is not None:
        if is_plug_in(end_model):
            refuse_to_save(settings.name)
        check_model_folder(out)
    saved = train_model(
        load(source), settings, end_model=end_model, columns=source.columns, scored=True, **chosen
    )
    if out is not None:
        saved.save(out)
    return saved
