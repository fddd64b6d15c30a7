"""A researcher's own label model: finding it, and holding it to the contract."""

import importlib
import inspect
import sys
import traceback
from pathlib import Path
from typing import Any

from boxwrench.errors import BoxwrenchError, did_you_mean
from boxwrench.io.files import PathLike
from boxwrench.label_models import checks
from boxwrench.label_models.base import LabelModel
from boxwrench.votes import Floats, Ints, Votes


def import_class(reference: str) -> Any:
    """The class that `package.module:Class` names, installed or under the current folder."""
    module_name, _, class_name = reference.rpartition(":")
    parts = module_name.split(".")
    if not all(part.isidentifier() for part in [*parts, class_name]) or parts[1:] == ["py"]:
        raise BoxwrenchError(
            f"Label model {reference!r} must be written package.module:Class. "
            "For a class in my_model.py in the current folder, that is my_model:Class."
        )
    # Last, so that no file here shadows a library. It stays, for the module's own later imports.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise BoxwrenchError(f"Cannot import label model {reference!r}: {error!r}.") from error
    if not inspect.isclass(found := getattr(module, class_name, None)):
        hint = did_you_mean(class_name, dict(inspect.getmembers(module, inspect.isclass)))
        raise BoxwrenchError(f"{module.__file__} has no class {class_name!r}.{hint}")
    return found


def follows_contract(model: Any) -> bool:
    """Whether the model's input and output already pass through the base class's checks."""
    return all(
        getattr(type(model), method, None) is getattr(LabelModel, method)
        for method in ("fit", "predict_proba")
    )


def _takes_labels(fit: Any) -> bool:
    """Whether the second parameter is for them, and not an option such as `epochs=100`."""
    return any(
        second.kind not in (second.KEYWORD_ONLY, second.VAR_KEYWORD)
        and (second.default is second.empty or second.name.lower() in ("y", "labels"))
        for second in list(inspect.signature(fit).parameters.values())[1:2]
    )


class OwnModel(LabelModel):
    """Wraps any object with `fit` and `predict_proba`, which gets dense votes as in Snorkel."""

    def __init__(self, n_classes: int, *, model: Any) -> None:
        super().__init__(n_classes)
        self.model = model
        for method in ("fit", "predict_proba"):
            if not callable(getattr(model, method, None)):
                raise BoxwrenchError(f"Label model {self._name} has no method {method}(votes).")
        self._takes_labels = _takes_labels(model.fit)
        self.uses_labels = self._takes_labels and getattr(model, "uses_labels", True)

    @property
    def _name(self) -> str:
        return type(self.model).__name__

    def save(self, path: PathLike) -> None:
        raise BoxwrenchError(f"{self._name} can be saved only if it implements _fit, not fit.")

    def _fit(self, votes: Votes, y: Ints) -> None:
        self._call("fit", votes.to_dense(), *([y.copy()] if self._takes_labels else []))

    def _checked_proba(self, votes: Votes) -> Floats:
        returned = self._call("predict_proba", votes.to_dense())
        return checks.as_probabilities(returned, (votes.n_rows, self.n_classes), self._name)

    def _call(self, method: str, *arguments: Ints) -> Any:
        try:
            return getattr(self.model, method)(*arguments)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[:2][-1]
            raise BoxwrenchError(
                f"{self._name}.{method} failed at {place.filename}, line {place.lineno}: {error!r}."
            ) from error
