"""The groups of keywords that the public functions share, and the values that they become."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypedDict

from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.registry import end_model_settings
from boxwrench.io.tables import Columns
from boxwrench.loading.source import ReadingOptions, Source, TaskSource
from boxwrench.project.settings import is_project, read_settings
from boxwrench.rules import RulesSource


class ModelOptions(TypedDict, total=False):
    """Which end model to train."""

    end_model: Annotated[Any, '"linear", the default; "transformer"; or a scikit-learn classifier.']
    encoder: Annotated[str | None, 'A Hugging Face model or a folder; "none" for n-grams alone.']
    metric: Annotated[
        str | None, "What the model is tuned for and scored by. By default the task's, or accuracy."
    ]
    max_steps: Annotated[int | None, "The most steps of any one training stage."]
    end_model_options: Annotated[
        Mapping[str, Any] | None, "The settings of the transformer or the classifier."
    ]


class FitOptions(ReadingOptions, ModelOptions, total=False):
    """How to read a task, and which end model to train on it."""


def read_options(
    task: TaskSource, rules: RulesSource | None, options: Mapping[str, Any]
) -> tuple[Source, EndModelSettings]:
    of_model = {name: options[name] for name in options if name in ModelOptions.__annotations__}
    of_source = {name: options[name] for name in options if name not in of_model}
    source = Source.of(task, rules, **of_source)
    if is_project(task):
        own = read_settings(Path(str(task)))
        if of_model.get("end_model", "linear") == "linear":
            of_model["encoder"] = of_model.get("encoder") or own.encoder
        if source.columns in (Columns(), Columns(multi_label=own.multi_label)):
            source = replace(source, columns=own.columns)
    return source, end_model_settings(**of_model)
