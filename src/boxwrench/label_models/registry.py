"""Label models by name."""

from typing import Any

from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.io.files import PathLike
from boxwrench.label_models.auto import AutoLabelModel
from boxwrench.label_models.base import LabelModel
from boxwrench.label_models.dawid_skene import DawidSkene
from boxwrench.label_models.ebcc import EBCC
from boxwrench.label_models.flyingsquid import FlyingSquid
from boxwrench.label_models.ibcc import IBCC
from boxwrench.label_models.majority import MajorityVote
from boxwrench.label_models.own import OwnModel, follows_contract
from boxwrench.label_models.snorkel import Snorkel, SnorkelSearch
from boxwrench.label_models.storage import read_model
from boxwrench.label_models.weighted import WeightedVote
from boxwrench.own_code import PlugIn, is_plug_in, split_settings

LABEL_MODELS: dict[str, type[LabelModel]] = {
    "majority": MajorityVote,
    "auto": AutoLabelModel,
    "weighted": WeightedVote,
    "dawid-skene": DawidSkene,
    "snorkel": Snorkel,
    "snorkel-search": SnorkelSearch,
    "flyingsquid": FlyingSquid,
    "ibcc": IBCC,
    "ebcc": EBCC,
}


def make_label_model(model: Any, n_classes: int, seed: int = 0, **settings: Any) -> LabelModel:
    """A label model, ready to fit, from a name, `package.module:Class`, a class or an instance.

    A class gets `n_classes` and `seed` if its constructor names them. An instance is copied, and
    keeps its own seed. A name may end in settings, as `snorkel(n_steps=50)` does.
    """
    chosen = PlugIn.of(model) if is_plug_in(model) else _built_in(model)
    made = chosen.make({"n_classes": n_classes, "seed": seed}, settings)
    if getattr(made, "n_classes", n_classes) != n_classes:
        raise BoxwrenchError(
            f"{type(made).__name__} has n_classes={made.n_classes}, but the task has {n_classes}."
        )
    return made if follows_contract(made) else OwnModel(n_classes, model=made)


def load_label_model(path: PathLike, model_class: type[LabelModel] | None = None) -> LabelModel:
    """Read what `save` wrote. A file never imports code, so name a class of your own here."""
    header, learned = read_model(path)
    known = [model_class] if model_class else LABEL_MODELS.values()
    saved_class = next((each for each in known if each.__name__ == header.model), None)
    if saved_class is None:
        raise BoxwrenchError(
            f"{path} holds a model of class {header.model!r}: pass that class as model_class."
        )
    model = PlugIn.of(saved_class).make({}, header.settings)
    vars(model).update(learned)
    return model


def _built_in(text: str) -> PlugIn:
    name, settings = split_settings(text)
    if name.lower() not in LABEL_MODELS:
        raise BoxwrenchError(
            f"There is no label model {name!r}.{did_you_mean(name, LABEL_MODELS)} Choose from "
            f"{listed(LABEL_MODELS, most=20)}, or name your own as package.module:Class."
        )
    return PlugIn(name, LABEL_MODELS[name.lower()], settings)
