"""End models by name."""

from collections.abc import Mapping
from typing import Any, NoReturn

from boxwrench.end_models.base import EndModelSettings, Learner, make_settings
from boxwrench.end_models.schedule import read_schedule
from boxwrench.errors import BoxwrenchError, did_you_mean, listed, require
from boxwrench.own_code import PlugIn, is_plug_in, name_of
from boxwrench.task import Form

END_MODELS = ("linear", "transformer")


def end_model_settings(
    end_model: Any = "linear",
    encoder: str | None = None,
    metric: str | None = None,
    max_steps: int | None = None,
    end_model_options: Mapping[str, Any] | None = None,
) -> EndModelSettings:
    """Checked settings, from the keywords of a public function."""
    settings = make_settings(
        EndModelSettings,
        name=name_of(end_model),
        encoder=encoder,
        metric=metric or "",
        max_steps=max_steps,
        options=dict(end_model_options or {}),
    )
    if is_plug_in(end_model):
        PlugIn.of(end_model)
    else:
        check_settings(settings)
    return settings


def refuse_to_save(name: str) -> NoReturn:
    raise BoxwrenchError(
        f"{name} cannot be saved: that would take pickle, and a saved model holds no code. "
        "A study can use it, and so can boxwrench.train without `out`."
    )


def check_settings(settings: EndModelSettings) -> None:
    """Refuse wrong settings before anything slow is loaded. A plug-in is refused too.

    These settings may come from a saved model, and a file never chooses what is imported.
    """
    if settings.name not in END_MODELS:
        hint = did_you_mean(settings.name, END_MODELS)
        raise BoxwrenchError(
            f"There is no end model {settings.name!r}.{hint} Choose from {listed(END_MODELS)}, "
            "or name a classifier as package.module:Class."
        )
    if settings.name == "transformer":
        read_schedule(settings)
        if settings.encoder == "none":
            raise BoxwrenchError("--end-model transformer needs an encoder, so not 'none'.")
        require("torch", "torch")
        require("transformers", "torch")
    elif settings.options:
        raise BoxwrenchError(f"Only --end-model transformer takes {listed(settings.options)}.")
    if settings.max_steps is not None and settings.max_steps < 1:
        raise BoxwrenchError(f"The step limit must be at least 1, not {settings.max_steps}.")


def make_learner(settings: EndModelSettings, n_classes: int, form: Form = "text") -> Learner:
    check_settings(settings)
    if settings.name == "transformer":
        from boxwrench.end_models.neural import TransformerLearner

        return TransformerLearner(settings, n_classes, form)
    from boxwrench.end_models.linear import LinearLearner

    return LinearLearner(settings, n_classes)
