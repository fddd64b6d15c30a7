"""The kinds of task, and the one table of what each supports.

Each is a package with `predictor.py`, which a saved model needs, `kind.py`, which adds what
training needs, and `targets.py` for the estimator. They are imported on first use, so predicting
loads no label model.

To add a kind, write such a package, give it a row in `_FEATURES`, and have `detection.py` tell it
from a table. A row may own several targets, as a document owns tokens, so labels and votes are
indexed by target.
"""

from importlib import import_module
from typing import Literal, get_args

from boxwrench.errors import BoxwrenchError
from boxwrench.kinds.base import Kind, Predictor

__all__ = ["Kind", "Predictor", "kind_named", "predictor_named", "supports"]

Feature = Literal[
    "class probabilities",
    "exclusive classes",
    "export",
    "llm baseline",
    "per-class budgets",
    "plug-ins",
    "sheets",
    "suggest",
    "transfer",
    "tuned recipe",
]

_FEATURES: dict[str, tuple[Feature, ...]] = {
    "classification": get_args(Feature),
    "multi_label": ("class probabilities", "sheets", "suggest", "tuned recipe"),
    "tagging": ("export",),
}


def supports(kind: str, feature: Feature) -> bool:
    return feature in _FEATURES[kind]


def predictor_named(name: str) -> Predictor:
    return import_module(f"boxwrench.kinds.{_known(name)}.predictor").PREDICTOR


def kind_named(name: str) -> Kind:
    return import_module(f"boxwrench.kinds.{_known(name)}.kind").KIND


def _known(name: str) -> str:
    # The name may come from a stored file, and a file never chooses what is imported.
    if name not in _FEATURES:
        raise BoxwrenchError(f"There is no kind of task called {name!r}.")
    return name
